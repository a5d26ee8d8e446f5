//! What `kwatt calibrate` does with plain tables.

use std::path::PathBuf;

use anyhow::Result;
use kwatt_calibrate::{Condition, HeldOut, Selection, Split};
use kwatt_formats::text::Source;

use crate::console;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Plain tables")]
pub(super) struct RowArgs {
    /// Take only the rows with this value; several for one column are alternatives
    #[arg(long = "where", value_name = "COLUMN=VALUE")]
    conditions: Vec<Condition>,
    /// The columns that tell sweeps apart; none makes all rows one sweep [default: found from the rows]
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',', num_args = 0..=1)]
    by: Option<Vec<String>>,
}

impl RowArgs {
    pub(super) fn selection(&self) -> Selection {
        Selection { conditions: self.conditions.clone(), keys: self.by.clone() }
    }
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  kwatt calibrate held-out caps.csv --split odd")]
pub(crate) struct HeldOutArgs {
    /// Tables of cap, time and watts, or of load and watts; - is stdin
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Which caps or loads are fitted besides both ends, counting from 0 at the lowest
    #[arg(long, value_enum, default_value = "even")]
    split: SplitChoice,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rows: RowArgs,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum SplitChoice {
    Even,
    Odd,
}

pub(super) fn held_out(args: &HeldOutArgs) -> Result<()> {
    let sources = args.files.iter().map(|file| Source::new(file)).collect::<Result<Vec<_>, _>>()?;
    let split = match args.split {
        SplitChoice::Even => Split::Even,
        SplitChoice::Odd => Split::Odd,
    };
    let errors = HeldOut::of(&sources, &args.rows.selection(), split)?;
    match args.json {
        true => console::print(format_args!("{:#}\n", errors.to_json())),
        false => console::print(errors),
    }
}
