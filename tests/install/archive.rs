//! The archive of `make dist`, packed from the build under test and used far from the checkout.

use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::{Process, http, isolated, or_fail, outcome, search_path, tool};

/// What Tab offers after `kwatt cluster d`.
const COMPLETE: &str = "source share/bash-completion/completions/kwatt; \
    COMP_WORDS=(kwatt cluster d) COMP_CWORD=2; _kwatt kwatt d cluster; echo \"${COMPREPLY[*]}\"";

#[test]
fn the_archive_works_wherever_it_is_unpacked() {
    let folder = tempfile::tempdir().unwrap();
    let prefix = &pack_and_unpack(folder.path());
    let read = |name: &str| fs::read_to_string(prefix.join("share").join(name)).unwrap();
    assert!(read("doc/kwatt/LICENSE").contains("Apache License"));
    assert!(read("man/man1/kwatt.1").contains(r"kwatt\-run(1)"));
    assert!(read("man/man1/kwatt-cluster-up.1").contains(r"\-\-speed"));
    assert!(read("zsh/site-functions/_kwatt").starts_with("#compdef kwatt"));
    assert!(read("fish/vendor_completions.d/kwatt.fish").contains("-l shutdown-after"));
    assert_eq!(or_fail(outcome(isolated(tool("bash"), prefix).args(["-c", COMPLETE]))), "down\n");

    or_fail(outcome(&mut kwatt(prefix, "demo")));
    assert!(prefix.join("kwatt-demo/report.html").is_file());

    let library = prefix.join("lib/libnvidia_ml.so");
    assert!(!emulate(prefix, "with").contains("NVML"));
    let handed_out = fs::read(prefix.join("with/lib/libnvidia-ml.so.1")).unwrap();
    assert!(handed_out == fs::read(&library).unwrap());

    // This is what `cargo install` leaves.
    fs::remove_file(library).unwrap();
    assert!(emulate(prefix, "without").contains("SIM_NVML_LIBRARY"));
}

/// Gives the archive's top folder.
fn pack_and_unpack(folder: &Path) -> PathBuf {
    let run = |program: &Path, arguments: &[&str]| {
        or_fail(outcome(isolated(program, folder).env("PATH", search_path()).args(arguments)));
    };
    let built = env!("CARGO_BIN_EXE_kwatt");
    let library = Path::new(built).with_file_name("deps/libnvidia_ml.so");
    let pack = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../hack/pack.sh");
    run(&pack, &[built, library.to_str().unwrap(), "."]);

    let name = format!("kwatt-{}-{ARCH}-linux", env!("CARGO_PKG_VERSION"));
    run(&tool("sha256sum"), &["--check", &format!("{name}.tar.gz.sha256")]);
    run(&tool("tar"), &["-xzf", &format!("{name}.tar.gz")]);
    folder.join(name)
}

fn kwatt(prefix: &Path, arguments: &str) -> Command {
    let mut command = isolated(prefix.join("bin/kwatt"), prefix);
    command.args(arguments.split(' ')).env("SIM_DEBUG_PERSIST_DIR", "debug");
    command
}

/// Serves one NVIDIA node until it is ready, and gives the log.
fn emulate(prefix: &Path, root: &str) -> String {
    let spec = "{apiVersion: sim.joulie.io/v1alpha1, kind: ClusterSpec, metadata: {name: one}, \
        spec: {pools: [{name: gpu, profile: nvidia-h100-sxm-4gpu, count: 1}]}}";
    fs::write(prefix.join("one.yaml"), spec).unwrap();
    let mut serve =
        kwatt(prefix, "serve --offline --emulate --cluster=one.yaml --addr=127.0.0.1:0");
    let mut server = Process::spawn(serve.args(["--emulate-root", root]), prefix.join("serve.log"));
    server.wait_for("it is ready", |server| {
        let log = server.log();
        let (url, _) = log.split_once("listening on ")?.1.split_once('\n')?;
        (http::send("GET", &format!("{url}/readyz"), "").ok()?.status == 200).then_some(())
    });
    server.log()
}
