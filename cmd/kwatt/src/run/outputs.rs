//! Keeps the files that a run writes from taking the place of its inputs, or of each other.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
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
