//! How large a request's body may be, and all of them together.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state};
use futures_util::stream::{StreamExt, iter};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::answer::{Answer, Refusal};

/// Unless a route has a limit of its own.
pub(crate) const LARGEST_BODY: usize = 1 << 20;
/// No route takes more.
pub(crate) const LARGEST_UPLOAD: usize = 64 << 20;
/// For all bodies that are being read or worked on.
const ROOM: usize = 4 * LARGEST_UPLOAD;
/// A body up to this size takes no room, so that uploads never hold up a cap.
const SMALL_BODY: usize = 64 << 10;
const WAIT_FOR_ROOM: Duration = Duration::from_secs(3);

pub(crate) fn bounded(router: Router) -> Router {
    let room = Arc::new(Semaphore::new(ROOM));
    router.layer(DefaultBodyLimit::max(LARGEST_BODY)).layer(from_fn_with_state(room, take_room))
}

/// A body takes all its room at once, so that no two wait for each other.
async fn take_room(State(room): State<Arc<Semaphore>>, request: Request, next: Next) -> Answer {
    let (head, body) = request.into_parts();
    let (body, size) = measured(body).await;
    let request = Request::from_parts(head, body);
    if size <= SMALL_BODY {
        return Ok(next.run(request).await);
    }
    let Ok(Ok(_taken)) = timeout(WAIT_FOR_ROOM, room.acquire_many(size as u32)).await else {
        let reason =
            format!("all open bodies together would be over {} MiB; try again", ROOM >> 20);
        return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, reason));
    };
    Ok(next.run(request).await)
}

/// The most that a body may come to. One of unstated length is read until it ends or proves large.
async fn measured(body: Body) -> (Body, usize) {
    if let Some(stated) = body.size_hint().upper() {
        return (body, stated.min(LARGEST_UPLOAD as u64) as usize);
    }
    let (mut start, mut rest) = (Vec::new(), body.into_data_stream());
    while start.len() <= SMALL_BODY {
        match rest.next().await {
            Some(Ok(chunk)) => start.extend(chunk),
            Some(Err(error)) => return (Body::from_stream(iter([Err::<Bytes, _>(error)])), 0),
            None => return (start.into(), SMALL_BODY),
        }
    }
    (Body::from_stream(iter([Ok(start.into())]).chain(rest)), LARGEST_UPLOAD)
}
