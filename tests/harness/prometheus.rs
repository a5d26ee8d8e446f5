//! A real Prometheus that scrapes one target.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::process::{isolated, tool};
use super::{Process, free_ports, http};

pub(crate) struct Prometheus {
    process: Process,
    port: u16,
    _folder: TempDir,
}

impl Prometheus {
    pub(crate) fn scraping(target: &str) -> Self {
        Self::scraping_paths(target, &["/metrics".into()])
    }

    pub(crate) fn scraping_paths(target: &str, paths: &[String]) -> Self {
        let (folder, [port]) = (tempfile::tempdir().unwrap(), free_ports());
        let job = |path| {
            json!({
                "job_name": path, "metrics_path": path, "honor_labels": true,
                "static_configs": [{"targets": [target]}],
            })
        };
        let jobs = Vec::from_iter(paths.iter().map(job));
        let config = json!({"global": {"scrape_interval": "2s"}, "scrape_configs": jobs});
        fs::write(folder.path().join("prometheus.yml"), config.to_string()).unwrap();
        let mut command = isolated(tool("prometheus"), folder.path());
        command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
        command.arg(format!("--web.listen-address=127.0.0.1:{port}"));
        let process = Process::spawn(&mut command, folder.path().join("prometheus.log"));
        Self { process, port, _folder: folder }
    }

    /// Waits until a query has a value that is `wanted`, and gives that sample's labels.
    pub(crate) fn wait_for(&mut self, query: &str, wanted: impl Fn(f64) -> bool) -> Value {
        let encoded: String = query.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let url = format!("http://127.0.0.1:{}/api/v1/query?query={encoded}", self.port);
        self.process.wait_for(query, |_| {
            let reply = http::send("GET", &url, "").ok().filter(|reply| reply.status == 200)?;
            let mut sample = reply.json()["data"]["result"].get_mut(0)?.take();
            let value = sample["value"][1].as_str()?.parse().ok()?;
            wanted(value).then(|| sample["metric"].take())
        })
    }
}
