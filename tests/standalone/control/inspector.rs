//! A run that is paused and looked into.

use std::fs::File;

use super::{RUNS, busy_desk, lockstep};
use crate::harness::python;
use crate::standalone::{Desk, files_in, text};

/// Runs `script` with `terminal` as the one on which `kwatt run` has got these arguments.
fn on_terminal(desk: &Desk, line: &str, script: &str) {
    let (helpers, kwatt) = (include_str!("terminal.py"), env!("CARGO_BIN_EXE_kwatt"));
    let opening = format!(
        "import contextlib\nwith contextlib.closing(Terminal({kwatt:?}, 'run {line}')) as terminal:"
    );
    python(&desk.path(""), &[helpers, lockstep::CLIENT, &opening, script].join("\n"));
}

/// The answer to `command` at 900 s of the example log, without its spacing.
fn answer_to(command: &str) -> String {
    let said = Desk::new().inspect("log.swf", &format!("step 5\n{command}\n")).stderr;
    let (_, answer) = said.split_once("step 5\n").unwrap();
    answer.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn each_command_answers() {
    for (command, answer) in [
        ("stats", "time 900s, 3 running, 2 waiting, step 5"),
        ("ls", "0 ctl group 3 1 queue group 2 2 parts group 3"),
        ("cd queue\nls", "0 waiting list 2 1 held list 0"),
        ("cd 2\ncd nodes\npwd\nup\npwd\ncd ..\npwd", "/parts/nodes /parts /"),
        ("cd ctl/running\ncd 1\npwd\ncd ../#1\npwd\ncd /\npwd", "/ctl/running/1 /ctl/running/3 /"),
        ("cd /ctl/running/1\ncat demand\ncd limit_s\ncat", "cores: 16 4000.0"),
        ("last_skip", "2 resources 4 priority"),
        ("wait_history -n 1 1", "2 resources for 840s from 60s"),
        ("cd /ctl/running/3\nstep\npwd", "time 1020s, 2 running, 2 waiting, step 6 /ctl/running"),
        ("q\nstats", ""),
    ] {
        assert_eq!(answer_to(command), answer, "{command}");
    }
    assert!(answer_to("cat").ends_with("(cut; use ls and cd for the rest)"));
}

#[test]
fn a_wrong_command_is_answered_and_the_run_stays_paused() {
    let answers = answer_to("dance\ncd nowhere\nstep -1\npwd now\nlast_skip gpu\nstep 99\nstep");
    for complaint in [
        r#"no command "dance""#,
        r#"/ has no "nowhere""#,
        r#"the count is "-1""#,
        r#"pwd does not take "now""#,
        r#"no partition "gpu""#,
        "at the end the run is over",
    ] {
        assert!(answers.contains(complaint), "{answers}");
    }
}

#[test]
fn no_part_of_a_line_that_is_too_long_is_a_command() {
    let desk = Desk::new();
    desk.write("typed", &format!("{}dance", " ".repeat(1 << 16)));
    let mut command = desk.command("run log.swf --inspect --out out");
    let output = command.stdin(File::open(desk.path("typed")).unwrap()).output().unwrap();
    let said = text(&output.stderr);
    assert!(output.status.success() && !said.contains("dance"), "{said}");
    assert!(said.contains("a line is longer than 65536 bytes"), "{said}");
}

#[test]
fn inspecting_changes_no_byte() {
    let desk = busy_desk();
    let look = "step 30\ncat ctl/clock\ncat ctl/running\ncat queue\nls parts/nodes\nwait_history\n";
    for run in RUNS {
        let (plain, inspected) = (desk.run(run), desk.inspect(run, &look.repeat(5)));
        assert!(inspected.stderr.contains("step 150"), "{}", inspected.stderr);
        assert_eq!((inspected.stdout, inspected.files), (plain.stdout, plain.files), "{run}");
    }
}

#[test]
fn a_trace_cannot_steer_the_terminal() {
    let desk = Desk::new();
    desk.write("odd.jsonl", &crate::standalone::PODS.replace("prepare", r"a\u001b[2Jb"));
    let commands = "step\ncd ctl/running\nls\ncat\ncd 0\npwd\n";
    let said = desk.inspect("odd.jsonl --cluster small.yaml", commands).stderr;
    assert!(said.contains("[2Jb") && !said.contains('\u{1b}'), "{said}");
}

#[test]
fn stdin_cannot_hold_both_a_trace_and_commands() {
    let output = Desk::new().kwatt("run - --inspect --out out");
    assert!(text(&output.stderr).contains("the trace cannot be -"));
}

#[test]
fn ctrl_c_on_a_terminal_opens_the_inspector_each_time() {
    let desk = Desk::new();
    // The server keeps the run from ending before the keys arrive.
    let script = r#"
    terminal.expect("serving on")
    for _ in range(2):
        terminal.type(CTRL_C)
        terminal.expect("Paused", "kwatt:/")
        terminal.type("cd /\r")
        terminal.expect("\n", "kwatt:/> ")
        terminal.type("cd qu\t\r")
        terminal.expect("kwatt:/queue> ")
        terminal.type("res\t\r")
        ask(connect("ipc://socket"), op="HEALTH")
    ask(connect("ipc://socket"), op="END")
    assert terminal.wait() == 0 and terminal.is_sane()"#;
    let line = "log.swf --out paused --serve --endpoint ipc://socket --buffer-seconds 1d";
    on_terminal(&desk, line, script);
    assert_eq!(files_in(&desk.path("paused")), desk.run("log.swf").files);
}

#[test]
fn an_aborted_run_leaves_no_results_and_a_sane_terminal() {
    let desk = Desk::new();
    desk.write("endless.swf", "1 0 -1 20000000000 1 -1 -1 1 -1 -1 1 1 1 -1 1 -1 -1 -1\n");
    for (abort, signal) in
        [("terminal.type(CTRL_C)", "SIGINT"), ("os.kill(terminal.pid, signal.SIGTERM)", "SIGTERM")]
    {
        let script = format!(
            r#"
    terminal.expect("kwatt:/> ")
    terminal.type("resume\r")
    terminal.expect("replaying")
    terminal.type(CTRL_C)
    terminal.expect("Paused", "kwatt:/> ")
    assert not terminal.is_sane()
    {abort}
    terminal.expect("stopped by {signal}")
    assert terminal.wait() == -signal.{signal} and terminal.is_sane()"#
        );
        let line = "endless.swf --nodes 1 --power-policy queue-aware --inspect --out aborted";
        on_terminal(&desk, line, &script);
        assert_eq!(files_in(&desk.path("aborted")).len(), 0);
    }
}
