//! One table of routes, for both the axum router and its OpenAPI document.
//!
//! A handler gets into a [`Table`] only if each of its arguments is an [`Input`] and its result an
//! [`Output`], so parameters, bodies and schemas come from its signature. The table adds what no
//! type says: a name, a summary, and why a request may be refused.
//!
//! ```
//! # use kwatt_openapi::{Json, Table, get};
//! async fn primes() -> Json<[u8; 3]> {
//!     Json::of(&[2, 3, 5])
//! }
//! let table: Table = Table::default().route("/primes", get("getPrimes", "Three primes", primes));
//! ```
//!
//! This crate knows none of kwatt's routes.

mod document;
mod endpoint;
mod input;
mod operation;
mod output;
mod table;
#[cfg(test)]
mod tests;

pub use document::About;
pub use endpoint::{Endpoint, Signature, any, delete, get, post, put};
pub use input::{Input, Parameters, Unread, why_unread};
pub use operation::{Content, Operation};
pub use output::{Created, Either, Failure, Json, Output};
pub use table::Table;
