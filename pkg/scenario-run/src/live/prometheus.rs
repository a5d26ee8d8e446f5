//! The answers that `promql` checks and captures need, from a Prometheus that is given or started.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kwatt_http::{Client, Reply, Uri, escaped};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::TIME_TO_ANSWER;
use super::follow::{RunClock, real_now};
use crate::Tools;
use crate::session::Attempt;

/// When kwatt was last scraped.
const LAST_SCRAPE: &str = "max(timestamp(joulie_sim_facility_pue))";
/// Two of the usual scrape intervals.
const TIME_FOR_A_SCRAPE: Duration = Duration::from_secs(120);
const OWN_INTERVAL_S: f64 = 1.0;
/// Prometheus gives at most 11,000 points of a series.
const MOST_POINTS: f64 = 10_000.0;

pub(super) struct Prometheus {
    url: String,
    own: Option<Process>,
}

struct Process {
    child: Child,
    _data: TempDir,
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Prometheus {
    /// One to ask, if the scenario has questions and one can be had. kwatt is at `target`.
    pub(super) fn if_needed(
        attempt: &mut Attempt,
        tools: &Tools,
        target: Option<&str>,
    ) -> Result<Option<Self>> {
        let scenario = &attempt.session.valid.scenario;
        if scenario.queries().next().is_none() && scenario.captures.is_empty() {
            return Ok(None);
        }
        if let Some(url) = &tools.prometheus {
            let given = Self { url: url.trim_end_matches('/').to_owned(), own: None };
            // Better now than after the run.
            return given.last_scrape().map(|_| Some(given));
        }
        let Some((program, target)) = kwatt_cluster::find_program("prometheus").zip(target) else {
            attempt.note("there is no Prometheus that can reach kwatt: name one with --prometheus");
            return Ok(None);
        };
        attempt.tell("starting Prometheus");
        let logs = attempt.planned.folder.path().join("logs");
        let mut started =
            Self::start(&program, target, &logs).context("cannot start Prometheus")?;
        attempt.session.wait_for("Prometheus to scrape kwatt", TIME_FOR_A_SCRAPE, || {
            let has_ended =
                started.own.as_mut().is_some_and(|it| !matches!(it.child.try_wait(), Ok(None)));
            ensure!(!has_ended, "Prometheus has ended; its log is in {}", logs.display());
            Ok(matches!(started.last_scrape(), Ok(Some(_))))
        })?;
        Ok(Some(started))
    }

    fn start(program: &Path, target: &str, logs: &Path) -> Result<Self> {
        let (data, target) = (TempDir::new()?, target.parse::<Uri>()?);
        let config = json!({
            "global": {"scrape_interval": format!("{OWN_INTERVAL_S}s")},
            "scrape_configs": [{
                "job_name": "kwatt",
                "honor_labels": true,
                "metrics_path": format!("{}/metrics", target.path().trim_end_matches('/')),
                "static_configs": [{"targets": [target.authority().map(ToString::to_string)]}],
            }],
        });
        fs::write(data.path().join("prometheus.yml"), config.to_string())?;
        fs::create_dir_all(logs)?;
        let log = File::create(logs.join("prometheus.log"))?;
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let mut command = Command::new(program);
        command.arg("--config.file=prometheus.yml").arg(format!("--web.listen-address={address}"));
        command.env_clear().current_dir(data.path()).process_group(0);
        let child = command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()?;
        Ok(Self { url: format!("http://{address}"), own: Some(Process { child, _data: data }) })
    }

    /// Keeps the answers for a run that has just ended.
    pub(super) fn record(self, attempt: &Attempt, clock: RunClock) -> Result<()> {
        let (scenario, folder) = (&attempt.session.valid.scenario, &attempt.planned.folder);
        let end = real_now();
        attempt.session.wait_for("a scrape after the run", TIME_FOR_A_SCRAPE, || {
            Ok(self.last_scrape()?.is_none_or(|time| time >= end))
        })?;
        let mut answers = BTreeMap::new();
        for query in scenario.queries() {
            // The body of a refusal says what is wrong with the query, which its check will show.
            let answer = serde_json::from_slice(&self.ask("query", query, "")?.body);
            answers.extend(answer.ok().map(|answer| (query.to_owned(), answer)));
        }
        folder.record_answers(&answers)?;

        let (start, end) = (clock.real_start, real_now());
        let step = (scenario.capture_interval.as_secs() / clock.speed)
            .max(OWN_INTERVAL_S)
            .max((end - start) / MOST_POINTS);
        let range = format!("&start={start:.3}&end={end:.3}&step={step:.3}");
        let each = scenario.captures.iter().map(|capture| {
            let answer = self.ask("query_range", &capture.query, &range).and_then(Reply::json);
            let mut answer = answer.with_context(|| format!("cannot capture {}", capture.name))?;
            restamp(&mut answer, clock);
            Ok(folder.record_capture(capture, &answer)?)
        });
        each.fold(Ok(()), Result::and)
    }

    /// `None` if it does not scrape kwatt.
    fn last_scrape(&self) -> Result<Option<f64>> {
        let answer = self.ask("query", LAST_SCRAPE, "")?.json()?;
        Ok(answer["data"]["result"][0]["value"][1].as_str().and_then(|time| time.parse().ok()))
    }

    fn ask(&self, route: &str, query: &str, more: &str) -> Result<Reply, kwatt_http::Error> {
        let url = format!("{}/api/v1/{route}?query={}{more}", self.url, escaped(query));
        Client::new(TIME_TO_ANSWER).get(&url)
    }
}

/// Moves the samples of a range onto the run's clock, which all its other files go by.
fn restamp(answer: &mut Json, clock: RunClock) {
    let series = answer.pointer_mut("/data/result").and_then(Json::as_array_mut);
    let samples =
        series.into_iter().flatten().filter_map(|it| it.get_mut("values")?.as_array_mut());
    for time in samples.flatten().filter_map(|sample| sample.get_mut(0)) {
        *time = json!(time.as_f64().map(|real| clock.simulated(real)));
    }
}
