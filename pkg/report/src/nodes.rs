//! `nodes.csv`: each node's energy, and its time in each state.

use kwatt_engine::{Ledger, NodeSnapshot};
use kwatt_model::NodeId;

use crate::row::Row;

pub(crate) const HEADER: &str = "node_id,node,class,energy_j,cpu_j,gpu_j,platform_j,jobs_j,idle_j,\
    switching_j,computing_s,idle_s";

pub(crate) fn write_row(out: &mut Vec<u8>, id: NodeId, name: &str, node: &NodeSnapshot) {
    let Ledger { parts, jobs, idle, switching, .. } = node.energy;
    let mut row = Row::new(out);
    row.integer(id.0.into()).text(name).text(&node.hardware.identity.class);
    for energy in [parts.total(), parts.cpu, parts.gpu, parts.platform, jobs, idle, switching] {
        row.number(energy.0);
    }
    row.seconds(node.time_computing).seconds(node.time_idle).end();
}
