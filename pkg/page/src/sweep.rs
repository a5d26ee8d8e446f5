//! The page of a sweep.

use kwatt_model::names::counted;
use maud::html;

use crate::rows::{self, Row};
use crate::{Estimate, Figure, layout, settings};

/// One point of a sweep's grid.
#[derive(Debug, Clone, PartialEq)]
pub struct SweepRow {
    /// A short name for it.
    pub label: String,
    /// The name and value of each parameter, in the order of the grid.
    pub parameters: Vec<(String, String)>,
    /// How many runs it sums up.
    pub seeds: usize,
    /// Any of [`Figure::all`]. A chart whose figures are missing is left out.
    pub figures: Vec<(Figure, Estimate)>,
}

/// The page of a sweep. The first row is the reference.
pub fn sweep_page(title: &str, rows: &[SweepRow], warnings: &[String]) -> String {
    let seeds = rows.iter().map(|row| row.seeds as u64);
    let (fewest, most) = (seeds.clone().min().unwrap_or(0), seeds.max().unwrap_or(0));
    let from = if fewest < most { format!("{fewest} to ") } else { String::new() };
    let intervals = if most > 1 { " Figures are means, ± their 95 % intervals." } else { "" };
    let subtitle = format!(
        "{} with {from}{} each.{intervals} Changes are against the first row.",
        counted(rows.len() as u64, "setting"),
        counted(most, "seed"),
    );
    let parameters: Vec<_> =
        rows.iter().map(|row| (&*row.label, row.parameters.iter().cloned().collect())).collect();
    let rows: Vec<_> = (rows.iter())
        .map(|it| Row { label: &it.label, parameters: &it.parameters, figures: it.figures.clone() })
        .collect();
    let body = html! {
        (rows::sections(&rows))
        h2 { "Parameters" }
        (settings::tables(&parameters))
    };
    layout::page(title, &subtitle, warnings, &body)
}
