//! Each bad input is refused with its place and its cause.

use super::*;

#[track_caller]
fn assert_refused(desk: &Desk, flags: &str, words: &str) {
    let output = desk.kwatt(&format!("run {BOTH} {flags} --out out"));
    let message = text(&output.stderr);
    assert!(output.status.code() == Some(1) && message.contains(words), "{message}lacks: {words}");
}

#[test]
fn a_profile_that_cannot_be_simulated() {
    let desk = desk();
    for (profile, words) in [
        (
            r#""type": "data_staging""#,
            "w.json:2: profile \"p\": the type data_staging needs a network",
        ),
        (r#""type": "TraceReplayProfile""#, "TraceReplayProfile needs a trace model"),
        (r#""type": "parallel_homogeneous", "cpu": 1, "com": 1"#, "com above 0 needs a network"),
        (
            r#""type": "parallel", "cpu": [1, 1], "com": [0, 0, 2, 0]"#,
            "parallel with a com above 0",
        ),
        (r#""type": "parallel", "cpu": [1]"#, "each of the job's 2 hosts"),
        (r#""type": "nap""#, "type is \"nap\", expected delay"),
        (r#""type": "delay", "delay": -1"#, "delay is -1, expected seconds"),
        (r#""type": "msg_par_hg", "cpu": 1e300"#, "over a thousand years"),
        (r#""type": "composed", "seq": ["second", "p"]"#, "the profile \"p\" contains itself"),
        (r#""type": "composed", "seq": ["q"]"#, "profile \"p\": there is no profile \"q\""),
    ] {
        assert_refused(desk.write("w.json", &one_job(&format!("{{{profile}}}"))), "", words);
    }
    let link = |n| format!(r#"{{"type": "composed", "seq": ["p{n}"]}}, "p{n}": "#);
    let chain = (0..5_000).map(link).collect::<String>() + r#"{"type": "delay", "delay": 1}"#;
    assert_refused(desk.write("w.json", &one_job(&chain)), "", "nested over 64 deep");
}

#[test]
fn a_broken_workload() {
    let desk = desk();
    for (old, new, words) in [
        (
            "\"repeat\": 2",
            "\"repeat\": 4e9",
            "w.json:10: profile \"loop\": the workload's sequences",
        ),
        ("\"late\"", "\"1\"", "w.json:5: job id \"1\" is repeated"),
        ("\"res\": 1", "\"res\": 0", "w.json:4: job \"late\": res is 0, expected"),
        ("\"subtime\": 0,", "", "w.json:5: job \"1\": subtime is missing"),
        ("15}", "\"15\"}", "walltime is \"15\", expected seconds"),
        ("\"nb_res\": 2", "\"nb_res\": -2", "w.json:2: nb_res is"),
        ("15},", "15}", "w.json:5: bad JSON at column 5"),
        ("\"profiles\"", "\"kinds\"", "missing field `profiles`"),
    ] {
        assert_refused(desk.write("w.json", &WORKLOAD.replace(old, new)), "", words);
    }
}

#[test]
fn a_broken_platform() {
    let desk = desk();
    for (old, new, words) in [
        ("2Gf", "2GHz", "p.xml:7: <cluster> \"rack\": speed is \"2GHz\", expected"),
        ("9-10", "10-9", "radical is \"10-9\""),
        ("9-10", "0-4000000000", "expected up to 250000 numbers"),
        ("9-10", "9,9", "repeats the node name \"node9\""),
        ("100:200", "100", "wattage_per_state is \"100\", expected idle:full"),
        ("2:3:4", "2:3:5", "sleep_pstates is \"2:3:5\""),
        ("2:3:4", "3:2:4", "pstate 2 is too slow for a switch"),
        ("suffix", "pstate='3' suffix", "pstate is \"3\", expected a computing pstate"),
        ("suffix", "core='0' suffix", "core is \"0\""),
        ("\"sleep_pstates\" value=\"2:3:4", "\"role\" value=\"boss", "role is \"boss\""),
        ("\"sleep_pstates\" value=\"2:3:4", "\"role\" value=\"master", "no host that runs jobs"),
        ("</zone>", "</AS>", "p.xml:11: bad XML"),
        ("platform", "html", "<html>: is not a SimGrid <platform>"),
    ] {
        assert_refused(desk.write("p.xml", &PLATFORM.replace(old, new)), "", words);
    }
    let deep = format!("<platform>{}", "<zone>".repeat(200_000));
    assert_refused(desk.write("p.xml", &deep), "", "p.xml");
}

#[test]
fn a_pstate_or_an_event_that_does_not_suit_the_nodes() {
    let desk = desk();
    assert_refused(&desk, "--pstate 2", "node \"node9\": its computing pstates are 0, 1");
    for (event, words) in [
        (
            r#""resources": "1-2", "timestamp": 0}"#,
            "e.txt:2: resources is \"1-2\", expected node numbers below 2",
        ),
        (r#""resources": "0"}"#, "e.txt:2: timestamp is missing"),
        (r#""resources": "0""#, "e.txt:2: bad JSON"),
    ] {
        desk.write("e.txt", &format!("\n{{\"type\": \"machine_unavailable\", {event}\n"));
        assert_refused(&desk, "--events e.txt", words);
    }
}
