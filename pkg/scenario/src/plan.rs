//! The run folder, before anything has run.

mod environment;
mod load;

use std::fmt;
use std::path::{self, Path};

use kwatt_formats::InputError;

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
    refuse_other_traces(out, &scenario.variants)?;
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

/// A trace that no plan has written is the user's, and may be the one that the scenario names.
fn refuse_other_traces(out: &Path, variants: &[Variant]) -> Result<(), InputError> {
    let folders = variants.iter().map(|variant| Folder::of(out, variant));
    let unplanned = folders.filter(|folder| !folder.0.join(IDENTITY).exists());
    let found = unplanned.map(|folder| folder.trace()).find(|trace| trace.exists());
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
