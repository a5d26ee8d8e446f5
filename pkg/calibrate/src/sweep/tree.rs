//! Where a node's sensors and limits are in its sysfs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::error::{Result, SweepError, cannot};
use super::stat::Stat;

#[derive(Debug)]
pub(super) struct Tree {
    pub(super) sys: PathBuf,
    pub(super) stat: PathBuf,
    /// The logical CPUs that are online.
    pub(super) cpus: Vec<u32>,
    pub(super) packages: BTreeMap<u32, Package>,
}

/// The folders that belong to one socket.
#[derive(Debug, Default)]
pub(super) struct Package {
    /// Its RAPL zone, or those of its dies.
    pub(super) zones: Vec<PathBuf>,
    pub(super) dram_zones: Vec<PathBuf>,
    pub(super) hsmp: Option<PathBuf>,
    /// The cpufreq folder of each of its CPUs.
    pub(super) policies: Vec<PathBuf>,
}

impl Tree {
    pub(super) fn find(sys: &Path, proc: &Path) -> Result<Self> {
        let stat = proc.join("stat");
        let cpus = Stat::read(&stat)?.cpus().collect();
        let mut tree = Self { sys: sys.into(), stat, cpus, packages: BTreeMap::new() };
        tree.find_zones();
        tree.find_hsmp();
        if tree.packages.is_empty() {
            return Err(tree.lacks("RAPL package zone and no HSMP sensor, so no power can be read"));
        }
        tree.find_policies();
        Ok(tree)
    }

    pub(super) fn lacks(&self, what: &'static str) -> SweepError {
        SweepError::Lacks { root: self.sys.clone(), what }
    }

    /// The zones of `intel-rapl-mmio` would count the same energy again.
    fn find_zones(&mut self) {
        for (number, zone) in numbered(&self.sys.join("class/powercap"), "intel-rapl:") {
            let name = name_of(&zone);
            let socket = name.strip_prefix("package-").and_then(|it| it.split('-').next());
            let Some(socket) = socket.and_then(|it| it.parse().ok()) else { continue };
            let package = self.packages.entry(socket).or_default();
            let children = numbered(&zone, &format!("intel-rapl:{number}:")).into_values();
            package.dram_zones.extend(children.filter(|child| name_of(child) == "dram"));
            package.zones.push(zone);
        }
    }

    /// The driver registers one device for each socket, in their order.
    fn find_hsmp(&mut self) {
        let devices = numbered(&self.sys.join("class/hwmon"), "hwmon").into_values();
        for (socket, device) in (0..).zip(devices.filter(|it| name_of(it) == "amd_hsmp_hwmon")) {
            self.packages.entry(socket).or_default().hsmp = Some(device);
        }
    }

    fn find_policies(&mut self) {
        for cpu in &self.cpus {
            let folder = self.sys.join(format!("devices/system/cpu/cpu{cpu}"));
            let socket = read_number(&folder.join("topology/physical_package_id")).unwrap_or(0);
            let policy = folder.join("cpufreq").canonicalize().ok();
            if let Some(package) = self.packages.get_mut(&(socket as u32)) {
                package.policies.extend(policy);
            }
        }
    }
}

impl Package {
    /// The files of its power limit in microwatts, which they share evenly. There may be none.
    pub(super) fn limit_files(&self) -> Vec<PathBuf> {
        let long_term = |zone: &PathBuf| {
            let file = |number, name| zone.join(format!("constraint_{number}_{name}"));
            let mut names = (0..).map_while(|it| read_text(&file(it, "name")).ok());
            Some(file(names.position(|name| name == "long_term")?, "power_limit_uw"))
        };
        match &self.hsmp {
            Some(device) => vec![device.join("power1_cap")],
            None => self.zones.iter().filter_map(long_term).collect(),
        }
    }

    /// RAPL keeps a limit that it does not enforce.
    pub(super) fn enforces_limit(&self) -> bool {
        let is_enabled = |zone: &PathBuf| read_number(&zone.join("enabled")).ok() != Some(0);
        self.hsmp.is_some() || self.zones.iter().all(is_enabled)
    }
}

/// The entries of `folder` whose name is `prefix` and a number.
fn numbered(folder: &Path, prefix: &str) -> BTreeMap<u32, PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let number =
        |entry: &fs::DirEntry| entry.file_name().to_str()?.strip_prefix(prefix)?.parse().ok();
    entries.filter_map(|entry| Some((number(&entry)?, entry.path()))).collect()
}

fn name_of(device: &Path) -> String {
    read_text(&device.join("name")).unwrap_or_default()
}

pub(super) fn read_text(path: &Path) -> Result<String> {
    Ok(fs::read_to_string(path).map_err(cannot("read", path))?.trim().to_owned())
}

pub(super) fn read_number(path: &Path) -> Result<u64> {
    let not_a_number = |_| cannot("read", path)(io::Error::other("it holds no whole number"));
    read_text(path)?.parse().map_err(not_a_number)
}
