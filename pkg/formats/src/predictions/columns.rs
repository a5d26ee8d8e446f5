//! Which columns of a table hold the ids and the predictions.

use super::Quantity;
use crate::excerpt;
use crate::table::{SECONDS, WATTS, name_and_suffix, problem};
use crate::text::is_same_name;

const ID: &[&str] = &["job_array_id", "job_id", "jid", "id"];
const POWER: &[&str] = &["predicted_power", "node_power", "power", "watts"];
const RUN_TIME: &[&str] = &["predicted_runtime", "runtime", "duration", "seconds"];

/// The positions of the id and of `quantity` among `names`. An index without a name has an empty
/// one.
pub(super) fn choose(names: &[&str], quantity: Quantity) -> Result<[usize; 2], String> {
    let (wanted, other, units) = match quantity {
        Quantity::Power => (POWER, RUN_TIME, &WATTS[..]),
        Quantity::RunTime => (RUN_TIME, POWER, &SECONDS[..]),
    };
    let find = |aliases: &[&str]| {
        aliases.iter().find_map(|alias| names.iter().position(|name| is_among(&[alias], name)))
    };
    let refuse = |what, aliases: &[&str]| {
        let found = excerpt(&names.join(", "));
        format!("none of the columns {found} is clearly {what}, expected {}", aliases.join(" or "))
    };

    // Columns of other names are told by their place, where that leaves no doubt.
    let unknown: Vec<_> = (0..names.len())
        .filter(|&index| !names[index].is_empty())
        .filter(|&index| [ID, POWER, RUN_TIME].iter().all(|known| !is_among(known, names[index])))
        .collect();
    let index = names.iter().position(|name| name.is_empty());
    let has_quantity = find(wanted).or(find(other)).is_some();
    let id = find(ID).or(match (&unknown[..], has_quantity) {
        ([only], true) | ([only, _], false) => Some(*only),
        ([], _) | ([_], false) => index,
        _ => None,
    });
    let id = id.ok_or_else(|| refuse("the job id", ID))?;
    let mut rest = unknown.into_iter().filter(|&index| index != id);
    let only_other = rest.next().filter(|_| rest.next().is_none() && !has_quantity);
    let value = find(wanted).or(only_other).ok_or_else(|| refuse("the prediction", wanted))?;
    problem::check_unit(names[value], name_and_suffix(names[value]).1, units)?;
    Ok([id, value])
}

/// Whether one of `names` is a usual one for the id.
pub(super) fn has_id(names: &[String]) -> bool {
    names.iter().any(|name| is_among(ID, name))
}

fn is_among(aliases: &[&str], name: &str) -> bool {
    aliases.iter().any(|alias| is_same_name(name_and_suffix(name).0, alias))
}
