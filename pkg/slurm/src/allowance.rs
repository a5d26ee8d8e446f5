//! Limits on what a few bytes of input can stand for, such as the names in `n[1-100000]`.

use std::fmt;

/// What is left of one limit, over all the files of a dump.
#[derive(Debug)]
pub(crate) struct Allowance {
    left: usize,
    /// What it means to be past the limit.
    excess: &'static str,
}

/// An [`Allowance`] has run out.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Exceeded(&'static str);

impl Allowance {
    /// No real job has, asks for or excludes as many nodes as each adds to [`Self::FOR_JOBS`].
    pub(crate) const NODES_PER_JOB: usize = 10_000;
    pub(crate) const FOR_JOBS: Self = Self {
        left: 5_000_000,
        excess: "the jobs name more nodes than the limit of 5 million, plus 10,000 for each job",
    };
    pub(crate) const FOR_EVENTS: Self = Self {
        left: 5_000_000,
        excess: "the events together name more nodes than the limit of 5 million",
    };
    pub(crate) const FOR_RESERVATIONS: Self = Self {
        left: 10_000_000,
        excess: "the reservations together name more nodes than the limit of 10 million",
    };
    pub(crate) const FOR_PARTITIONS: Self = Self {
        left: 10_000_000,
        excess: "the partitions together name more nodes than the limit of 10 million",
    };
    /// In bytes. Each node has its own copy.
    pub(crate) const FOR_FEATURES: Self = Self {
        left: 128 << 20,
        excess: "the features and GPU types of all nodes are over the limit of 128 MiB",
    };

    pub(crate) fn grant(&mut self, amount: usize) {
        self.left = self.left.saturating_add(amount);
    }

    pub(crate) fn spend(&mut self, amount: usize) -> Result<(), Exceeded> {
        self.left = self.left.checked_sub(amount).ok_or(Exceeded(self.excess))?;
        Ok(())
    }
}

impl fmt::Display for Exceeded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}
