//! Alibaba's openb GPU trace: its list of nodes, and what its nodes and pods have in common.

use kwatt_model::{Bytes, Cores, Resources, Text};

use crate::InputError;
use crate::table::{Column, Header, Table};
use crate::text::{Lines, Source, is_same_name};
use crate::trace::count;

/// The label that tells a node's GPU model, in the words of the trace.
pub const GPU_MODEL: &str = "alibabacloud.com/gpu-card-model";

const CORES: &[&str] = &["cpu_milli"];
const MEMORY: &[&str] = &["memory_mib"];

/// A row of the list of nodes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Node {
    /// Its name.
    pub name: String,
    /// What it offers, with whole GPUs.
    pub resources: Resources,
    /// The model of its GPUs, or empty.
    pub model: Text,
}

/// The nodes in `source`, if it is a list of them.
pub fn nodes(source: &Source) -> Result<Option<Vec<Node>>, InputError> {
    let is_header = |header: &Header| header.has(CORES) && header.has(&["sn", "gpu"]);
    let Some(mut table) = Table::find(Lines::open(source)?, is_header)? else { return Ok(None) };
    let (name, model) = (table.required_column(&["sn"])?, table.required_column(&["model"])?);
    let columns = ResourceColumns::of(&table, "gpu")?;
    let mut nodes = Vec::new();
    while table.advance()? {
        if ["total", "totals", "sum"].iter().any(|sum| is_same_name(&table.text(name), sum)) {
            return Err(table.bad_cell(name, "a node: this looks like a row of totals"));
        }
        let resources = columns.read(&table)?;
        nodes.push(Node {
            name: table.text(name).into(),
            resources,
            model: table.text(model).into(),
        });
    }
    Ok(Some(nodes))
}

/// Whether this is the header of a list of pods.
pub(crate) fn is_pod_header(header: &Header) -> bool {
    header.has(CORES) && header.has(&["num_gpu", "gpu_milli"])
}

/// The columns of cores, memory and GPUs, which both lists have.
#[derive(Clone, Copy)]
pub(crate) struct ResourceColumns {
    cores: Column,
    memory: Column,
    gpus: Column,
}

impl ResourceColumns {
    pub(crate) fn of(table: &Table, gpus: &str) -> Result<Self, InputError> {
        Ok(Self {
            cores: table.required_column(CORES)?,
            memory: table.required_column(MEMORY)?,
            gpus: table.required_column(&[gpus])?,
        })
    }

    /// Those of the present row, with whole GPUs.
    pub(crate) fn read(self, table: &Table) -> Result<Resources, InputError> {
        Ok(Resources {
            cores: Cores::from_millis(count(table, self.cores)?.into()),
            memory: Bytes::new(u64::from(count(table, self.memory)?) << 20),
            gpus: count(table, self.gpus)?,
        })
    }
}
