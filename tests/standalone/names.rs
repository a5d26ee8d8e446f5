//! A name that a user chose stays text, wherever a run puts it.

use serde_json::json;

use super::*;

const FORMULAS: [&str; 5] = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\tx"];
const HOSTILE: &str = "\",;<img src=x>$(touch ran)`touch ran`";

#[test]
fn in_tables_in_the_page_and_beside_a_child_command() {
    let desk = Desk::new();
    let names = FORMULAS.map(|start| format!("{start}{HOSTILE}"));
    let pod = |name| json!({"type": "job", "jobId": name, "namespace": name, "intentClass": name});
    let pods: String = names.iter().map(|name| format!("{}\n", pod(name))).collect();
    let queued = |name: &String| format!("0,1,5,\"{0}\",\"{0}\"\n", name.replace('"', "\"\""));
    let jobs: String = names.iter().map(queued).collect();
    desk.write("pods.jsonl", &pods)
        .write("jobs.csv", &format!("submit_time,num_nodes,time_limit,job_id,queue\n{jobs}"))
        .write("nodes.yaml", &json!({"nodes": [{"node_name": names[0]}]}).to_string())
        .write("policy.py", include_str!("../../docs/examples/timeout_policy.py"));

    for trace in ["pods.jsonl", "jobs.csv --outfile out/dr-evt.csv"] {
        let mut kwatt = desk.command(&format!("run {trace} --cluster nodes.yaml --out out"));
        kwatt.env("PATH", std::env::var_os("PATH").unwrap());
        let output = kwatt.args(["--policy-command", "python3 policy.py 45"]).output().unwrap();
        let results = Results::of(&output, &desk.path("out"));

        let tables = results.files.keys().filter(|name| name.ends_with(".csv"));
        let cells = tables.flat_map(|name| results.table(name)).flat_map(BTreeMap::into_values);
        let named: Vec<_> = cells.filter(|cell| cell.contains("touch")).collect();
        assert!(named.len() > 2 * names.len());
        for cell in named {
            assert!(cell.ends_with(HOSTILE) && cell.starts_with(['\'', 'x']), "{cell}");
        }
        let page = &results.files["report.html"];
        assert!(page.contains("&lt;img src=x&gt;") && !page.contains("<img src=x"));
        assert!(!desk.path("ran").exists());
    }
}
