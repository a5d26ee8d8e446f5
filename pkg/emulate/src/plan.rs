//! Which nodes there will be, and whether that is within the limits.

use std::sync::Arc;

use kwatt_drivers::Blueprint;
use kwatt_formats::limits::{MOST_EMULATED_CPUS, MOST_EMULATED_NODES, MOST_PLAIN_ENTRIES};
use kwatt_hardware::{Cluster, Member};

use crate::StartError;

/// The members in the order of their names. Those with equal devices share a blueprint.
pub(crate) fn nodes(
    cluster: &Cluster,
    uses_fuse: bool,
) -> Result<Vec<(&Member, Arc<Blueprint>)>, StartError> {
    within("the cluster", cluster.members.len(), "nodes", MOST_EMULATED_NODES)?;
    let (mut blueprints, mut planned) = (Vec::<Arc<Blueprint>>::new(), Vec::new());
    for member in &cluster.members {
        let devices = member.devices.as_ref().ok_or(StartError::NoSpec)?;
        let known = blueprints.iter().position(|blueprint| blueprint.devices() == devices);
        if known.is_none() {
            let profile = format!("profile {}", devices.profile);
            within(&profile, devices.cpu.count() as usize, "CPUs", MOST_EMULATED_CPUS)?;
            blueprints.push(Blueprint::new(devices));
        }
        planned.push((member, Arc::clone(&blueprints[known.unwrap_or(blueprints.len() - 1)])));
    }
    if !uses_fuse {
        let entries = planned.iter().map(|(_, blueprint)| blueprint.layout().entries.len()).sum();
        within(
            "without --fuse, the cluster",
            entries,
            "files, folders and links",
            MOST_PLAIN_ENTRIES,
        )?;
    }
    planned.sort_unstable_by_key(|(member, _)| &member.host.node.name);
    Ok(planned)
}

fn within(whole: &str, count: usize, parts: &str, most: usize) -> Result<(), StartError> {
    if count <= most {
        return Ok(());
    }
    Err(StartError::TooLarge(format!("{whole} has {count} {parts}, expected at most {most}")))
}

#[cfg(test)]
mod tests {
    use kwatt_formats::Variables;
    use kwatt_hardware::Resolver;
    use serde_json::{Value, json};

    use super::*;

    const VM: &str = "vm-no-powercap";
    const EPYC: &str = "amd-epyc-2s-hsmp";

    /// Each pool is a profile and a count. The profile `vast` has 8,200 CPUs.
    fn cluster(pools: &[(&str, u32)]) -> Cluster {
        let folder = tempfile::tempdir().unwrap();
        let vast = "schemaVersion: 1\nname: vast\nextends: intel-xeon-2s-rapl\n\
                    cpu: {coresPerSocket: 2050, src: 'assumed:x'}";
        std::fs::write(folder.path().join("vast.yaml"), vast).unwrap();
        let variables = [("SIM_PROFILES_DIR", folder.path().to_str().unwrap())];
        let resolver = Resolver::from_variables(&Variables::from_iter(variables)).unwrap();
        let pool = |((profile, count), name): (&(&str, u32), char)| json!({"name": name, "profile": profile, "count": count});
        let pools: Value = pools.iter().zip('a'..).map(pool).collect();
        resolver.expand_resource("lab", &json!({"pools": pools}), u32::MAX).unwrap()
    }

    #[test]
    fn pools_of_one_profile_share_a_blueprint_wherever_they_stand() {
        let cluster = cluster(&[(VM, 1), (EPYC, 1), (VM, 1)]);
        let planned = nodes(&cluster, false).unwrap();
        assert!(Arc::ptr_eq(&planned[0].1, &planned[2].1));
        assert_eq!(planned[1].1.devices().profile, EPYC);
    }

    #[test]
    fn a_cluster_past_a_limit_is_refused() {
        for (pool, uses_fuse, words) in [
            ((VM, 10_001), true, "the cluster has 10001 nodes, expected at most 10000"),
            (("vast", 1), true, "profile vast has 8200 CPUs, expected at most 8192"),
            ((EPYC, 2_000), false, "without --fuse, the cluster has"),
        ] {
            let refusal = nodes(&cluster(&[pool]), uses_fuse).map(drop).unwrap_err().to_string();
            assert!(refusal.contains(words), "{refusal}");
        }
        assert!(nodes(&cluster(&[(EPYC, 2_000)]), true).is_ok());
    }
}
