//! Files and variables in, model types out.
//!
//! Every reader names the place and the cause of bad input through [`InputError`]. This crate
//! simulates nothing and writes nothing.

mod error;
pub mod quantity;
pub mod selector;
pub mod text;
mod variables;

pub use error::{InputError, excerpt};
pub use variables::Variables;
