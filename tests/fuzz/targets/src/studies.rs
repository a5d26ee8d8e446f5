//! Sweeps, scenarios, the generator's flags, measurements, and results that are read again.

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;

use anyhow::Result;
use clap::{Args, Command, FromArgMatches};
use kwatt_calibrate::{Base, Selection, SweepFile, fit_sweep, fit_table};
use kwatt_formats::Variables;
use kwatt_formats::text::Source;
use kwatt_study::Comparison;
use kwatt_study::sweep::{Design, Recipe};
use kwatt_workloadgen::Flags;

use crate::cluster::SMALL;
use crate::{is_accepted, scratch};

pub(crate) fn sweep(input: &[u8]) -> bool {
    let plain = Recipe { run: Vec::new(), generator: None, variables: BTreeMap::new() };
    is_accepted(Design::read(&scratch::file("sweep.yaml", input), |_| Ok(plain.clone())))
}

pub(crate) fn scenario(input: &[u8]) -> bool {
    let folder = scratch::files(&["mine.yaml", "trace.jsonl"], input);
    // The bundled scenarios name these.
    let clusters = folder.join("simcluster/clusters");
    fs::create_dir_all(&clusters).expect("the scratch folder can be written");
    for name in ["small.yaml", "mixed-50.yaml", "one-rack.yaml"] {
        scratch::write(&clusters, name, SMALL.as_bytes());
    }
    let file = folder.join("mine.yaml");
    is_accepted(kwatt_scenario::validate(&file, Some(&folder), &Variables::default()))
}

pub(crate) fn generator(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let read = || -> Result<_> {
        let command = Flags::augment_args(Command::new("gen").no_binary_name(true));
        let matches = command.try_get_matches_from(text.split_whitespace())?;
        let recipe = kwatt_workloadgen::Recipe::new(&Flags::from_arg_matches(&matches)?)?;
        // A long trace ends where this is full.
        is_accepted(recipe.write(1, &mut [0; 1 << 12][..]));
        Ok(())
    };
    is_accepted(read())
}

pub(crate) fn calibration(input: &[u8]) -> bool {
    static BASE: LazyLock<Base> = LazyLock::new(|| {
        Base::load("nvidia-l40s-4gpu", &scratch::folder("profiles")).expect("it is built in")
    });
    let fit = || -> Result<_> {
        let source = Source::new(&scratch::file("measured", input))?;
        Ok(match fit_table(&source, &BASE, &Selection::default(), None)? {
            Some(fit) => fit.to_string(),
            None => fit_sweep(&source, &BASE, SweepFile::default())?.to_string(),
        })
    };
    is_accepted(fit())
}

/// A run's `summary.json`, `jobs.csv` and `nodes.csv`, between form feeds.
pub(crate) fn results(input: &[u8]) -> bool {
    let folder = scratch::files(&["summary.json", "jobs.csv", "nodes.csv"], input);
    let explained = is_accepted(kwatt_report::explain(&folder, "3"));
    is_accepted(Comparison::read(&[folder]).map(|runs| runs.to_string())) && explained
}
