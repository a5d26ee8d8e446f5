//! How large a request's body may be, and all of them together.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::HttpBody;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state};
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
const SMALL_BODY: u32 = 64 << 10;
const WAIT_FOR_ROOM: Duration = Duration::from_secs(3);

pub(crate) fn bounded(router: Router) -> Router {
    let room = Arc::new(Semaphore::new(ROOM));
    router.layer(DefaultBodyLimit::max(LARGEST_BODY)).layer(from_fn_with_state(room, take_room))
}

/// A body takes all its room before any of it is read, so that no two wait for each other.
async fn take_room(State(room): State<Arc<Semaphore>>, request: Request, next: Next) -> Answer {
    let stated = request.body().size_hint().upper().unwrap_or(u64::MAX);
    let size = stated.min(LARGEST_UPLOAD as u64) as u32;
    if size <= SMALL_BODY {
        return Ok(next.run(request).await);
    }
    let Ok(Ok(_taken)) = timeout(WAIT_FOR_ROOM, room.acquire_many(size)).await else {
        let reason =
            format!("all open bodies together would be over {} MiB; try again", ROOM >> 20);
        return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, reason));
    };
    Ok(next.run(request).await)
}

/// Why a route with this `limit` has not got its body. The `remedy` is for one that is too large.
pub(crate) fn why_unread(rejection: &BytesRejection, limit: usize, remedy: Option<&str>) -> String {
    if rejection.status() != StatusCode::PAYLOAD_TOO_LARGE {
        return "the body is cut short".into();
    }
    let remedy = remedy.map(|remedy| format!("; {remedy}")).unwrap_or_default();
    format!("the body is over {} MiB{remedy}", limit >> 20)
}
