//! The optional bearer token on the routes that change something.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use kwatt_formats::{InputError, Variables, text};
use sha2::{Digest, Sha256};

use crate::App;
use crate::answer::Refusal;

/// Only the digest is kept, so the token is in no debug output, and the time that a comparison
/// takes tells nothing of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Token([u8; 32]);

/// The token that the variables name, for the server and its clients alike.
pub fn token_from(variables: &Variables) -> Result<Option<String>, InputError> {
    let Some(path) = variables.path("SIM_API_TOKEN_FILE") else {
        return Ok(variables.text("SIM_API_TOKEN").map(str::to_owned));
    };
    match text::read_to_string(&path)?.trim() {
        "" => Err(InputError::new(path.display(), "is empty, expected a token")),
        token => Ok(Some(token.to_owned())),
    }
}

impl Token {
    pub(crate) fn from_variables(variables: &Variables) -> Result<Option<Self>, InputError> {
        Ok(token_from(variables)?.as_deref().map(Self::of))
    }

    fn of(token: &str) -> Self {
        Self(Sha256::digest(token).into())
    }
}

pub(crate) async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let header = request.headers().get(header::AUTHORIZATION);
    let bearer = header
        .and_then(|value| str::from_utf8(value.as_bytes()).ok())
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let offered = bearer.map(|(_, token)| Token::of(token.trim()));
    if app.settings.token.is_none() || offered == app.settings.token {
        return next.run(request).await;
    }
    let refusal = Refusal::new(StatusCode::UNAUTHORIZED, "missing or wrong bearer token");
    ([(header::WWW_AUTHENTICATE, "Bearer")], refusal).into_response()
}
