//! The only code that writes to a node's files, and that puts them back.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::error::{Result, SweepError, cannot};
use super::tree::{Tree, read_number};
use super::{Setpoint, Sweep};

#[derive(Debug)]
pub(super) struct Limits {
    ceilings: Vec<Setting>,
    /// For each package, the files that share its limit.
    power: Vec<Vec<Setting>>,
}

#[derive(Debug)]
struct Setting {
    path: PathBuf,
    original: u64,
    written: Option<u64>,
}

impl Limits {
    /// Notes all that `sweep` will change before any of it is, since CPUs may share their files.
    pub(super) fn read(tree: &Tree, sweep: &Sweep) -> Result<Self> {
        let mut limits = Self { ceilings: Vec::new(), power: Vec::new() };
        let settings = |files: Vec<PathBuf>, what| match files.is_empty() {
            true => Err(tree.lacks(what)),
            false => files.into_iter().map(Setting::read).collect::<Result<Vec<_>>>(),
        };
        for package in tree.packages.values() {
            if !sweep.ceilings_mhz.is_empty() {
                let files = package.policies.iter().map(|it| it.join("scaling_max_freq")).collect();
                limits.ceilings.extend(settings(files, "cpufreq policy to set a ceiling in")?);
            }
            if !sweep.power_limits.is_empty() {
                let what = "HSMP cap and no long_term constraint to set a power limit in";
                limits.power.push(settings(package.limit_files(), what)?);
            }
        }
        Ok(limits)
    }

    pub(super) fn set(&mut self, setpoint: &Setpoint) -> Result<()> {
        if let Some(limit) = setpoint.power_limit {
            for files in &mut self.power {
                let microwatts = limit.0 * 1e6 / files.len() as f64;
                files.iter_mut().try_for_each(|file| file.set(microwatts))?;
            }
        }
        let Some(mhz) = setpoint.ceiling_mhz else { return Ok(()) };
        self.ceilings.iter_mut().try_for_each(|file| file.set(mhz * 1e3))
    }

    /// Goes on after a failure, and names each file that is left changed.
    pub(super) fn restore(&mut self) -> Result<()> {
        let all = self.power.iter_mut().flatten().chain(&mut self.ceilings);
        SweepError::all(all.map(Setting::restore))
    }
}

impl Drop for Limits {
    /// Only a panic leaves anything to do here.
    fn drop(&mut self) {
        let _ = self.restore();
    }
}

impl Setting {
    fn read(path: PathBuf) -> Result<Self> {
        Ok(Self { original: read_number(&path)?, path, written: None })
    }

    fn set(&mut self, value: f64) -> Result<()> {
        let value = value.round() as u64;
        match self.written.replace(value) {
            Some(written) if written == value => Ok(()),
            _ => write(&self.path, value).map_err(cannot("write", &self.path)),
        }
    }

    fn restore(&mut self) -> Result<()> {
        let (Some(_), Self { path, original, .. }) = (self.written.take(), &*self) else {
            return Ok(());
        };
        match write(path, *original) {
            // A file that refuses every write has not changed.
            Err(cause) if read_number(path).ok() != Some(*original) => {
                Err(SweepError::NotRestored {
                    path: path.clone(),
                    text: original.to_string(),
                    cause,
                })
            }
            _ => Ok(()),
        }
    }
}

/// sysfs takes a value in one write.
fn write(path: &Path, value: u64) -> io::Result<()> {
    File::options()
        .write(true)
        .truncate(true)
        .open(path)?
        .write_all(format!("{value}\n").as_bytes())
}
