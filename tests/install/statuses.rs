use crate::harness::Launch;

#[test]
fn the_exit_status_tells_success_from_failure_and_from_wrong_usage() {
    for (line, expected, text) in [
        ("--help", 0, "Examples:"),
        ("--version", 0, env!("CARGO_PKG_VERSION")),
        ("spec list -spec one.yaml", 0, "only"),
        ("run absent.swf --out out", 1, "absent.swf"),
        ("compare absent", 1, "absent"),
        ("explain absent 1", 1, "absent"),
        ("sweep absent.yaml --out out", 1, "absent.yaml"),
        ("spec validate absent.yaml", 1, "absent.yaml"),
        ("cluster status --dir absent", 1, "absent"),
        ("man one.yaml/man1", 1, "cannot write into one.yaml/man1"),
        ("dance", 2, "dance"),
        ("cluster", 2, "Usage:"),
        ("run --out out", 2, "<TRACE>"),
        ("run absent.swf --out out --cpu-cap lots", 2, "--cpu-cap"),
        ("serve --offline --addr nowhere", 2, "HOST:PORT"),
        ("serve --offline --fuse", 2, "need --emulate"),
        ("cluster up --agent true", 2, "need --emulate"),
        ("cluster up --bare --extender builtin", 2, "--bare leaves out"),
        ("gen --out one.yaml/trace.jsonl", 2, "cannot write"),
        ("scenario validate absent.yaml", 2, "absent.yaml"),
        ("exec --emulate-root absent node -- true", 125, "absent"),
    ] {
        let launch = Launch::kwatt(line).file("one.yaml", "nodes: [{node_name: only}]");
        let (status, output, _) = launch.finish();
        assert!(status == Some(expected) && output.contains(text), "{line}: {status:?}\n{output}");
    }
}
