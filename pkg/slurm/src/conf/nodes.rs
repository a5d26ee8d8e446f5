//! `NodeName` lines.

use alphanumeric_sort::compare_str;
use kwatt_formats::{InputError, excerpt};
use kwatt_model::slurm::NodeTraits;
use kwatt_model::{BadValue, Bytes, Cores, Resources, Text};

use super::settings::{Setting, Settings};
use super::{Ignored, with_defaults};
use crate::allowance::Allowance;
use crate::host_list::{self, MOST_HOSTS};
use crate::{Host, value};

const MOST_CPUS: u32 = 65_535;

/// The nodes of these lines, in Slurm's order: by name, with `node2` before `node10`.
pub(super) fn read(
    lines: &[Vec<Setting>],
    ignored: &mut Ignored,
) -> Result<(Vec<Host>, Vec<NodeTraits>), InputError> {
    let (mut nodes, mut allowance) = (Vec::new(), Allowance::FOR_FEATURES);
    for (names, mut settings) in with_defaults(lines, "NodeName") {
        let count = names.parse(host_list::count)?;
        if nodes.len() + count > MOST_HOSTS {
            return Err(names.error(format!("there are more nodes than the limit of {MOST_HOSTS}")));
        }
        let (host, traits) = (host(names, &mut settings)?, traits(&mut settings)?);
        let features = traits.features.iter().map(|feature| size_of::<Text>() + feature.len());
        let bytes = features.sum::<usize>() + host.gpu_type.len();
        allowance.spend(count * bytes).map_err(|exceeded| names.error(exceeded))?;
        let add = |name: &str| {
            nodes.push((Host { name: name.into(), ..host.clone() }, traits.clone(), names));
        };
        names.parse(|list| host_list::expand(list, add))?;
        ignored.add_unused("NodeName", &settings);
    }
    nodes.sort_by(|one, other| compare_str(&one.0.name, &other.0.name));
    if let Some([_, (host, _, names)]) = nodes.array_windows().find(|[a, b]| a.0.name == b.0.name) {
        return Err(names.error(format_args!("the node {} is named twice", excerpt(&host.name))));
    }
    Ok(nodes.into_iter().map(|(host, traits, _)| (host, traits)).unzip())
}

fn host(names: &Setting, settings: &mut Settings) -> Result<Host, InputError> {
    let mut number = |keys: &[&str]| settings.find(keys).map(|s| s.parse(parts)).transpose();
    let cpus = number(&["CPUs", "Procs"])?;
    let on_boards = number(&["Boards"])?.unwrap_or(1) * number(&["SocketsPerBoard"])?.unwrap_or(1);
    let threads = (number(&["Sockets"])?.unwrap_or(on_boards))
        .saturating_mul(number(&["CoresPerSocket"])?.unwrap_or(1))
        .saturating_mul(number(&["ThreadsPerCore"])?.unwrap_or(1));
    let cpus = cpus.unwrap_or(threads);
    if cpus > MOST_CPUS {
        return Err(names.error(format_args!("a node has over {MOST_CPUS} CPUs")));
    }
    let memory = settings.get("RealMemory", value::memory)?.unwrap_or(Bytes::UNLIMITED);
    let gres = settings.find(&["Gres"]).map(|gres| gres.parse(value::gpus)).transpose()?;
    let (gpus, gpu_type) = gres.unwrap_or_default();
    let resources = Resources { cores: Cores::whole(cpus), memory, gpus };
    Ok(Host { name: String::new(), resources, gpu_type: gpu_type.into() })
}

fn parts(text: &str) -> Result<u32, BadValue> {
    let count = value::whole(text).filter(|count| (1..=MOST_CPUS).contains(count));
    count.ok_or(BadValue { expected: "a whole number from 1 to 65535" })
}

fn traits(settings: &mut Settings) -> Result<NodeTraits, InputError> {
    let weight = settings.get("Weight", value::count)?.unwrap_or(1);
    let features = settings.find(&["Feature", "Features"]).into_iter().flat_map(Setting::items);
    Ok(NodeTraits { weight, features: features.map(|feature| feature.key.into()).collect() })
}
