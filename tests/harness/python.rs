//! A Python with the libraries of hack/install-tools.sh, to use kwatt the way that its users do.

use std::path::{Path, PathBuf};

use super::process::{installed_tools, isolated};

/// The interpreter in `.tools/bin`. One on PATH would lack the libraries.
#[track_caller]
pub(crate) fn python_program() -> PathBuf {
    let program = installed_tools().join("python");
    assert!(
        program.is_file(),
        "there is no .tools/bin/python: run hack/install-tools.sh to get it"
    );
    program
}

/// Runs `script` in `folder` and gives what it printed. The test fails if the script does.
#[track_caller]
pub(crate) fn python(folder: &Path, script: &str) -> String {
    let output = isolated(python_program(), folder).args(["-c", script]).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    printed
}
