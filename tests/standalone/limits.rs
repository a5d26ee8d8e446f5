//! Past a limit, a run ends with a message that names it, in 2 GB of memory.

use super::*;

/// Each case is the arguments of a run, the content of the file `f`, and words of the refusal.
#[track_caller]
fn assert_refused(cases: &[(&str, String, &str)]) {
    let desk = Desk::new();
    for (line, content, words) in cases {
        let kwatt = desk.write("f", content).command(&format!("run {line} --out out"));
        let mut capped = Command::new("/bin/sh");
        capped.args(["-c", "ulimit -v 2000000 && exec \"$@\"", "sh"]);
        capped.arg(kwatt.get_program()).args(kwatt.get_args()).current_dir(desk.path(""));
        capped.env_clear().envs(kwatt.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let output = capped.output().unwrap();
        let message = text(&output.stderr);
        assert!(matches!(output.status.code(), Some(1 | 2)), "{line}: {message}");
        assert_says(&message, &[words]);
        assert_eq!(files_in(&desk.path("out")), BTreeMap::new(), "{line}");
    }
}

#[test]
fn endless_and_deep_files() {
    let (open, close) = ("[".repeat(100_000), "]".repeat(100_000));
    let pod = format!(r#"{{"type":"job","jobId":"a","podTemplate":{{"affinity":{open}{close}}}}}"#);
    let workload = format!(r#"{{"nb_res":1,"profiles":{{}},"jobs":[{{"id":{open}{close}}}]}}"#);
    let long_alias = format!("a: &a {}\nnodes: [{}]", "x".repeat(100_000), "*a,".repeat(40_000));
    assert_refused(&[
        ("/dev/zero", String::new(), "the line is over the limit of 16 MiB"),
        ("log.swf --cluster /dev/zero", String::new(), "over the limit of 64 MiB"),
        ("log.swf --price f", format!("t,p\n{}", "0,1\n".repeat(5_000_001)), "5000000 rows"),
        ("f --nodes 1", pod, "f:1: podTemplate.affinity"),
        ("f", workload, "recursion limit"),
        ("log.swf --cluster f", "- ".repeat(100_000), "nested over 32 deep"),
        ("log.swf --cluster f", long_alias, "with its aliases it is over the limit"),
    ]);
}

#[test]
fn clusters() {
    let on = "log.swf --cluster f";
    let platform = |inside: &str| format!("<platform>{inside}</platform>");
    let cluster = |attributes: &str| platform(&format!("<cluster speed='1f' {attributes}/>"));
    let attributes: String = (0..100_000).map(|n| format!(" a{n}=''")).collect();
    let labels: String = (0..50).map(|n| format!("\n      l{n}: x")).collect();
    let labelled = SMALL.replace("labels:", &format!("labels:{labels}"));
    let speeds = format!("<host id='a' speed='{}'/>", "1f,".repeat(1_001));
    let closure = "{\"type\":\"machine_unavailable\",\"resources\":\"0-999\",\"timestamp\":0}\n";
    assert_refused(&[
        ("log.swf --nodes 250001", String::new(), "from 1 to 250000"),
        ("log.swf --cores-per-node 65537", String::new(), "from 1 to 65536"),
        ("f", LOG.replace("MaxNodes: 4", "MaxNodes: 4000000000"), "from 1 to 250000"),
        (on, "nodes: [{replicas: 200000}, {replicas: 200000}]".into(), "makes 400000 nodes"),
        (on, "nodes: [{replicas: 200000, gpu_count: 1024}]".into(), "1000000 GPUs"),
        (on, format!("nodes: [{{replicas: 9000, cpu: {}}}]", "x".repeat(1 << 20)), "384 MiB"),
        (on, "nodes: [{gpu_count: 1025}]".into(), "from 0 to 1024"),
        (on, labelled.replace("count: 4", "count: 200000"), "384 MiB of labels"),
        (on, cluster("radical='0-4294967295'"), "up to 250000 numbers"),
        (on, cluster(&format!("radical='1-200000' prefix='{}'", "x".repeat(9_000))), "253 bytes"),
        (on, cluster(&attributes), "over 100 attributes"),
        (on, platform(&"<zone xmlns:a='b'/>".repeat(11)), "over 10 namespaces"),
        (on, platform(&speeds), "over 1000 pstates"),
        (on, format!("<!DOCTYPE platform [<!ENTITY a 'b'>]>{}", platform("&a;")), "an entity"),
        ("log.swf --nodes 1000 --events f", closure.repeat(5_001), "more than 5000000 times"),
    ]);
}

#[test]
fn a_platform_of_many_kinds_has_few_warnings() {
    let hosts: String = (1..=25).map(|n| format!("<host id='h{n}' speed='{n}Gf'/>")).collect();
    let desk = Desk::new();
    let run = desk.write("f", &format!("<platform>{hosts}</platform>")).run("log.swf --cluster f");
    assert_eq!(run.stderr.matches("there is no wattage_per_state").count(), 10);
    assert_says(&run.stderr, &["f: 10 of 25 warnings are shown"]);
}

#[test]
fn times() {
    let jobs = |rows: &str| format!("submit_time,num_nodes,time_limit\n{rows}");
    assert_refused(&[
        ("f --nodes 1", jobs("0,1,4e10"), "a thousand years"),
        ("log.swf --until 1e30", String::new(), "--until"),
        ("log.swf --sample-interval 0.0001", String::new(), "more than 20000000 rows"),
    ]);
}

#[test]
fn what_is_no_finite_number() {
    for word in ["NaN", "inf", "1e999"] {
        let lines = ["--cpu-cap ?", "--power-budget ?", "--price ?", "--Pmax ?", "SIM_P_MAX_W=?"]
            .map(|setting| format!("log.swf {}", setting.replace('?', word)));
        assert_refused(&lines.each_ref().map(|line| (line.as_str(), String::new(), word)));
        let pod = format!(r#"{{"type":"job","jobId":"a","work":{{"cpuUnits":{word}}}}}"#);
        assert_refused(&[
            ("f", LOG.replace("3600", word), "field 4 (run time)"),
            ("f --nodes 1", pod, "work.cpuUnits"),
            ("log.swf --cluster f", format!("nodes: [{{cpu_cores: {word}}}]"), "cpu_cores is"),
            ("log.swf --power-budget f", format!("time,budget\n0,{word}"), "budget is"),
        ]);
    }
}
