//! `report.html`: one page of figures and charts, for a run, a comparison or a sweep.
//!
//! A page is HTML with inline SVG. It has no script and refers to nothing outside itself, and equal
//! results give equal bytes. A [`RunPage`] gathers a bounded amount as its run goes.
//!
//! This crate simulates nothing, and writes no file: it gives the page as text.

mod chart;
mod comparison;
mod figure;
mod layout;
mod over_time;
mod quantity;
mod rows;
mod run;
mod settings;
mod sweep;
mod timeline;

pub use comparison::{ComparedRun, comparison_page};
pub use figure::{EnergyUse, Estimate, Figure};
pub use run::RunPage;
pub use sweep::{SweepRow, sweep_page};
pub use timeline::PageError;
