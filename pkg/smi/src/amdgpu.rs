//! An AMD GPU's files, which `rocm-smi` and `amd-smi` share.

use std::fs::File;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use kwatt_gpufiles::file::{self, Status};
use kwatt_gpufiles::{Error, Node, Power, Result};

const LEVEL: &str = "power_dpm_force_performance_level";
const PROFILES: &str = "pp_power_profile_mode";
const OVERDRIVE: &str = "pp_od_clk_voltage";

/// How long a tool waits for the emulator to put a table back in a plain file.
const PATIENCE: Duration = Duration::from_millis(2500);

/// One GPU.
pub(crate) struct Card {
    /// The tools count AMD GPUs only, so this need not be its number in `/sys/class/drm`.
    pub(crate) index: usize,
    device: PathBuf,
    hwmon: PathBuf,
    state: PathBuf,
    status: Result<Status>,
    /// When the call began, which is where its patience counts from.
    found_at: Instant,
}

/// One of a GPU's two power caps.
#[derive(Clone, Copy)]
pub(crate) struct Cap<'a> {
    card: &'a Card,
    channel: u8,
}

/// A line of `pp_power_profile_mode`.
pub(crate) struct Profile {
    index: u32,
    /// Such as `POWER_SAVING`.
    pub(crate) name: String,
    pub(crate) is_active: bool,
}

pub(crate) fn cards(node: &Node) -> Vec<Card> {
    let found_at = Instant::now();
    let folders = |state: PathBuf| {
        let drm = node.sys.join("class/drm").join(state.file_name()?).canonicalize().ok()?;
        let device = drm.ancestors().nth(2)?.to_owned();
        let hwmon = file::numbered(&device.join("hwmon"), "hwmon").into_iter().next()?;
        Some((device, hwmon, state))
    };
    (file::numbered(&node.state.join("amdgpu"), "card").into_iter().filter_map(folders).enumerate())
        .map(|(index, (device, hwmon, state))| Card {
            index,
            status: Status::of(&state),
            device,
            hwmon,
            state,
            found_at,
        })
        .collect()
}

impl Card {
    /// Such as `0000:10:00.0`.
    pub(crate) fn address(&self) -> String {
        self.device.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// A file of its PCI device.
    pub(crate) fn attribute<T: FromStr>(&self, name: &str) -> Result<T> {
        self.status?;
        file::read(&self.device.join(name))
    }

    /// A file of its state folder.
    pub(crate) fn fact<T: FromStr>(&self, name: &str) -> Result<T> {
        file::read(&self.state.join(name))
    }

    /// Its node in the compute driver's topology, where the two CPU sockets come first.
    pub(crate) fn node_id(&self) -> u64 {
        self.index as u64 + 2
    }

    pub(crate) fn unique_id(&self) -> Result<u64> {
        let text: String = self.attribute("unique_id")?;
        u64::from_str_radix(text.trim_start_matches("0x"), 16).map_err(|_| Error::Unknown)
    }

    /// The compute driver's 16-bit id, which is a hash on real hardware too.
    pub(crate) fn kfd_id(&self) -> Result<u64> {
        Ok(self.unique_id()? & 0xffff)
    }

    /// Whether another die reports and caps the power of its board.
    pub(crate) fn is_secondary_die(&self) -> bool {
        self.cap().default() == Err(Error::Unsupported)
    }

    pub(crate) fn instant_power(&self) -> Result<Power> {
        self.power("power1_input")
    }

    pub(crate) fn average_power(&self) -> Result<Power> {
        self.power("power1_average")
    }

    /// From whichever sensor it has.
    pub(crate) fn socket_power(&self) -> Result<Power> {
        self.instant_power().or_else(|_| self.average_power())
    }

    /// Its sensor's name, such as `edge`, and degrees Celsius.
    pub(crate) fn temperature(&self) -> Result<(String, f64)> {
        Ok((self.sensor("temp1_label")?, self.sensor::<f64>("temp1_input")? / 1e3))
    }

    pub(crate) fn core_clock_mhz(&self) -> Result<u64> {
        Ok(self.sensor::<u64>("freq1_input")? / 1_000_000)
    }

    pub(crate) fn memory_clock_mhz(&self) -> Result<u64> {
        Ok(self.sensor::<u64>("freq2_input")? / 1_000_000)
    }

    /// The cap on sustained power, which every GPU has.
    pub(crate) fn cap(&self) -> Cap<'_> {
        Cap { card: self, channel: 1 }
    }

    pub(crate) fn fast_cap(&self) -> Cap<'_> {
        Cap { card: self, channel: 2 }
    }

    pub(crate) fn level(&self) -> Result<String> {
        self.attribute(LEVEL)
    }

    pub(crate) fn set_level(&self, level: &str) -> Result<()> {
        self.status?;
        if !self.fact::<String>("perf_levels")?.split_whitespace().any(|known| known == level) {
            return Err(Error::Unsupported);
        }
        file::write(&self.device.join(LEVEL), level)
    }

    pub(crate) fn profiles(&self) -> Result<Vec<Profile>> {
        Ok(self.table(PROFILES)?.lines().filter_map(Profile::parse).collect())
    }

    pub(crate) fn set_profile(&self, profile: &Profile) -> Result<()> {
        self.write_manually(PROFILES, &profile.index.to_string())
    }

    /// Gives the overdrive table a command, and commits it.
    pub(crate) fn overdrive(&self, command: &str) -> Result<()> {
        if self.fact::<u8>("od_writable")? == 0 {
            return Err(Error::Unsupported);
        }
        // An earlier command must not be overwritten before the driver has seen it.
        self.table(OVERDRIVE)?;
        self.write_manually(OVERDRIVE, &format!("{command}\nc"))
    }

    /// The rates of a clock such as `sclk`, from its lowest state to its highest.
    pub(crate) fn clock_range_mhz(&self, clock: &str) -> Result<RangeInclusive<u32>> {
        let table: String = self.attribute(&format!("pp_dpm_{clock}"))?;
        let rates =
            table.split_whitespace().filter_map(|word| word.strip_suffix("Mhz")?.parse().ok());
        Ok(rates.clone().min().ok_or(Error::Unknown)?..=rates.max().ok_or(Error::Unknown)?)
    }

    /// A file that takes commands and shows a table. A plain one holds the command until the next
    /// tick, which this awaits.
    fn table(&self, name: &str) -> Result<String> {
        loop {
            match self.attribute::<String>(name)? {
                text if text.contains(':') => return Ok(text),
                _ if self.found_at.elapsed() > PATIENCE => return Err(Error::Unknown),
                _ => thread::sleep(Duration::from_millis(5)),
            }
        }
    }

    /// Writes a file that needs the level `manual`.
    fn write_manually(&self, name: &str, command: &str) -> Result<()> {
        self.set_level("manual")?;
        let path = self.device.join(name);
        file::write(&path, command)?;
        // Plain files are applied in order of time, and the kernel may give both the same one.
        let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        Ok(())
    }

    fn sensor<T: FromStr>(&self, name: &str) -> Result<T> {
        self.status?;
        file::read(&self.hwmon.join(name))
    }

    fn power(&self, name: &str) -> Result<Power> {
        self.sensor(name).map(|microwatts| Power { microwatts })
    }
}

impl Cap<'_> {
    pub(crate) fn current(self) -> Result<Power> {
        self.card.power(&self.file(""))
    }

    pub(crate) fn default(self) -> Result<Power> {
        self.card.power(&self.file("_default"))
    }

    pub(crate) fn range(self) -> Result<RangeInclusive<Power>> {
        Ok(self.card.power(&self.file("_min"))?..=self.card.power(&self.file("_max"))?)
    }

    pub(crate) fn set(self, cap: Power) -> Result<()> {
        if self.card.status? == Status::Locked {
            return Err(Error::Denied);
        }
        file::write(&self.card.hwmon.join(self.file("")), &cap.microwatts.to_string())
    }

    fn file(self, suffix: &str) -> String {
        format!("power{}_cap{suffix}", self.channel)
    }
}

impl Profile {
    /// Reads ` 1 3D_FULL_SCREEN*:`, where a space may come before the star.
    fn parse(line: &str) -> Option<Self> {
        let mut words = line.split([' ', '\t', '*', ':']).filter(|word| !word.is_empty());
        let index = words.next()?.parse().ok()?;
        Some(Self { index, name: words.next()?.into(), is_active: line.contains('*') })
    }
}
