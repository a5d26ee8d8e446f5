//! Files and variables in, model types out.
//!
//! Every reader names the place and the cause of bad input through [`InputError`]. This crate
//! simulates nothing and writes nothing.

pub mod epoch;
mod error;
pub mod events;
pub mod flops;
mod json;
pub mod limits;
pub mod openb;
pub mod predictions;
pub mod quantity;
pub mod run_times;
pub mod selector;
pub mod series;
pub mod stored;
pub mod table;
pub mod text;
pub mod trace;
mod variables;
pub mod yaml;

pub use error::{InputError, excerpt};
pub use variables::Variables;
