//! The scaling of what lies between a package's cores.

use kwatt_formats::InputError;

use crate::yaml::Field;

/// Intel's uncore frequency driver.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Uncore {
    /// The clusters of each die, if they are scaled one by one.
    pub clusters: Option<u32>,
    /// The lowest clock.
    pub min_khz: u32,
    /// The highest clock.
    pub max_khz: u32,
    /// Whether clusters have the files of Efficiency Latency Control.
    pub has_elc: bool,
}

impl Uncore {
    const MOST_CLUSTERS: u32 = 16;

    pub(super) fn read(uncore: &Field<'_>) -> Result<Self, InputError> {
        let (min, clusters) = (uncore.get("initialMinKHz"), uncore.get("clustersPerDie"));
        let (min_khz, max_khz) =
            (min.required_whole()?, uncore.get("initialMaxKHz").required_whole()?);
        min.must(min_khz <= max_khz, "at most initialMaxKHz")?;
        let count = clusters.whole()?.unwrap_or(1).max(1);
        clusters
            .must(count <= Self::MOST_CLUSTERS, format_args!("at most {}", Self::MOST_CLUSTERS))?;
        Ok(Self {
            clusters: (uncore.get("layout").text()? == "per-cluster").then_some(count),
            min_khz,
            max_khz,
            has_elc: uncore.get("elc").flag()?.unwrap_or(false),
        })
    }
}
