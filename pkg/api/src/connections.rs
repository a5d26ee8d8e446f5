//! Accepts connections, closes those that stall, and drains them at the end.

use std::pin::pin;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::io::InspectReader;

const DRAIN_TIME: Duration = Duration::from_secs(10);
/// Accepting fails when file descriptors run out, which trying again at once does not cure.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);

/// What a connection is waiting for. hyper has one timer for both headers and idleness, which would
/// cut off a scraper between two scrapes, so the phases are timed here.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Phase {
    Headers,
    Request,
    Idle,
}

impl Phase {
    fn patience(self) -> Duration {
        Duration::from_secs(match self {
            Self::Headers => 10,
            Self::Request => 60,
            Self::Idle => 120,
        })
    }
}

/// Gives the value of `end`, and the connections that are open then.
pub(crate) async fn accept<T>(
    listener: &TcpListener,
    router: Router,
    end: impl Future<Output = T>,
) -> (T, GracefulShutdown) {
    let mut end = pin!(end);
    let open = GracefulShutdown::new();
    loop {
        let accepted = tokio::select! {
            biased;
            value = &mut end => return (value, open),
            accepted = listener.accept() => accepted,
        };
        match accepted {
            Ok((stream, _peer)) => {
                // Without it answers are merely a little slower.
                let _ = stream.set_nodelay(true);
                tokio::spawn(converse(stream, router.clone(), open.watcher()));
            }
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(PAUSE_AFTER_FAILURE).await;
            }
        }
    }
}

pub(crate) async fn drain(open: GracefulShutdown) {
    if timeout(DRAIN_TIME, open.shutdown()).await.is_err() {
        tracing::warn!("giving up on requests that are still open after {DRAIN_TIME:?}");
    }
}

/// Draining at once would hang up on a client that has connected and not yet asked.
pub(crate) async fn hear_out(open: GracefulShutdown) {
    sleep(Phase::Headers.patience()).await;
    drain(open).await;
}

async fn converse<S>(stream: S, router: Router, drain: Watcher)
where
    S: AsyncRead + AsyncWrite + Unpin + 'static,
{
    let (phase, phases) = watch::channel(Phase::Headers);
    let stream = InspectReader::new(stream, {
        let phase = phase.clone();
        move |bytes: &[u8]| {
            if !bytes.is_empty() && *phase.borrow() == Phase::Idle {
                phase.send_replace(Phase::Headers);
            }
        }
    });
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |request| {
        phase.send_replace(Phase::Request);
        let (answer, phase) = (router.call(request), phase.clone());
        async move {
            let answer = answer.await;
            phase.send_replace(Phase::Idle);
            answer
        }
    });
    let connection = http1::Builder::new()
        .header_read_timeout(None)
        .half_close(true)
        .serve_connection(TokioIo::new(stream), service);
    tokio::select! {
        // A connection that breaks is the client's business.
        _ = drain.watch(connection) => {}
        () = stalled(phases) => {}
    }
}

async fn stalled(mut phases: watch::Receiver<Phase>) {
    loop {
        let patience = phases.borrow_and_update().patience();
        if !matches!(timeout(patience, phases.changed()).await, Ok(Ok(()))) {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use axum::routing::any;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpStream;
    use tokio::time::Instant;

    use super::*;

    /// When a connection is closed whose client sends each part 30 s after the last, on a paused
    /// clock.
    async fn seconds_until_closed(parts: &[&str]) -> u64 {
        let (mut client, server) = tokio::io::duplex(4_096);
        let router = Router::new().route("/", any(async |body: String| body));
        let open = GracefulShutdown::new();
        tokio::spawn(converse(server, router, open.watcher()));
        let start = Instant::now();
        for (index, part) in (0..).zip(parts) {
            tokio::time::sleep_until(start + Duration::from_secs(30) * index).await;
            client.write_all(part.as_bytes()).await.unwrap();
        }
        client.read_to_end(&mut Vec::new()).await.unwrap();
        start.elapsed().as_secs()
    }

    #[tokio::test]
    async fn a_client_that_connects_just_before_the_turn_is_answered_once() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let moment = || sleep(Duration::from_millis(50));
        crate::stand_by(&listener, moment()).await;
        moment().await;
        client.write_all(b"GET /healthz HTTP/1.1\r\n\r\n").await.unwrap();
        let mut answer = String::new();
        client.read_to_string(&mut answer).await.unwrap();
        assert!(answer.contains(" 200 ") && answer.contains("connection: close"), "{answer}");
    }

    #[tokio::test(start_paused = true)]
    async fn each_phase_has_its_own_timeout() {
        let (whole, half_head) = ("GET / HTTP/1.1\r\n\r\n", "GET / HTTP/1.1\r\n");
        let half_body = "POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\n{";
        assert_eq!(seconds_until_closed(&[]).await, 10);
        assert_eq!(seconds_until_closed(&[half_head]).await, 10);
        assert_eq!(seconds_until_closed(&[half_body, " "]).await, 60);
        assert_eq!(seconds_until_closed(&[whole, whole]).await, 30 + 120);
        assert_eq!(seconds_until_closed(&[whole, half_head]).await, 30 + 10);
    }
}
