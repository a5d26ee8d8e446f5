//! Who makes a GPU.

use kwatt_model::BadValue;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Vendor {
    #[default]
    Nvidia,
    Amd,
    Intel,
}

impl Vendor {
    const ALL: [Self; 3] = [Self::Nvidia, Self::Amd, Self::Intel];

    pub(crate) fn parse(name: &str) -> Result<Self, BadValue> {
        let named = Self::ALL.into_iter().find(|vendor| name.eq_ignore_ascii_case(vendor.name()));
        named.ok_or(BadValue { expected: "nvidia, amd or intel" })
    }

    /// The vendor whose name occurs in a product name or a label key.
    pub(crate) fn mentioned_in(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        Self::ALL.into_iter().find(|vendor| text.contains(vendor.name()))
    }

    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Nvidia => "nvidia",
            Self::Amd => "amd",
            Self::Intel => "intel",
        }
    }

    /// The Kubernetes resource of a whole GPU.
    pub(crate) const fn resource(self) -> &'static str {
        match self {
            Self::Nvidia => "nvidia.com/gpu",
            Self::Amd => "amd.com/gpu",
            Self::Intel => "gpu.intel.com/i915",
        }
    }

    pub(crate) const fn pci_id(self) -> &'static str {
        match self {
            Self::Nvidia => "10de",
            Self::Amd => "1002",
            Self::Intel => "8086",
        }
    }
}
