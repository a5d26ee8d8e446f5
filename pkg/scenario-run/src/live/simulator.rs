//! What a run asks of kwatt, directly or through the API server's service proxy.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use kwatt_http::{Client, Method, Reply, StatusCode, escaped};
use kwatt_live::{Engine, RunOptions, RunStatus};
use serde_json::{Value as Json, json};

use super::TIME_TO_ANSWER;
use super::kubernetes::{Kubernetes, identity, items};

pub(super) struct Simulator<'a> {
    /// A URL, or else a path on the `proxy`.
    base: String,
    proxy: Option<&'a Kubernetes>,
    token: Option<&'a str>,
}

/// What holds for all runs of a kwatt.
pub(super) struct Conditions {
    pub(super) power_policy: String,
    pub(super) speed: f64,
}

impl<'a> Simulator<'a> {
    pub(super) fn at(url: &str, token: Option<&'a str>) -> Self {
        Self { base: url.trim().trim_end_matches('/').to_owned(), proxy: None, token }
    }

    /// The one behind the cluster's only Service of kwatt's chart. The proxy passes no token on.
    pub(super) fn behind(kubernetes: &'a Kubernetes) -> Result<Self> {
        let selector = escaped("app.kubernetes.io/name=kwatt");
        let services = kubernetes.get(&format!("/api/v1/services?labelSelector={selector}"))?;
        Ok(Self { base: proxy_path(&services.json()?)?, proxy: Some(kubernetes), token: None })
    }

    /// Where others on this machine can reach it, if they can.
    pub(super) fn url(&self) -> Option<&str> {
        self.proxy.is_none().then_some(&self.base)
    }

    pub(super) fn conditions(&self) -> Result<Conditions> {
        let settings = self.get("/sim/v1/settings")?.json()?;
        let both = settings["powerPolicy"].as_str().zip(settings["speed"].as_f64());
        let (policy, speed) = both.with_context(|| format!("{} is not kwatt", self.base))?;
        Ok(Conditions { power_policy: policy.to_owned(), speed })
    }

    pub(super) fn is_emulating(&self) -> Result<bool> {
        Ok(self.get("/debug/emulate/ticks")?.status.is_success())
    }

    pub(super) fn start(&self, id: &str, trace: &Path, options: &RunOptions) -> Result<()> {
        let trace = fs::read(trace).with_context(|| format!("cannot read {}", trace.display()))?;
        let upload = self.send(Method::PUT, &format!("/sim/v1/runs/{}/trace", escaped(id)), trace);
        upload?.accepted()?;
        let mut options = options.clone();
        options.engine = Some(Engine::V1);
        self.post("/sim/v1/runs", &json!({"runId": id, "options": options})).map(drop)
    }

    /// The status of the run named `id`, even if another has followed it.
    pub(super) fn status(&self, id: &str) -> Result<RunStatus> {
        let latest: RunStatus = serde_json::from_value(self.get("/sim/v1/runs/current")?.json()?)?;
        if latest.run_id == id {
            return Ok(latest);
        }
        Ok(serde_json::from_slice(&self.file(id, "status.json")?)?)
    }

    /// Ends the run named `id` if it is active, and no other.
    pub(super) fn finish(&self, id: &str, cleans_up: bool) -> Result<RunStatus> {
        if self.get("/sim/v1/runs/current")?.json()?["runId"] == id {
            self.post(&format!("/sim/v1/runs/current/finish?cleanup={cleans_up}"), &json!({}))?;
        }
        let status = self.status(id)?;
        match &status.error {
            Some(error) => bail!("kwatt could not write the results: {error}"),
            None => Ok(status),
        }
    }

    pub(super) fn file(&self, id: &str, name: &str) -> Result<Vec<u8>> {
        Ok(self.get(&format!("/sim/v1/runs/{}/files/{name}", escaped(id)))?.accepted()?)
    }

    pub(super) fn get(&self, path: &str) -> Result<Reply> {
        self.send(Method::GET, path, Vec::new())
    }

    pub(super) fn post(&self, path: &str, body: &Json) -> Result<Json> {
        Ok(self.send(Method::POST, path, body.to_string().into())?.json()?)
    }

    fn send(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Reply> {
        let request =
            kwatt_http::request(method, &format!("{}{path}", self.base), self.token, body)?;
        let reply = match self.proxy {
            Some(kubernetes) => kubernetes.send(request)?,
            None => Client::new(TIME_TO_ANSWER).send(request)?,
        };
        ensure!(
            reply.status != StatusCode::UNAUTHORIZED,
            "kwatt wants its token: set SIM_API_TOKEN, and give --url if kwatt runs in a pod"
        );
        Ok(reply)
    }
}

fn proxy_path(services: &Json) -> Result<String> {
    match items(services) {
        [service] => {
            let [namespace, name] = identity(service);
            Ok(format!("/api/v1/namespaces/{namespace}/services/{name}:http/proxy"))
        }
        all => bail!(
            "the cluster has {} Services of kwatt, expected one: say where kwatt is with --url",
            all.len()
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lone_service_is_taken_for_kwatt() {
        let service = json!({"metadata": {"namespace": "sim", "name": "joulie-telemetry-sim"}});
        assert_eq!(
            proxy_path(&json!({"items": [service]})).unwrap(),
            "/api/v1/namespaces/sim/services/joulie-telemetry-sim:http/proxy"
        );
        let error = proxy_path(&json!({"items": [service, service]})).unwrap_err().to_string();
        assert!(error.contains("2 Services") && error.contains("--url"), "{error}");
    }
}
