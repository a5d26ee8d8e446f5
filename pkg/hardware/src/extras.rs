//! What an inventory says of a node that its labels do not: its memory, and its GPUs' vendor and
//! cap range. On a Node object these are annotations.

use kwatt_formats::InputError;
use kwatt_model::{Bytes, Labels, Watts};
use kwatt_physics::Hardware;

use crate::annotations::{GPU_MAX_CAP, GPU_MIN_CAP, GPU_VENDOR, MEMORY};
use crate::model::Model;
use crate::range::Range;
use crate::vendor::Vendor;
use crate::yaml::Field;

pub(crate) const INVENTORY_KEYS: [&str; 4] =
    ["memory_gib", "vendor", "gpu_min_cap_watts", "gpu_max_cap_watts"];
const ANNOTATIONS: [&str; 4] = [MEMORY, GPU_VENDOR, GPU_MIN_CAP, GPU_MAX_CAP];
const GIBIBYTES: Range = Range::new(0.0, 1e9);

pub(crate) struct Extras<'a> {
    memory_gib: Option<f64>,
    pub(crate) vendor: Option<Vendor>,
    min_cap: Cap<'a>,
    max_cap: Cap<'a>,
}

struct Cap<'a> {
    field: Field<'a>,
    watts: Option<Watts>,
}

impl<'a> Extras<'a> {
    pub(crate) fn of_entry(entry: &Field<'a>) -> Result<Self, InputError> {
        Self::read(INVENTORY_KEYS.map(|key| entry.key(key)))
    }

    pub(crate) fn of_node(annotations: &Field<'a>) -> Result<Self, InputError> {
        Self::read(ANNOTATIONS.map(|key| annotations.key(key)))
    }

    fn read([memory, vendor, min_cap, max_cap]: [Field<'a>; 4]) -> Result<Self, InputError> {
        let cap = |field: Field<'a>| {
            let watts = field.number(Range::WATTS.or_zero())?.filter(|watts| *watts > 0.0);
            Ok::<_, InputError>(Cap { field, watts: watts.map(Watts) })
        };
        let is_unstated = ["", "none"].contains(&vendor.text()?.to_ascii_lowercase().as_str());
        Ok(Self {
            memory_gib: memory.number(GIBIBYTES)?.filter(|gib| *gib > 0.0),
            vendor: if is_unstated { None } else { vendor.parse(Vendor::parse)? },
            min_cap: cap(min_cap)?,
            max_cap: cap(max_cap)?,
        })
    }

    /// The annotations that [`Extras::of_node`] reads as these.
    pub(crate) fn annotations(&self) -> Labels {
        let values = [
            self.memory_gib.map(|gib| gib.to_string()),
            self.vendor.map(|vendor| vendor.name().to_owned()),
            self.min_cap.watts.map(|watts| watts.0.to_string()),
            self.max_cap.watts.map(|watts| watts.0.to_string()),
        ];
        let pairs = ANNOTATIONS.into_iter().zip(values);
        pairs.filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
    }

    pub(crate) fn memory(&self) -> Bytes {
        let bytes = |gib| Bytes::new((gib * f64::from(1 << 30)) as u64);
        self.memory_gib.map_or(Bytes::UNLIMITED, bytes)
    }

    /// The `model`'s hardware, with this cap range.
    pub(crate) fn hardware(&self, model: &Model<'_>) -> Result<Hardware, InputError> {
        let mut hardware = model.hardware();
        let (gpu, defaulted) = (&mut hardware.gpu, &mut hardware.identity.defaulted);
        if let Some(min) = self.min_cap.watts {
            (gpu.cap.min, defaulted.gpu_min_cap) = (min, false);
        }
        if let Some(max) = self.max_cap.watts {
            (gpu.peak, gpu.cap.max, gpu.cap.initial, defaulted.gpu_peak) = (max, max, max, false);
        }
        match (gpu.cap.min, gpu.cap.max) {
            (low, high) if low <= high => Ok(model.cooled(hardware)),
            (_, high) if self.min_cap.watts.is_some() => {
                Err(self.min_cap.field.refuse(format_args!("at most the maximum, {high}")))
            }
            (low, _) => {
                let minimum = INVENTORY_KEYS[2];
                Err(self.max_cap.field.refuse(format_args!("at least {low}, or a lower {minimum}")))
            }
        }
    }
}
