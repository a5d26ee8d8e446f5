//! Keeps the files that a run writes from taking the place of the user's, or of each other.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use kwatt_formats::Variables;
use kwatt_report::{names, schedule_path};

use super::Plan;

impl Plan<'_> {
    pub(super) fn check_outputs<'a>(
        &self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<()> {
        let control = &self.args.control;
        // A run may save over the checkpoint that it resumes.
        let saved: Vec<_> = control.written_files().map(|path| identity(&path)).collect();
        let resumed = control.read_files().map(|it| identity(&it)).filter(|it| !saved.contains(it));
        let read = inputs.into_iter().map(|path| identity(path)).chain(resumed);
        let mut taken: BTreeMap<_, _> =
            read.map(|it| (it, "read by this run".to_owned())).collect();
        for (flag, path) in self.outputs() {
            if let Some(role) = taken.insert(identity(&path), format!("written for {flag}")) {
                let place = if flag == "--out" { "folder" } else { "file" };
                bail!("{} is {role}, expected a {place} of its own for {flag}", path.display());
            }
        }
        Ok(())
    }

    /// Files with the names of results are an earlier run's only beside its summary.
    pub(super) fn check_folder(&self, variables: &Variables) -> Result<()> {
        // The server leaves files in its debug folder that every start replaces.
        let out = self.args.out.as_ref().filter(|out| **out != kwatt_api::debug_folder(variables));
        let Some(out) = out.filter(|out| !out.join(names::SUMMARY).exists()) else { return Ok(()) };
        let is_lost =
            |name: &&str| out.join(name).metadata().is_ok_and(|it| it.is_file() && it.len() > 0);
        if let Some(name) = names::RESERVED.into_iter().find(is_lost) {
            bail!(
                "{} has {name} but no {}, so that is no earlier run's and would be lost; move it, or choose another folder for --out",
                out.display(),
                names::SUMMARY
            );
        }
        Ok(())
    }

    /// Each file, after the flag that asks for it.
    fn outputs(&self) -> Vec<(&'static str, PathBuf)> {
        let mut outputs = Vec::new();
        if let Some(out) = &self.args.out {
            outputs.extend(names::RESERVED.map(|name| ("--out", out.join(name))));
            outputs.extend(self.has_batsim_tables().then(|| ("--out", schedule_path(out))));
        }
        if let Some(layout) = &self.tables {
            outputs.extend(layout.schedule.clone().map(|path| ("--outfile", path)));
            outputs.push(("--resource-trace", layout.resources.clone()));
        }
        outputs.extend(self.args.control.written_files().map(|path| ("--checkpoint", path)));
        outputs
    }
}

/// What two spellings of one path have in common, whether the file exists or not.
fn identity(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved = |existing: &Path| {
        let rest = path.strip_prefix(existing).ok()?;
        Some(existing.canonicalize().ok()?.iter().chain(rest).collect::<PathBuf>())
    };
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.clone())
}
