//! The page's files, which are part of the binary.

use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::answer::{Answer, Refusal};

/// Nothing is loaded from elsewhere, and no text can become markup or a script.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! embedded {
    ($($media_type:literal: $($name:literal)+),+) => {
        &[$($(($name, $media_type, include_str!(concat!("page/", $name)))),+),+]
    };
}

/// Name, media type and text.
const FILES: &[(&str, &str, &str)] = embedded!(
    "image/svg+xml": "icon.svg",
    "text/css; charset=utf-8": "layout.css" "panels.css",
    "text/javascript; charset=utf-8": "chart.js" "detail.js" "dom.js" "format.js" "headlines.js"
        "jobs.js" "main.js" "map.js" "run.js" "server.js"
);

pub(crate) async fn index() -> Response {
    served("text/html; charset=utf-8", include_str!("page/index.html"))
}

pub(crate) async fn file(name: Result<Path<String>, PathRejection>) -> Answer<Response> {
    let not_found = || Refusal::new(StatusCode::NOT_FOUND, "the dashboard has no such file");
    let Path(wanted) = name.map_err(|_not_text| not_found())?;
    let (_, media_type, text) =
        FILES.iter().find(|(name, ..)| *name == wanted).ok_or_else(not_found)?;
    Ok(served(media_type, text))
}

fn served(media_type: &'static str, text: &'static str) -> Response {
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // A cached script would not fit the next version's document.
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, text).into_response()
}
