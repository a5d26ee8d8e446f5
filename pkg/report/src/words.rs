//! Figures, names and tables as people read them.

use std::fmt;

use comfy_table::{CellAlignment, Table, presets};

const JOULES_PER_WATT_HOUR: f64 = 3_600.0;

/// Writes `text` behind a label, with any further lines below its first. Empty text gives no
/// line.
pub(crate) fn labelled(f: &mut fmt::Formatter<'_>, label: &str, text: &str) -> fmt::Result {
    let labels = [label].into_iter().chain(std::iter::repeat(""));
    labels.zip(text.lines()).try_for_each(|(label, line)| writeln!(f, "{label:<10} {line}"))
}

/// Columns without borders. The first `names` are aligned left, and the others right.
pub fn columns(
    header: &[&str],
    names: usize,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if index >= names {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// A user's text with its control characters escaped, so that a terminal only shows it.
pub fn printable(text: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_debug().collect() } else { c.to_string() };
    text.chars().map(shown).collect()
}

pub(crate) fn list(items: impl IntoIterator<Item = Option<String>>) -> String {
    items.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// A list on as many lines as it takes to fit behind a label.
pub(crate) fn wrapped(items: impl IntoIterator<Item = String>) -> String {
    const WIDTH: usize = 88;
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.len() + item.len() + 2 <= WIDTH => line.extend([", ", &item]),
            _ => lines.push(item),
        }
    }
    lines.join(",\n")
}

/// Such as `1.250 kWh`.
pub fn watt_hours(joules: f64) -> String {
    prefixed(joules / JOULES_PER_WATT_HOUR, "Wh")
}

/// In grams, kilograms or tonnes.
pub fn mass(grams: f64) -> String {
    // From here on, four digits round to a tonne.
    if grams < 999_950.0 { prefixed(grams, "g") } else { prefixed(grams / 1e6, "t") }
}

pub(crate) fn carbon(grams: f64) -> String {
    format!("{} of CO2", mass(grams))
}

/// Cents, or three digits of a smaller amount.
pub(crate) fn cost(amount: f64) -> String {
    let wanted = if amount == 0.0 { 2.0 } else { 2.0 - amount.abs().log10().floor() };
    let decimals = wanted.clamp(2.0, 6.0) as usize;
    format!("{amount:.decimals$} in the price's currency")
}

/// Four digits and an SI prefix.
pub fn prefixed(mut value: f64, unit: &str) -> String {
    let mut prefix = "";
    for larger in ["k", "M", "G", "T"] {
        if value >= 999.95 {
            (value, prefix) = (value / 1e3, larger);
        }
    }
    let decimals = if value < 9.9995 {
        3
    } else if value < 99.995 {
        2
    } else {
        1
    };
    format!("{value:.decimals$} {prefix}{unit}")
}

/// The two largest units.
pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        ..60 => format!("{seconds:.1}s"),
        s @ ..3_600 => format!("{}m {:02}s", s / 60, s % 60),
        s @ ..86_400 => format!("{}h {:02}m", s / 3_600, s % 3_600 / 60),
        s => format!("{}d {:02}h", s / 86_400, s % 86_400 / 3_600),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_short_and_carry_their_units() {
        assert_eq!([watt_hours(3.6e6), prefixed(999_990.0, "W")], ["1.000 kWh", "1.000 MW"]);
        assert_eq!(
            [2.54, 59.7, 3_725.0, 90_000.0].map(duration),
            ["2.5s", "1m 00s", "1h 02m", "1d 01h"]
        );
    }

    #[test]
    fn small_and_large_footprints_keep_their_digits() {
        assert_eq!([1_500.0, 2.5e6].map(carbon), ["1.500 kg of CO2", "2.500 t of CO2"]);
        let amounts = [1_234.567, -0.001_234, 0.0].map(cost);
        assert_eq!(
            amounts.map(|it| it.replace(" in the price's currency", "")),
            ["1234.57", "-0.00123", "0.00"]
        );
    }

    #[test]
    fn a_long_list_breaks_between_items() {
        let [a, b, c] = ["a", "b", "c"].map(|letter| letter.repeat(40));
        assert_eq!(wrapped([&a, &b, &c].map(String::clone)), format!("{a}, {b},\n{c}"));
    }

    #[test]
    fn a_name_cannot_steer_the_terminal() {
        assert_eq!(printable("größe\x1b[2J\n"), "größe\\u{1b}[2J\\n");
    }
}
