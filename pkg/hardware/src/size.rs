//! How much a cluster may hold. Each node has its own copy, so a short file could fill the memory.

use kwatt_formats::limits::{MOST_GPUS, MOST_LABEL_MIB};
use kwatt_model::Labels;
use kwatt_physics::Host;

/// What a label, an annotation or a taint takes beyond its text.
const ENTRY_BYTES: usize = 128;

/// Of the nodes so far.
#[derive(Default)]
pub(crate) struct Size {
    gpus: u64,
    label_bytes: u64,
}

/// A limit has been passed. The text follows the name of what has passed it.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Excess {
    #[error("takes the cluster past the limit of {MOST_GPUS} GPUs")]
    Gpus,
    #[error(
        "takes the cluster past the limit of {MOST_LABEL_MIB} MiB of labels, annotations and taints"
    )]
    Labels,
}

impl Size {
    /// Counts so many nodes like `host`.
    pub(crate) fn add(&mut self, host: &Host, count: u32) -> Result<(), Excess> {
        self.gpus += u64::from(host.hardware.gpu_count) * u64::from(count);
        if self.gpus > MOST_GPUS {
            return Err(Excess::Gpus);
        }
        self.add_labels(&host.node.labels, count)?;
        self.add_entries(host.node.taints.iter().map(|taint| (&taint.key, &taint.value)), count)
    }

    /// Counts labels or annotations that so many nodes have.
    pub(crate) fn add_labels(&mut self, labels: &Labels, count: u32) -> Result<(), Excess> {
        self.add_entries(labels.iter(), count)
    }

    fn add_entries<'a>(
        &mut self,
        entries: impl Iterator<Item = (&'a String, &'a String)>,
        count: u32,
    ) -> Result<(), Excess> {
        let each: usize = entries.map(|(key, value)| ENTRY_BYTES + key.len() + value.len()).sum();
        self.label_bytes += each as u64 * u64::from(count);
        if self.label_bytes > MOST_LABEL_MIB << 20 { Err(Excess::Labels) } else { Ok(()) }
    }
}
