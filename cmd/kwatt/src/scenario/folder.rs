//! The run folder of a command that names none.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use jiff::Timestamp;
use kwatt_scenario::Git;

const RUNS: &str = "runs";

/// The commit that `folder` is checked out at, if git is there and knows of one.
pub(super) fn commit_of(folder: &Path) -> Git {
    let ask = |arguments: &[&str]| {
        let output = Command::new("git").arg("-C").arg(folder).args(arguments).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    let Some(sha) = ask(&["rev-parse", "HEAD"]) else { return Git::default() };
    let changes = ask(&["--no-optional-locks", "status", "--porcelain", "--untracked-files=no"]);
    Git { sha, dirty: changes.is_some_and(|changes| !changes.is_empty()) }
}

/// Makes a new folder, and lets `latest` beside it link to it.
pub(super) fn make_dated(scenario: &str, git: &Git) -> Result<PathBuf> {
    let date = Timestamp::now().strftime("%Y%m%dT%H%M%SZ").to_string();
    let parts = [Some(&*date), Some(scenario), git.sha.get(..12), git.dirty.then_some("dirty")];
    let stem = Vec::from_iter(parts.into_iter().flatten()).join("-");
    make(Path::new(RUNS), &stem).with_context(|| format!("cannot make a folder in {RUNS}"))
}

fn make(runs: &Path, stem: &str) -> std::io::Result<PathBuf> {
    fs::create_dir_all(runs)?;
    let (mut name, mut count) = (stem.to_owned(), 1);
    while let Err(error) = fs::create_dir(runs.join(&name)) {
        if error.kind() != ErrorKind::AlreadyExists {
            return Err(error);
        }
        count += 1;
        name = format!("{stem}-{count}");
    }
    // Anything but a link of that name is the user's.
    let latest = runs.join("latest");
    if latest.is_symlink() || !latest.exists() {
        let draft = runs.join(format!(".{name}"));
        symlink(&name, &draft).and_then(|()| fs::rename(draft, latest))?;
    }
    Ok(runs.join(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_runs_in_one_second_have_a_folder_each() -> std::io::Result<()> {
        let runs = tempfile::tempdir()?;
        let (first, second) = (make(runs.path(), "now")?, make(runs.path(), "now")?);
        assert!(first.ends_with("now") && second.ends_with("now-2"));
        assert_eq!(fs::read_link(runs.path().join("latest"))?, Path::new("now-2"));
        Ok(())
    }
}
