//! How large an input may be.
//!
//! Each limit is far above real use, and low enough that a file which passes it is refused within
//! seconds and in less than 2 GB. `docs/reference/limits.md` lists them for users.

pub(crate) const MIB: usize = 1 << 20;

/// The nodes of a cluster, however it is described. A run on a cluster that is at this limit and
/// at the next two still fits in 2 GB.
pub const MOST_NODES: u32 = 250_000;
/// Of all nodes together.
pub const MOST_GPUS: u64 = 1_000_000;
/// The labels, annotations and taints of all nodes together.
pub const MOST_LABEL_MIB: u64 = 384;
/// The bytes of a node's name, as in Kubernetes.
pub const LONGEST_NODE_NAME: usize = 253;

/// The nodes of emulate mode.
pub const MOST_EMULATED_NODES: usize = 10_000;
/// Of one such node, as in Linux.
pub const MOST_EMULATED_CPUS: usize = 8_192;
/// The files, folders and links of all plain trees. Each takes 150 bytes, and a block of the disk.
pub const MOST_PLAIN_ENTRIES: usize = 10_000_000;

/// Also a row of a table, and one job or profile of a Batsim workload.
pub(crate) const LONGEST_LINE: usize = 16 * MIB;
/// The bytes of a header, or of a row above it.
pub const LONGEST_HEADER: usize = 1 << 16;
/// Above a header.
pub const MOST_TITLE_ROWS: usize = 100;

/// Settings and cluster files.
pub(crate) const LARGEST_DOCUMENT: usize = 64 * MIB;
/// Data that cannot be read in pieces: a Batsim workload, Parquet, a pickle.
pub(crate) const LARGEST_DATA_SET: usize = 512 * MIB;
/// Writers aim at 1 MiB.
pub(crate) const LARGEST_PARQUET_PAGE: usize = 64 * MIB;
pub(crate) const MOST_KEPT_OF_PIPE: usize = 1_024 * MIB;

/// Real traces inflate less than fiftyfold. Up to [`FREELY_INFLATED`] bytes, any ratio passes.
pub(crate) const HIGHEST_INFLATION: u64 = 200;
pub(crate) const FREELY_INFLATED: u64 = 128 * MIB as u64;

pub(crate) const DEEPEST_YAML: usize = 32;
pub(crate) const MOST_YAML_VALUES: usize = 1_000_000;
/// Aliases of aliases would otherwise let a few lines fill the memory.
pub(crate) const MOST_ALIASED_VALUES: usize = 250_000;

/// Of what is held whole: a series, the jobs or the profiles of a Batsim workload.
pub(crate) const MOST_ROWS: usize = 5_000_000;
/// A row takes a table of predictions little memory, and a site has many years of jobs.
pub(crate) const MOST_PREDICTIONS: u64 = 10_000_000;
/// External events, each counted once for every node that it names.
pub(crate) const MOST_NODE_EVENTS: u64 = 5_000_000;
pub(crate) const DEEPEST_PROFILE: usize = 64;
/// In all the programs of a Batsim workload together.
pub(crate) const MOST_STAGES: usize = 4_000_000;
