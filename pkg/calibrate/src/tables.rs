//! Plain tables: a GPU's time and watts under caps, or a server's watts under loads.

mod curve;
mod held_out;
mod least_squares;
mod machine;
mod miss;
mod read;
mod response;
mod series;
#[cfg(test)]
mod tests;

use kwatt_formats::InputError;
use kwatt_formats::text::Source;

use crate::{Base, Fit};
pub use held_out::HeldOut;
pub use miss::Split;
use read::Content;
pub use series::{Condition, Selection};

/// Fits the table in `source`, or gives `None` if it holds no such table. A GPU's responses are
/// called `response`, or else after what tells their sweeps apart.
pub fn fit_table(
    source: &Source,
    base: &Base,
    selection: &Selection,
    response: Option<&str>,
) -> Result<Option<Fit>, InputError> {
    let Some(content) = Content::read(source, selection)? else { return Ok(None) };
    let fit = match content {
        Content::Caps(sweeps) => response::fit_all(&sweeps, base, response, &stem(source)),
        Content::Loads(_) if response.is_some() => {
            Err("has no caps, so --response names nothing".into())
        }
        Content::Loads(servers) => curve::fit_one(&servers, base),
    };
    let fit = fit.map_err(|problem| InputError::new(source, problem))?;
    let conditions = selection.conditions.iter().map(|condition| format!(", {condition}"));
    Ok(Some(Fit { origin: format!("{source}{}", conditions.collect::<String>()), ..fit }))
}

/// The name of a file without its folder and its endings.
fn stem(source: &Source) -> String {
    let path = source.to_string();
    let name = path.rsplit('/').next().unwrap_or_default();
    let name = name.strip_suffix(".gz").unwrap_or(name);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_owned()
}
