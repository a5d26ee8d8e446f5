//! `kwatt gen`: a synthetic pod trace.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use kwatt_model::BadValue;
use kwatt_workloadgen::{Flags, Recipe, TraceError, Written};
use tracing::{info, warn};

use crate::console;

/// Scripts written for `workloadgen` expect this exit status of every error.
pub(crate) const FAILURE: u8 = 2;

#[derive(Debug, clap::Args)]
#[command(after_help = "A flag may have one dash or two. The exit status of every error is 2.\n\n\
    Examples:\n  \
    kwatt gen --jobs 500 --seed 1 --out trace.jsonl\n  \
    kwatt gen --mode diurnal --sim-hours 0.5 --gpu-ratio 0 --out - | kwatt run - --nodes 500 \
    --cores-per-node 128 --out out")]
pub(crate) struct GenArgs {
    /// The trace file, gzipped if its name ends in .gz; or - for stdout
    #[arg(long, short, value_name = "FILE", default_value = "trace.jsonl")]
    out: PathBuf,
    /// Equal seeds and flags give equal traces [default: from the clock, and printed]
    #[arg(long, value_name = "N", value_parser = seed)]
    seed: Option<u64>,
    #[command(flatten)]
    flags: Flags,
}

pub(crate) fn generate(args: &GenArgs) -> Result<()> {
    let recipe = Recipe::new(&args.flags)?;
    recipe.warnings().iter().for_each(|warning| warn!("{warning}"));
    let seed = args.seed.unwrap_or_else(seed_from_clock);
    let is_stdout = args.out == Path::new("-");
    let (name, outcome) = if is_stdout {
        ("stdout".into(), recipe.write(seed, io::stdout().lock()))
    } else {
        (args.out.display().to_string(), write_file(&recipe, seed, &args.out))
    };
    let Written { workloads, pods, last_submit } = match outcome {
        // The reader has seen enough.
        Err(TraceError::Write(error)) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(()),
        outcome => outcome.with_context(|| format!("cannot write {name}"))?,
    };
    let seconds = last_submit.offset().as_secs();
    if workloads == 0 {
        warn!("the trace is empty");
    } else {
        info!("wrote {workloads} workloads with {pods} pods, over {seconds:.0} s, to {name}");
    }
    Ok(())
}

fn write_file(recipe: &Recipe, seed: u64, path: &Path) -> Result<Written, TraceError> {
    let write = |file: &mut dyn Write| {
        if path.extension().is_none_or(|extension| extension != "gz") {
            return recipe.write(seed, file);
        }
        let mut packed = GzEncoder::new(file, Compression::fast());
        let written = recipe.write(seed, &mut packed)?;
        packed.finish()?;
        Ok(written)
    };
    // A pipe or a device is written to and a link is followed, since replacing them would end them.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return write(&mut File::create(path)?);
    }
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    kwatt_report::replace_file_with(&target, write)
}

fn seed(text: &str) -> Result<u64, BadValue> {
    let seed = text.parse().or_else(|_| text.parse().map(i64::cast_unsigned));
    seed.map_err(|_| BadValue { expected: "a whole number of at most 64 bits" })
}

fn seed_from_clock() -> u64 {
    let seed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
    // Not through the log, which may be silenced: nothing else can bring this trace back.
    console::tell(format_args!("The seed is from the clock. To repeat this trace: --seed {seed}"));
    seed
}
