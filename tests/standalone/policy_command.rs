//! A user's own policy as a child process.

use super::*;

const TIMEOUT_POLICY: &str = include_str!("../../docs/examples/timeout_policy.py");
const GREET: &str = r#"read -r hello; echo '{"protocol": "kwatt.policy/v1"}'; read -r turn"#;

fn steered(desk: &Desk, flags: &str, command: &str) -> Output {
    let mut kwatt = desk.command(&format!("run {flags} --out out"));
    kwatt.env("PATH", std::env::var_os("PATH").unwrap());
    kwatt.args(["--policy-command", command]).output().unwrap()
}

#[test]
fn the_example_gives_the_results_of_the_built_in_policy() {
    let desk = Desk::new();
    desk.write("policy.py", TIMEOUT_POLICY);
    for flags in ["log.swf", "pods.jsonl --cluster small.yaml"] {
        let built_in = desk.run(&format!("{flags} --shutdown-after 45"));
        let own = Results::of(&steered(&desk, flags, "python3 policy.py 45"), &desk.path("out"));
        assert!(own.figure("/nodes/switches") > 2.0);
        assert_says(&own.stdout, &[r#"policy command "python3 policy.py 45""#]);
        for name in ["jobs.csv", "nodes.csv", "machine_states.csv", "pstate_changes.csv"] {
            assert_eq!(own.files[name], built_in.files[name], "{name}");
        }
    }
}

#[test]
fn a_command_chooses_nodes_and_sets_caps() {
    let script = r#"
import json, sys
last = json.loads(input())["nodes"][-1]["id"]
print(json.dumps({"protocol": "kwatt.policy/v1", "schedules": True, "events": ["submitted"]}), flush=True)
while (turn := json.loads(input()))["type"] != "end":
    orders = [{"type": "cap", "nodes": [last], "cpu": 250}]
    orders += [{"type": "start", "job": event["job"], "nodes": [last]} for event in turn["events"]]
    print(json.dumps({"orders": orders}), flush=True)
"#;
    let desk = Desk::new();
    desk.write("policy.py", script)
        .write("one.csv", "job_id,submit_time,num_nodes,time_limit\n'; x,60,1,100\n");
    let results =
        Results::of(&steered(&desk, "one.csv --nodes 3", "python3 policy.py"), &desk.path("out"));
    assert_eq!(results.by_job("allocated_resources"), ["2"]);
    assert_eq!(results.figure("/peak_power_w"), 250.0 + 2.0 * 80.0);
}

#[test]
fn a_crash_a_stall_or_an_impossible_order_ends_the_run_with_the_cause() {
    let answering = |reply: &str| format!("{GREET}; echo '{reply}'; sleep 600");
    let cases = [
        ("no-such-program".into(), "exit status: 127"),
        (format!("{GREET}; exit 3"), "ended with exit status: 3"),
        (format!("{GREET}; sleep 600"), "no answer within 2 s"),
        (
            r#"echo '{"protocol": "kwatt.policy/v9"}'"#.into(),
            "expected the protocol kwatt.policy/v1",
        ),
        (
            format!(
                r#"{GREET}; yes '{{"orders": [{{"type": "set_timer", "name": "t", "after": 0.01}}]}}'"#
            ),
            "has left its stdin unread for 2 s",
        ),
        (format!("{GREET}; cat /dev/zero"), "the line is over the limit of 16 MiB"),
        (answering(r#"{"orders": [{"type": "cap", "nodes": [0], "cpu": "NaN"}]}"#), "a cap is"),
        (answering("debugging"), "answered \"debugging\": expected a JSON object"),
        (answering(r#"{"orders": [{"type": "reboot"}]}"#), "unknown variant `reboot`"),
        (answering(r#"{"orders": [{"type": "reject", "job": "x"}]}"#), "no job \"x\" waits"),
        (
            answering(r#"{"orders": [{"type": "switch_off", "nodes": [99]}]}"#),
            "cannot switch off node 99",
        ),
    ];
    for (command, expected) in cases {
        // This returns only once `sleep` has let go of stderr, so it shows that none is left behind.
        let desk = Desk::new();
        let output = steered(&desk, "log.swf --policy-timeout 2s", &command);
        assert_eq!(output.status.code(), Some(1), "{command}");
        assert_says(&text(&output.stderr), &[expected]);
        assert!(files_in(&desk.path("out")).is_empty());
    }
}
