//! How a profile's GPUs are offered to pods, and the labels that show it.

use kwatt_formats::InputError;
use kwatt_model::{GpuOffer, GpuSharing, Labels};

use crate::facts::{NVIDIA_PRODUCT, label_value};
use crate::range::Range;
use crate::spec::{Exposure, Flaw, GpuOverrides, number};
use crate::vendor::Vendor;
use crate::yaml::Field;

/// The release of NVIDIA's driver that the labels name.
pub(crate) const NVIDIA_DRIVER: [&str; 3] = ["590", "48", "01"];
const SHARED: &str = "-SHARED";

/// The GPUs of one node.
#[derive(Debug, Clone)]
pub(super) struct Gpus {
    pub(super) vendor: Vendor,
    pub(super) count: u32,
    pub(super) product: String,
    whole_resource: String,
    mig_capable: bool,
    exposure: Exposure,
    mig_profile: String,
    slices: u32,
    replicas: u32,
    /// The labels of NVIDIA's GPU Feature Discovery that no exposure changes, if it runs.
    board_labels: Option<Vec<(&'static str, String)>>,
}

impl Gpus {
    pub(super) fn read(gpus: &Field<'_>) -> Result<Option<Self>, InputError> {
        if !gpus.is_present() {
            return Ok(None);
        }
        let vendor = gpus.get("vendor");
        let vendor = Vendor::parse(vendor.text()?).map_err(|bad| vendor.refuse(bad.expected))?;
        let mig_capable = gpus.get("migCapable").switch()?.unwrap_or(false);
        let has_discovery = gpus.get("labeller").text()? == "gfd";
        let whole = Self {
            vendor,
            count: gpus.get("count").required_number(Range::GPUS)? as u32,
            product: gpus.get("product").required_text("the product's name")?.to_owned(),
            whole_resource: match (vendor, gpus.get("intel.driver").text()?) {
                (Vendor::Intel, driver @ "xe") => format!("gpu.intel.com/{driver}"),
                _ => vendor.resource().to_owned(),
            },
            mig_capable,
            exposure: Exposure::Whole,
            mig_profile: String::new(),
            slices: 0,
            replicas: 0,
            board_labels: has_discovery.then(|| board_labels(gpus, mig_capable)).transpose()?,
        };
        let own = GpuOverrides {
            persistence_mode: gpus.get("persistenceMode").typed()?,
            exposure: gpus.get("exposure").typed()?,
            mig_profile: gpus.get("migProfile").typed()?,
            mig_devices_per_gpu: gpus.get("migDevicesPerGPU").count(Range::SLICES)?,
            timeslice_replicas: gpus.get("timesliceReplicas").count(Range::REPLICAS)?,
        };
        whole.with(&own).map(Some).map_err(|flaw| gpus.get(&flaw.path).error(flaw.predicate))
    }

    /// These GPUs, offered as `overrides` say. A flaw's path is one of their keys.
    pub(super) fn with(&self, overrides: &GpuOverrides) -> Result<Self, Flaw> {
        number("migDevicesPerGPU", overrides.mig_devices_per_gpu, Range::SLICES)?;
        number("timesliceReplicas", overrides.timeslice_replicas, Range::REPLICAS)?;
        let gpus = Self {
            exposure: overrides.exposure.unwrap_or(self.exposure),
            mig_profile: overrides.mig_profile.as_ref().unwrap_or(&self.mig_profile).clone(),
            slices: overrides.mig_devices_per_gpu.unwrap_or(self.slices),
            replicas: overrides.timeslice_replicas.unwrap_or(self.replicas),
            ..self.clone()
        };
        let is_nvidia = self.vendor == Vendor::Nvidia;
        if overrides.persistence_mode.is_some() && !is_nvidia {
            return Err(Flaw::new("persistenceMode", "applies only to NVIDIA GPUs"));
        }
        match gpus.sharing() {
            GpuSharing::Whole | GpuSharing::Fractional => {}
            _ if !is_nvidia => return Err(Flaw::new("exposure", "shares only NVIDIA GPUs")),
            GpuSharing::Sliced(_) if !self.mig_capable => {
                return Err(Flaw::new(
                    "exposure",
                    format!("needs MIG, which {} lacks", self.product),
                ));
            }
            GpuSharing::Sliced(_) if !is_mig_profile(&gpus.mig_profile) => {
                return Err(Flaw::found("migProfile", &gpus.mig_profile, "a name such as 1g.12gb"));
            }
            GpuSharing::Sliced(0) => {
                return Err(Flaw::found("migDevicesPerGPU", "", Range::SLICES));
            }
            GpuSharing::TimeShared(0) => {
                return Err(Flaw::found("timesliceReplicas", "", Range::REPLICAS));
            }
            GpuSharing::Sliced(_) | GpuSharing::TimeShared(_) => {}
        }
        Ok(gpus)
    }

    /// These GPUs, offered as the `labels` of GPU Feature Discovery show, if there are any.
    pub(super) fn as_labelled(&self, source: &str, labels: &Labels) -> Result<Self, InputError> {
        let label = |key: &str| labels.get(&format!("nvidia.com/{key}")).map_or("", String::as_str);
        let units = |key: &str, devices: u32, range: Range| {
            let each = label(key).parse::<f64>().ok().map(|all| all / f64::from(devices));
            each.filter(|each| range.contains(*each)).map(|each| each as u32).ok_or_else(|| {
                let expected = format!("{range} for each GPU");
                InputError::field(source, &format!("nvidia.com/{key}"), label(key), &expected)
            })
        };
        let mut gpus = self.clone();
        if self.vendor != Vendor::Nvidia || label("gpu.product").is_empty() {
            return Ok(gpus);
        }
        let mixed = labels
            .keys()
            .find_map(|key| key.strip_prefix("nvidia.com/mig-")?.strip_suffix(".count"));
        if let Some(profile) = mixed {
            (gpus.exposure, gpus.mig_profile) = (Exposure::MigMixed, profile.to_owned());
            gpus.slices = units(&format!("mig-{profile}.count"), self.count, Range::SLICES)?;
        } else if let Some((_, profile)) = label("gpu.product").split_once("-MIG-") {
            (gpus.exposure, gpus.mig_profile) = (Exposure::MigSingle, profile.to_owned());
            gpus.slices = units("gpu.count", self.count, Range::SLICES)?;
        } else if label("gpu.sharing-strategy") == "time-slicing" {
            gpus.replicas = units("gpu.replicas", 1, Range::REPLICAS)?;
            gpus.exposure = match label("gpu.product").ends_with(SHARED) {
                true => Exposure::TimesliceNorename,
                false => Exposure::TimesliceRename,
            };
        } else if label("gpu.replicas").is_empty() && !label("gpu.sharing-strategy").is_empty() {
            gpus.exposure = Exposure::Dra;
        } else {
            gpus.exposure = Exposure::Whole;
        }
        Ok(gpus)
    }

    /// What is offered, and how many units of it.
    pub(super) fn offer(&self) -> (GpuOffer, u32) {
        let resource = match self.exposure {
            Exposure::Dra => return (GpuOffer::default(), 0),
            Exposure::MigMixed => format!("nvidia.com/mig-{}", self.slice_name()),
            Exposure::TimesliceRename => format!("{}.shared", self.whole_resource),
            _ => self.whole_resource.clone(),
        };
        let sharing = self.sharing();
        (GpuOffer { resource: resource.into(), sharing }, self.count * sharing.units_per_device())
    }

    /// The labels of GPU Feature Discovery.
    pub(super) fn discovery_labels(&self) -> Labels {
        let Some(board_labels) = &self.board_labels else { return Labels::new() };
        let (mut product, mut count) = (label_value(&self.product), self.count);
        let (mut mig, mut sharing, mut replicas) = ("none", "none", Some(1));
        let mut labels = Labels::new();
        let mut set = |key: &str, value: &dyn ToString| {
            labels.insert(format!("nvidia.com/{key}"), value.to_string());
        };
        match self.exposure {
            Exposure::Whole => {}
            Exposure::MigSingle => {
                product = format!("{product}-MIG-{}", self.slice_name());
                (mig, count) = ("single", self.count * self.slices);
            }
            Exposure::MigMixed => {
                set(&format!("mig-{}.count", self.slice_name()), &(self.count * self.slices));
                mig = "mixed";
            }
            Exposure::TimesliceRename | Exposure::TimesliceNorename => {
                (sharing, replicas) = ("time-slicing", Some(self.replicas));
            }
            Exposure::Dra => replicas = None,
        }
        if self.exposure == Exposure::TimesliceNorename {
            product += SHARED;
        }
        set("gpu.count", &count);
        set("mig.strategy", &mig);
        set("gpu.sharing-strategy", &sharing);
        if let Some(replicas) = replicas {
            set("gpu.replicas", &replicas);
        }
        for (key, value) in board_labels {
            set(key, value);
        }
        labels.insert(NVIDIA_PRODUCT.to_owned(), product);
        labels
    }

    /// The MIG profile in the characters that a label and a resource's name may have.
    fn slice_name(&self) -> String {
        self.mig_profile.replace('+', ".")
    }

    fn sharing(&self) -> GpuSharing {
        match self.exposure {
            Exposure::Whole | Exposure::Dra => GpuSharing::Whole,
            Exposure::MigSingle | Exposure::MigMixed => GpuSharing::Sliced(self.slices),
            Exposure::TimesliceRename | Exposure::TimesliceNorename => {
                GpuSharing::TimeShared(self.replicas)
            }
        }
    }
}

fn board_labels(
    gpus: &Field<'_>,
    mig_capable: bool,
) -> Result<Vec<(&'static str, String)>, InputError> {
    let capability = gpus.get("computeCapability").text()?;
    let (major, minor) = capability.split_once('.').unwrap_or((capability, ""));
    let labels = [
        ("gpu.present", "true"),
        ("gpu.mode", "compute"),
        ("gpu.family", gpus.get("architecture").text()?),
        ("gpu.memory", gpus.get("memoryMiB").text()?),
        ("gpu.compute.major", major),
        ("gpu.compute.minor", minor),
        ("mig.capable", &mig_capable.to_string()),
        ("cuda.driver-version.full", &NVIDIA_DRIVER.join(".")),
        ("cuda.driver-version.major", NVIDIA_DRIVER[0]),
        ("cuda.driver-version.minor", NVIDIA_DRIVER[1]),
        ("cuda.driver-version.revision", NVIDIA_DRIVER[2]),
        ("cuda.driver.major", NVIDIA_DRIVER[0]),
        ("cuda.driver.minor", NVIDIA_DRIVER[1]),
        ("cuda.driver.rev", NVIDIA_DRIVER[2]),
    ];
    let known = labels.into_iter().filter(|(_, value)| !value.is_empty());
    Ok(known.map(|(key, value)| (key, value.to_owned())).collect())
}

/// Whether `name` reads `<n>g.<n>gb`, with or without `+me`.
fn is_mig_profile(name: &str) -> bool {
    let sizes = name.strip_suffix("+me").unwrap_or(name).strip_suffix("gb");
    let sizes = sizes.and_then(|sizes| sizes.split_once("g."));
    sizes
        .is_some_and(|(compute, memory)| [compute, memory].iter().all(|n| n.parse::<u16>().is_ok()))
}
