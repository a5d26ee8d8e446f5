//! Questions to etcd and kwatt, which speak plain HTTP.

use std::time::Duration;

use ureq::Agent;

/// How long one question may take, here and to the API server.
pub(crate) const TIME_TO_ANSWER: Duration = Duration::from_secs(30);

/// The body of a successful answer, or else what is wrong.
pub(crate) async fn get(url: String) -> Result<String, String> {
    let ask = move || {
        let config = Agent::config_builder().proxy(None).timeout_global(Some(TIME_TO_ANSWER));
        let reply = config.build().new_agent().get(&url).call();
        let body = reply.and_then(|mut reply| reply.body_mut().read_to_string());
        body.map_err(|error| format!("{url}: {error}"))
    };
    tokio::task::spawn_blocking(ask).await.map_err(|error| error.to_string())?
}
