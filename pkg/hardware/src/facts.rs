//! What labels say about a node's hardware.

use kwatt_formats::InputError;
use kwatt_model::{Cores, Labels};

use crate::range::Range;
use crate::vendor::Vendor;

pub(crate) const HOSTNAME: &str = "kubernetes.io/hostname";
pub(crate) const NVIDIA_PRODUCT: &str = "nvidia.com/gpu.product";

const CORES: &str = "joulie.io/hw.cpu-cores";
const SOCKETS: &str = "joulie.io/hw.cpu-sockets";
const GPU_COUNT: &str = "joulie.io/hw.gpu-count";
const CPU_MODEL: [&str; 2] =
    ["joulie.io/hw.cpu-model", "feature.node.kubernetes.io/cpu-model.name"];
const GPU_MODEL: [&str; 8] = [
    "joulie.io/hw.gpu-model",
    "joulie.io/gpu.product",
    NVIDIA_PRODUCT,
    "amd.com/gpu.product-name",
    "beta.amd.com/gpu.product-name",
    "amd.com/gpu.product",
    "gpu.intel.com/product",
    "amd.com/gpu.family",
];

const DEFAULT_CORES: Cores = Cores::whole(16);

/// What a node states about itself. A name that it does not state is empty.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Facts<'a> {
    pub(crate) cpu_model: &'a str,
    pub(crate) sockets: Option<u32>,
    pub(crate) cores: Option<f64>,
    pub(crate) gpu_model: &'a str,
    pub(crate) gpu_count: Option<u32>,
    pub(crate) vendor: Option<Vendor>,
}

impl<'a> Facts<'a> {
    /// The facts in the labels of the node `name`.
    pub(crate) fn read(name: &str, labels: &'a Labels) -> Result<Self, InputError> {
        let stated = |key: &'static str| {
            Some((key, labels.get(key)?.trim())).filter(|(_, value)| !value.is_empty())
        };
        // Other programs write these labels, so a malformed one counts as absent.
        let number = |key, range: Range, parse: fn(&str) -> Option<f64>| {
            let Some((_, text)) = stated(key) else { return Ok(None) };
            match parse(text).filter(|number| number.is_finite() && *number > 0.0) {
                Some(number) if !range.contains(number) => {
                    Err(InputError::field(format!("node {name}"), key, text, &range.to_string()))
                }
                number => Ok(number),
            }
        };
        let count = |key, range| {
            let whole = |text: &str| text.parse::<u64>().ok().map(|count| count as f64);
            number(key, range, whole).map(|count| count.map(|count| count as u32))
        };
        let (gpu_key, gpu_model) = GPU_MODEL.into_iter().find_map(stated).unwrap_or_default();
        Ok(Self {
            cpu_model: CPU_MODEL.into_iter().find_map(stated).unwrap_or_default().1,
            sockets: count(SOCKETS, Range::SOCKETS)?,
            cores: number(CORES, Range::CORES, |text| text.parse().ok())?,
            gpu_model: if gpu_key == NVIDIA_PRODUCT { board_name(gpu_model) } else { gpu_model },
            gpu_count: count(GPU_COUNT, Range::GPUS)?,
            vendor: Vendor::mentioned_in(gpu_key),
        })
    }

    pub(crate) fn cores(&self) -> Cores {
        self.cores.map_or(DEFAULT_CORES, |cores| Cores::from_millis((cores * 1e3).round() as u64))
    }

    /// The labels that state these facts.
    pub(crate) fn labels(&self) -> Labels {
        let gpus = self.gpu_count.unwrap_or(0);
        let stated = [
            (CORES, self.cores().as_f64().to_string()),
            (SOCKETS, self.sockets.map(|sockets| sockets.to_string()).unwrap_or_default()),
            (GPU_COUNT, gpus.to_string()),
            ("joulie.io/hw.kind", if gpus > 0 { "gpu" } else { "cpu-only" }.to_owned()),
            (CPU_MODEL[0], label_value(self.cpu_model)),
            (GPU_MODEL[0], label_value(self.gpu_model)),
            (GPU_MODEL[1], label_value(self.gpu_model)),
        ];
        let stated = stated.into_iter().filter(|(_, value)| !value.is_empty());
        let mut labels: Labels = stated.map(|(key, value)| (key.to_owned(), value)).collect();
        if let Some(vendor @ (Vendor::Nvidia | Vendor::Amd)) = self.vendor.filter(|_| gpus > 0) {
            labels.insert(pci_label(vendor.pci_id()), "true".to_owned());
        }
        labels
    }
}

/// `labels`, and those of the fake node `name` itself.
pub(crate) fn with_own_labels(mut labels: Labels, name: &str) -> Labels {
    let own = [
        ("type", "kwok"),
        ("joulie.io/managed", "true"),
        ("joulie.io/node-name", name),
        (HOSTNAME, name),
    ];
    labels.extend(own.map(|(key, value)| (key.to_owned(), value.to_owned())));
    labels
}

/// The label with which Node Feature Discovery announces a PCI device.
pub(crate) fn pci_label(device: &str) -> String {
    format!("feature.node.kubernetes.io/pci-{device}.present")
}

/// `text` in the characters that a label's value may have.
pub(crate) fn label_value(text: &str) -> String {
    let dashed = text.replace(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c), "-");
    dashed.trim_matches(['-', '.']).to_owned()
}

/// An NVIDIA product without the suffixes that tell how it is shared.
fn board_name(product: &str) -> &str {
    let product = product.strip_suffix("-SHARED").unwrap_or(product);
    product.split_once("-MIG-").map_or(product, |(board, _)| board)
}
