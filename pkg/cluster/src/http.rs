//! Questions to etcd and kwatt, which speak plain HTTP.

use std::time::Duration;

use kwatt_http::{Client, Reply};

/// How long one question may take, here and to the API server.
pub(crate) const TIME_TO_ANSWER: Duration = Duration::from_secs(30);

/// The body of a successful answer, or else what is wrong.
pub(crate) async fn get(url: String) -> Result<String, String> {
    let ask = move || {
        let body = Client::new(TIME_TO_ANSWER).get(&url).and_then(Reply::accepted);
        body.map(|body| String::from_utf8_lossy(&body).into_owned()).map_err(|it| it.to_string())
    };
    tokio::task::spawn_blocking(ask).await.map_err(|error| error.to_string())?
}
