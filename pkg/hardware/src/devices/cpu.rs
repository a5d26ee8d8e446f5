//! What the processors are called, and how their CPUs are numbered.

use kwatt_formats::InputError;
use serde::Deserialize;

use super::{Cpufreq, megahertz};
use crate::yaml::{Content, Field};

/// The processors of one node.
#[derive(Debug, Clone, PartialEq)]
pub struct Cpu {
    /// Such as `GenuineIntel`.
    pub vendor_id: String,
    /// The name in `cpuinfo`.
    pub model_name: String,
    /// CPUID's family.
    pub family: u32,
    /// CPUID's model.
    pub model: u32,
    /// CPUID's stepping.
    pub stepping: u32,
    /// The packages.
    pub sockets: u32,
    /// The dies of each, which share its cores.
    pub dies: u32,
    /// The cores of each package.
    pub cores: u32,
    /// The CPUs of each core.
    pub threads: u32,
    /// Which CPU is where.
    pub numbering: Numbering,
    /// Whether it is a virtual machine's.
    pub is_virtual: bool,
    /// The clock in `cpuinfo`.
    pub mhz: f64,
    /// The flags in `cpuinfo`.
    pub flags: Vec<String>,
    /// A text that stands in for the whole of `cpuinfo`.
    pub cpuinfo: Option<String>,
}

/// The order in which the firmware lists the CPUs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Numbering {
    /// Every core of the first socket, then of the next; and all that again for each thread.
    #[default]
    Sequential,
    /// The sockets take turns.
    Interleaved,
    /// The threads of a core are neighbours.
    Adjacent,
}

/// Where a CPU is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place {
    /// Its package.
    pub socket: u32,
    /// Its die in that package.
    pub die: u32,
    /// Its core in that package.
    pub core: u32,
    /// How many CPUs of that package have a lower number.
    pub rank: u32,
}

impl Cpu {
    pub(super) fn read(
        cpu: &Field<'_>,
        cpufreq: Option<&Cpufreq>,
        highest_mhz: f64,
    ) -> Result<Self, InputError> {
        let number = |key, default| cpu.get(key).whole().map(|number| number.unwrap_or(default));
        let (cores, threads) = (number("coresPerSocket", 1)?, number("threadsPerCore", 1)?);
        let dies = number("diesPerPackage", 1)?;
        cpu.get("diesPerPackage").must(dies <= cores, "at most coresPerSocket")?;
        let lone = cpu.get("oneSocketPerVCPU");
        let is_lone = lone.switch()?.unwrap_or(false);
        lone.must(!is_lone || cores * threads == 1, "false, as a socket has several CPUs")?;

        let is_virtual = !["", "none"].contains(&cpu.get("hypervisor").text()?);
        let has_hwp = cpufreq.is_some_and(|cpufreq| cpufreq.has_hwp);
        let has_epp = has_hwp && cpufreq.is_some_and(|cpufreq| cpufreq.epp.is_some());
        let mut flags = cpu.get("flags").words()?;
        for (flag, is_set) in [("hwp", has_hwp), ("hwp_epp", has_epp), ("hypervisor", is_virtual)] {
            if is_set && !flags.iter().any(|listed| listed == flag) {
                flags.push(flag.to_owned());
            }
        }
        let base_mhz = cpufreq.map_or(highest_mhz, |cpufreq| megahertz(cpufreq.base_khz));
        Ok(Self {
            vendor_id: cpu.get("vendorID").string()?,
            model_name: cpu.get("modelName").string()?,
            family: number("family", 0)?,
            model: number("model", 0)?,
            stepping: number("stepping", 0)?,
            sockets: number("sockets", 1)?,
            dies,
            cores,
            threads,
            numbering: cpu.get("numbering").typed::<Option<_>>()?.unwrap_or_default(),
            is_virtual,
            mhz: cpu.get("cpuMHz").figure()?.unwrap_or(base_mhz),
            flags,
            cpuinfo: match cpu.get("cpuinfoVerbatim").content() {
                Content::Scalar(text, _) if !text.is_empty() => Some(text.clone()),
                _ => None,
            },
        })
    }

    /// The CPUs of one package.
    pub fn per_socket(&self) -> u32 {
        self.cores * self.threads
    }

    /// The CPUs of all packages.
    pub fn count(&self) -> u32 {
        self.sockets * self.per_socket()
    }

    /// Where the CPU with this number is.
    pub fn place(&self, cpu: u32) -> Place {
        let (sockets, cores) = (self.sockets, self.cores);
        let (socket, rank) = match self.numbering {
            Numbering::Sequential => {
                (cpu / cores % sockets, cpu / (sockets * cores) * cores + cpu % cores)
            }
            Numbering::Interleaved => (cpu % sockets, cpu / sockets),
            Numbering::Adjacent => (cpu / self.per_socket(), cpu % self.per_socket()),
        };
        let core = match self.numbering {
            Numbering::Adjacent => rank / self.threads,
            Numbering::Sequential | Numbering::Interleaved => rank % cores,
        };
        Place { socket, die: core * self.dies / cores, core, rank }
    }

    /// The maker, as people call it.
    pub fn vendor(&self) -> &str {
        match self.vendor_id.as_str() {
            "GenuineIntel" => "Intel",
            "AuthenticAMD" => "AMD",
            other => other,
        }
    }
}
