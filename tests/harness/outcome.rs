//! What a command that is run to its end has said.

use std::process::Command;

/// The standard output of a command that succeeds, or else all that it printed.
pub(crate) fn outcome(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    if output.status.success() {
        return Ok(out);
    }
    let arguments: Vec<_> = command.get_args().collect();
    Err(format!("{arguments:?} ended with {}\n{out}{errors}", output.status))
}

#[track_caller]
pub(crate) fn or_fail(outcome: Result<String, String>) -> String {
    match outcome {
        Ok(output) => output,
        Err(failure) => panic!("{failure}"),
    }
}

/// All that a command prints, which must end with this status.
#[track_caller]
pub(crate) fn printed(command: &mut Command, status: i32) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{text}");
    text
}

/// The command must end with this status, and make the `complaint` on its standard error.
#[track_caller]
pub(crate) fn assert_fails(command: &mut Command, status: i32, complaint: &str) {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(status) && errors.contains(complaint), "{output:?}");
}
