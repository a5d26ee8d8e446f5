//! The run folder, before anything has run.

mod environment;
mod load;

use std::fmt;
use std::path::{self, Path};

use kwatt_formats::InputError;

use crate::file::workload::Origin;
use crate::folder::{EFFECTIVE, END, IDENTITY, Identity, SUMMARY, write, write_json};
use crate::{Folder, Git, Valid, Variant};
use load::Load;

/// A run folder that has been written. It is shown as the load table, and why it is refused.
#[derive(Debug)]
#[non_exhaustive]
pub struct Plan {
    /// In the order of the file.
    pub variants: Vec<PlannedVariant>,
    load: Load,
}

/// A variant that is ready to run.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PlannedVariant {
    /// Its settings.
    pub variant: Variant,
    /// Its files.
    pub folder: Folder,
    /// The name of its run.
    pub run_id: String,
}

impl Plan {
    /// Whether the jobs are too much for the cluster, so that a run would measure only a queue.
    pub fn is_refused(&self) -> bool {
        !self.load.refusals().is_empty()
    }
}

/// Writes the run folder `out`, which must not hold results already. A plan that is refused is
/// written too, so that its trace can be looked into.
pub fn plan(valid: &Valid, out: &Path, git: &Git) -> Result<Plan, InputError> {
    let scenario = &valid.scenario;
    refuse_results(out)?;
    refuse_other_traces(out, valid)?;
    let effective = serde_saphyr::to_string(&scenario.effective());
    write(&out.join(EFFECTIVE), effective.map_err(|error| InputError::new(EFFECTIVE, error))?)?;
    let whole = out.canonicalize().or_else(|_| path::absolute(out)).unwrap_or_default();
    let name = whole.file_name().map_or(scenario.name.as_str().into(), |it| it.to_string_lossy());
    let mut variants = Vec::new();
    for variant in &scenario.variants {
        let folder = Folder::of(out, variant);
        let run_id = variant.name.as_ref().map_or(name.to_string(), |it| format!("{name}-{it}"));
        let identity = Identity {
            schema: Identity::SCHEMA.into(),
            variant: variant.name.clone(),
            run_id: run_id.clone(),
            git: git.clone(),
        };
        write_json(&folder.0.join(IDENTITY), &identity)?;
        write(&folder.trace(), &valid.trace.text)?;
        write(&folder.0.join("variant.env"), environment::of(valid, variant, &identity))?;
        variants.push(PlannedVariant { variant: variant.clone(), folder, run_id });
    }
    Ok(Plan { variants, load: Load::of(valid) })
}

/// Results that stayed beside a new plan would be judged as if they were its own.
fn refuse_results(out: &Path) -> Result<(), InputError> {
    let inner = out.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let folders = inner.filter(|folder| folder.join(IDENTITY).exists()).chain([out.into()]);
    let mut results = folders.flat_map(|it| [END, "otlp", SUMMARY].map(|name| it.join(name)));
    results.find(|path| path.exists()).map_or(Ok(()), |found| {
        let problem = format!("holds results already ({}); choose another folder", found.display());
        Err(InputError::new(out.display(), problem))
    })
}

/// A trace is the user's if no plan has written it, or if the scenario names it.
fn refuse_other_traces(out: &Path, valid: &Valid) -> Result<(), InputError> {
    let named = match &valid.scenario.workload.origin {
        Some(Origin::Trace(file)) => {
            valid.paths.locate(&file.text).and_then(|it| it.canonicalize().ok())
        }
        _ => None,
    };
    let is_users = |folder: &Folder| {
        let Ok(trace) = folder.trace().canonicalize() else { return false };
        !folder.0.join(IDENTITY).exists() || Some(trace) == named
    };
    let mut folders = valid.scenario.variants.iter().map(|variant| Folder::of(out, variant));
    let found = folders.find(is_users).map(|folder| folder.trace());
    found.map_or(Ok(()), |trace| {
        Err(InputError::new(trace.display(), "would be replaced; choose another folder"))
    })
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.load.table().trim_end())?;
        self.load.refusals().iter().try_for_each(|refusal| write!(f, "\nrefused: {refusal}"))
    }
}
