//! A sweep file: `base`, `gen`, `grid` and `seeds`.

use std::collections::BTreeSet;
use std::path::Path;

use kwatt_formats::text::read_to_string;
use kwatt_formats::yaml::{Content, Value};
use kwatt_formats::{InputError, excerpt};

use super::plan::{Cell, Design, MOST_RUNS, Recipe};
use super::results::is_column;

type Result<T> = std::result::Result<T, InputError>;

const SCHEMA: &str = "kwatt.sweep-file/v1";
/// Marks a flag of `kwatt gen` in the grid.
const GENERATOR: &str = "gen.";
const UNSET: &str = "unset";

type Entry<'a> = (&'a str, &'a Value);

/// What the file says of one cell. A null value stands for a flag that is not given.
#[derive(Debug, Clone, Default)]
pub struct Settings<'a> {
    /// For `kwatt run`.
    pub run: Vec<Entry<'a>>,
    /// For `kwatt gen`, if the cell makes its own traces.
    pub generator: Option<Vec<Entry<'a>>>,
}

struct Axis<'a> {
    name: &'a str,
    /// The label of each value, and what it sets.
    choices: Vec<(String, Vec<Entry<'a>>)>,
}

impl Design {
    /// Reads a sweep file. `translate` knows the flags, and checks those of each cell.
    pub fn read(path: &Path, translate: impl Fn(&Settings) -> Result<Recipe>) -> Result<Self> {
        let source = path.display().to_string();
        let document = Value::parse(&source, &read_to_string(path)?)?;
        if !matches!(document.content, Content::Mapping(_)) {
            return Err(document.refuse("the file", "a mapping with base, grid and seeds"));
        }
        let (mut base, mut axes, mut seeds) = (Settings::default(), Vec::new(), vec![0]);
        for (key, value) in entries("the file", &document)? {
            match key {
                "schema" if text(value) == Some(SCHEMA) => {}
                "schema" => return Err(value.refuse(key, SCHEMA)),
                "base" => base.run = entries(key, value)?,
                "gen" => base.generator = Some(entries(key, value)?),
                "grid" => {
                    axes = entries(key, value)?.into_iter().map(axis).collect::<Result<_>>()?
                }
                "seeds" => seeds = seeds_in(value)?,
                _ => {
                    let expected = "expected one of base, gen, grid, seeds, schema";
                    return Err(value.report(format!("{} is unknown, {expected}", excerpt(key))));
                }
            }
        }
        let runs =
            (axes.iter().map(|axis| axis.choices.len())).fold(seeds.len(), usize::saturating_mul);
        if runs > MOST_RUNS {
            let problem = format!("the grid and the seeds make more than {MOST_RUNS} runs");
            return Err(InputError::new(source, problem));
        }
        let cell = |index| {
            let (labels, settings) = cell_at(index, &base, &axes)?;
            Ok(Cell { labels, recipe: translate(&settings)? })
        };
        let cells = (0..runs / seeds.len()).map(cell).collect::<Result<_>>()?;
        Ok(Self { source, axes: axes.iter().map(|axis| axis.name.into()).collect(), seeds, cells })
    }
}

/// The last axis changes fastest, as in a table that is sorted from the left.
fn cell_at<'a>(
    index: usize,
    base: &Settings<'a>,
    axes: &[Axis<'a>],
) -> Result<(Vec<String>, Settings<'a>)> {
    let mut stride: usize = axes.iter().map(|axis| axis.choices.len()).product();
    let (mut labels, mut settings, mut seen) = (Vec::new(), base.clone(), BTreeSet::new());
    for Axis { choices, .. } in axes {
        stride /= choices.len();
        let (label, entries) = &choices[index / stride % choices.len()];
        labels.push(label.clone());
        for &(key, value) in entries {
            if !seen.insert(spelling(key)) {
                return Err(value.report(format!("{} is set twice in the grid", excerpt(key))));
            }
            let (flags, key) = match key.strip_prefix(GENERATOR) {
                Some(key) => (settings.generator.get_or_insert_default(), key),
                None => (&mut settings.run, key),
            };
            flags.retain(|(other, _)| spelling(other) != spelling(key));
            flags.push((key, value));
        }
    }
    Ok((labels, settings))
}

fn spelling(key: &str) -> String {
    key.replace('_', "-")
}

fn axis<'a>((name, values): Entry<'a>) -> Result<Axis<'a>> {
    let choices: Vec<_> = match &values.content {
        Content::List(items) => items.iter().map(|it| (label(it), vec![(name, it)])).collect(),
        Content::Mapping(named) => {
            let choice =
                |(label, it): &'a (String, Value)| Ok((label.clone(), entries(label, it)?));
            named.iter().map(choice).collect::<Result<_>>()?
        }
        _ => return Err(values.refuse(name, "a list of values, or a mapping of names to flags")),
    };
    let refuse = |problem: &str| Err(values.report(format!("{} {problem}", excerpt(name))));
    let mut seen = BTreeSet::new();
    match choices.iter().find(|(label, _)| !seen.insert(label.clone())) {
        Some((label, _)) => refuse(&format!("has the value {} twice", excerpt(label))),
        None if choices.is_empty() => refuse("has no values, expected at least one"),
        None if name == "seed" => refuse("is no axis, expected `seeds` beside the grid"),
        None if name.is_empty() || is_column(name) => {
            refuse("cannot head a column of the results, expected another name for the axis")
        }
        None => Ok(Axis { name, choices }),
    }
}

fn label(value: &Value) -> String {
    match &value.content {
        Content::Scalar(text, _) => text.clone(),
        Content::List(items) if !items.is_empty() => {
            items.iter().map(label).collect::<Vec<_>>().join(" ")
        }
        Content::Null | Content::List(_) => UNSET.into(),
        Content::Mapping(_) => value.content.described(),
    }
}

fn seeds_in(value: &Value) -> Result<Vec<u64>> {
    let number = |value: &Value| text(value)?.parse::<u64>().ok();
    let refusal =
        || value.refuse("seeds", format!("a count from 1 to {MOST_RUNS}, or a list of seeds"));
    let Content::List(items) = &value.content else {
        let count = number(value).filter(|count| (1..=MOST_RUNS as u64).contains(count));
        return count.map(|count| (0..count).collect()).ok_or_else(refusal);
    };
    if items.is_empty() {
        return Err(value.report("seeds is empty, expected at least one seed"));
    }
    let mut seen = BTreeSet::new();
    let seed = |item| {
        let seed = number(item).filter(|seed| seen.insert(*seed));
        seed.ok_or_else(|| item.refuse("a seed", "a whole number that is listed once"))
    };
    items.iter().map(seed).collect()
}

fn entries<'a>(name: &str, value: &'a Value) -> Result<Vec<Entry<'a>>> {
    match &value.content {
        Content::Null => Ok(Vec::new()),
        Content::Mapping(entries) => {
            Ok(entries.iter().map(|(key, it)| (key.as_str(), it)).collect())
        }
        _ => Err(value.refuse(name, "a mapping with flags as its keys")),
    }
}

fn text(value: &Value) -> Option<&str> {
    match &value.content {
        Content::Scalar(text, _) => Some(text),
        _ => None,
    }
}
