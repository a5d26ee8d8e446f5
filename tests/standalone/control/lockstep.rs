//! A run that a pyzmq client follows.

use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::Value;

use super::{RUNS, busy_desk};
use crate::harness::{Process, assert_near, number, python};
use crate::standalone::{Desk, files_in};

pub(super) const CLIENT: &str = include_str!("client.py");

impl Desk {
    /// Starts a server that writes to `served`, and gives its address.
    fn serve(&self, line: &str) -> (Process, String) {
        let mut server = self.start_run(&format!("{line} --serve --out served"), Stdio::null());
        let address = server.wait_for("its address", |server| {
            Some(server.log().split_once("serving on ")?.1.split_once('\n')?.0.to_owned())
        });
        (server, address)
    }

    /// Runs `script`, in which `client` is connected to a new server, which the script must end.
    fn follow(&self, line: &str, script: &str) -> String {
        let (mut server, address) = self.serve(line);
        let opening = format!("endpoint = {address:?}\nclient = connect(endpoint)");
        let printed = python(&self.path(""), &[CLIENT, &opening, script].join("\n"));
        assert!(server.wait().success());
        printed
    }
}

#[test]
fn every_second_agrees_with_the_result_files() {
    let script = r#"
print(json.dumps(ask(client, op="INIT")))
t = 0
while "error" not in (reply := ask(client, op="GET", t=t)):
    print(json.dumps(reply))
    t += 1 if t < 400 else 7
assert "past the end" in reply["error"]
assert ask(client, op="HEALTH")["closed"]
assert ask(client, op="END") == {"ok": True}
open("served/summary.json")"#;
    let servers = [
        ("ipc://socket", "1970-01-01T00:00:00+00:00"),
        ("tcp://127.0.0.1:0", "1970-01-01T00:00:00+00:00"),
        ("ipc://socket --buffer_seconds 0", "2024-05-01T08:00:20+00:00"),
    ];
    for (run, (endpoint, init_time)) in RUNS.into_iter().zip(servers) {
        // At full speed, jobs end on whole seconds.
        let run = format!("{run} --max-jobs 30 --sample-interval 1 --governor performance");
        let desk = busy_desk();
        let plain = desk.run(&run);
        let printed = desk.follow(&format!("{run} --endpoint {endpoint}"), script);
        assert_eq!(files_in(&desk.path("served")), plain.files);
        assert!(!desk.path("socket").exists());

        let replies: Vec<Value> = printed.lines().map(|line| line.parse().unwrap()).collect();
        assert_eq!(replies[0]["init_time"], init_time);
        let start = init_time.parse::<jiff::Timestamp>().unwrap().as_second() as f64;
        let jobs = plain.table("jobs.csv");
        let [starts, ends] =
            ["starting_time", "finish_time"].map(|at| plain.numbers("jobs.csv", at));
        let [cpu, gpu] =
            ["cpu_power_w", "gpu_power_w"].map(|of| plain.numbers("timeseries.csv", of));
        assert!(cpu.len() > 400);
        let platform = plain.figure("/energy/platform_j") / plain.figure("/energy/window_s");
        let last = start + number(&replies.last().unwrap()["t"]);
        assert!((0.0..7.0).contains(&(plain.figure("/last_end_s") - last)));
        for reply in &replies[1..] {
            let (t, now) = (number(&reply["t"]) as usize, start + number(&reply["t"]));
            let running = (0..jobs.len()).filter(|job| (starts[*job]..ends[*job]).contains(&now));
            let expected: BTreeSet<_> = running.map(|job| jobs[job]["job_id"].as_str()).collect();
            let ids = reply["running_ids"].as_array().unwrap().iter();
            assert_eq!(ids.map(|id| id.as_str().unwrap()).collect::<BTreeSet<_>>(), expected);
            // This row shows the cluster just before the next second, and nothing happens between.
            if let (Some(cpu), Some(gpu)) = (cpu.get(t), gpu.get(t)) {
                assert_near(number(&reply["power_w"]), cpu + gpu + platform, 0.11);
            }
        }
    }
}

#[test]
fn the_run_is_held_back_until_its_client_moves_on() {
    let script = r#"
assert health_once(client, latest_t=100) == {"latest_t": 100, "last_acked_t": 0, "closed": False}
assert ask(client, op="GET", t=1000)["running_ids"] == ask(client, op="GET", t=1000)["running_ids"]
health_once(client, latest_t=1100)
for _ in range(200):
    assert ask(client, op="HEALTH") == {"latest_t": 1100, "last_acked_t": 1000, "closed": False}
assert "dropped" in ask(client, op="GET", t=999)["error"]
assert ask(client, op="END") == {"ok": True}"#;
    let desk = Desk::new();
    desk.follow("log.swf --endpoint tcp://127.0.0.1:0 --buffer_seconds 100", script);
    assert_eq!(
        files_in(&desk.path("served"))["jobs.csv"],
        desk.run("log.swf --until 1100").files["jobs.csv"]
    );
}

#[test]
fn the_server_outlives_bad_requests_and_clients_that_vanish() {
    let script = r#"
for frames in [b""], [b"\xff"], [b"[]"], [b'{"op": "GET", "t": "soon"}'], [b"{}", b"{}"]:
    client.send_multipart(frames)
    assert list(client.recv_json()) == ["error"], frames
for frames, why in ([b" " * 5_000_000], "longer than 65536"), ([b"x"] * 500, "over 64 frames"):
    client.send_multipart(frames)
    assert why in client.recv_json()["error"]
dealer = zmq.Context.instance().socket(zmq.DEALER)
dealer.heartbeat_ivl, dealer.heartbeat_timeout = 10, PATIENCE_MS
dealer.rcvtimeo, dealer.linger = PATIENCE_MS, 0
dealer.connect(endpoint)
time.sleep(0.05)
for envelope in [], [b"7" * 300, b""]:
    dealer.send_multipart([*envelope, b'{"op": "INIT"}'])
    *returned, reply = dealer.recv_multipart()
    assert returned == envelope and b"init_time" in reply
hasty = connect(endpoint)
ask(hasty, op="INIT")
hasty.send_json({"op": "GET", "t": 5000})
hasty.close(linger=PATIENCE_MS)
health_once(client, last_acked_t=5000)
assert ask(client, op="GET", t=5000)["t"] == 5000
assert "past the end" in ask(client, op="GET", t=2**63 - 1)["error"]
assert ask(client, op="HEALTH")["closed"]
assert ask(client, op="END") == {"ok": True}"#;
    let desk = Desk::new();
    desk.follow("log.swf --endpoint ipc://socket", script);
    assert_eq!(files_in(&desk.path("served")), desk.run("log.swf").files);
}

#[test]
fn a_server_replaces_the_socket_of_a_killed_one_and_removes_its_own() {
    let desk = Desk::new();
    for (signal, is_left) in [(Signal::KILL, true), (Signal::INT, false)] {
        let (mut server, _) = desk.serve("log.swf --endpoint ipc://socket");
        server.signal(signal);
        assert_eq!(server.wait().signal(), Some(signal.as_raw()));
        assert_eq!(desk.path("socket").exists(), is_left);
    }
}
