//! What is refused, before anything is changed.

use std::fs;

use super::*;

#[test]
fn a_sweep_that_cannot_work_does_not_begin() {
    let root = Root::new();
    let pools = [("cpu", XEON), ("vm", "vm-no-powercap")];
    let emulator =
        Emulator::start(root.launch(&spec(&pools), "").env("SIM_API_TOKEN", "secret"), root);
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("taken"), "mine").unwrap();
    let (url, tree) = (url(&emulator), emulator.path(NODE, "sys"));
    let on =
        |tree: &Path, flags: &str| format!("calibrate sweep --sys-root {} {flags}", tree.display());
    for (words, status, complaint) in [
        (sweep(&emulator, "--power-limit-w 90"), 2, "need --write-limits"),
        (sweep(&emulator, "-freq-max-mhz 900 -write-limits=false"), 2, "need --write-limits"),
        (sweep(&emulator, "--util 0,50"), 2, "a share from 0 to 1"),
        (sweep(&emulator, "--hold 1s"), 2, "shorter than --period"),
        (sweep(&emulator, "--out taken"), 1, "never overwrites"),
        (sweep(&emulator, "--out new"), 1, "401 Unauthorized: set SIM_API_TOKEN"),
        (sweep(&emulator, "").replace(NODE, "cpu-1"), 1, "there is no node \"cpu-1\""),
        (sweep(&emulator, "").replace(NODE, "vm-0"), 1, "no power can be read"),
        (on(&tree, ""), 1, "is emulated, and a load on this machine would not reach it"),
        (on(&tree, &format!("--url {url} --node vm-0")), 1, "is the tree of node \"cpu-0\""),
        (on(folder.path(), &format!("--url {url}")), 1, "is not the sys of an emulated node"),
    ] {
        assert_fails(&mut kwatt(folder.path(), &words), status, complaint);
    }
    assert_eq!(fs::read_to_string(folder.path().join("taken")).unwrap(), "mine");
    assert!(!folder.path().join("new").exists());

    let words = on(&tree, &format!("--url {url} --util 1 --hold 0.2s --period 0.1s --out short"));
    or_fail(outcome(kwatt(folder.path(), &words).env("SIM_API_TOKEN", "secret")));
    let mut fit =
        kwatt(folder.path(), &format!("calibrate fit -profile {XEON} -out-dir out short"));
    assert!(printed(&mut fit, 1).contains("1 segment with fewer than 5 samples after 10 s"));
    assert!(!folder.path().join("out").exists());
}

#[test]
fn a_bad_file_gives_no_profile() {
    let folder = tempfile::tempdir().unwrap();
    for (text, flags, status, complaint) in [
        ("", "--out-dir out", 1, "file: is empty"),
        ("a,b\n1,2\n", "--out-dir out", 1, "file: has no header that is known"),
        ("{}\n", "--out-dir out", 1, "file: has none of the metrics of a sweep"),
        ("{}\n{\"resourceMetrics\": 7}", "--out-dir out", 1, "file:2: bad OTLP JSON"),
        ("time_unix_nano,metric,value\n1,x,Inf", "--out-dir out", 1, "file:2: value is \"Inf\""),
        ("time_unix_nano,metric,value", "--out-dir out --format otlp", 1, "file:1: bad OTLP JSON"),
        ("{}", "", 2, "give --out-dir or SIM_PROFILES_DIR"),
    ] {
        fs::write(folder.path().join("file"), text).unwrap();
        let words = format!("calibrate fit --profile {XEON} {flags} file");
        assert_fails(&mut kwatt(folder.path(), &words), status, complaint);
        assert!(!folder.path().join("out").exists());
    }
}
