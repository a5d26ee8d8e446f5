//! From pools to nodes.

use std::collections::HashSet;

use kwatt_formats::{InputError, excerpt};
use kwatt_model::{Behaviour, Celsius, CpuClass, GpuClass, Taint};
use kwatt_physics::Host;

use super::check::{RACK, ZONE};
use super::{BaseLoad, ClusterSpec, Flaw, Pool};
use crate::cluster::{Cluster, Member, named};
use crate::profile::Profile;
use crate::yaml::Field;
use crate::{Resolver, facility};

/// The cluster that a ClusterSpec describes.
pub(crate) fn read(resolver: &Resolver, root: &Field<'_>) -> Result<Cluster, InputError> {
    let place = |Flaw { path, predicate }| {
        let problem = format!("{path} {predicate}").replace(char::is_control, " ");
        root.clone().locate(&path).report(problem)
    };
    let document: ClusterSpec = root.typed()?;
    document.check().map_err(place)?;
    let spec = &document.spec;

    let (mut members, mut taken) = (Vec::new(), HashSet::new());
    for (index, pool) in spec.pools.iter().enumerate() {
        let path = format!("spec.pools[{index}]");
        let place_in_pool = |flaw: Flaw| place(flaw.within(&path));
        let refuse = |known: &str| place_in_pool(Flaw::found("profile", &pool.profile, known));
        let profile = resolver.profile(&pool.profile, refuse)?;
        let template = template(&document, pool, profile).map_err(place_in_pool)?;
        let base_load = base_load([pool.base_load.as_ref(), spec.defaults.base_load.as_ref()]);
        for name in (0..pool.count).map(|index| pool.node_name(index)) {
            if !taken.insert(name.clone()) {
                return Err(place(Flaw::new(path, format!("repeats the node name {name:?}"))));
            }
            members.push(Member { host: named(&template, name), base_load });
        }
    }
    let room = &spec.facility;
    let facility =
        facility::amended(resolver.facility(), room.ambient_c, room.amplitude_c, room.period_h);
    Ok(Cluster { members, facility })
}

/// A node of the pool, without its name.
fn template(document: &ClusterSpec, pool: &Pool, profile: &Profile) -> Result<Host, Flaw> {
    let overridden = match (&profile.gpus, &pool.overrides.gpus) {
        (Some(gpus), Some(overrides)) => {
            Some(gpus.with(overrides).map_err(|flaw| flaw.within("overrides.gpus"))?)
        }
        (None, Some(_)) => return Err(Flaw::new("overrides.gpus", "needs a profile with GPUs")),
        (_, None) => None,
    };
    let gpus = overridden.as_ref().or(profile.gpus.as_ref());
    let mut host = profile.host_with(pool.overrides.nfd.unwrap_or(profile.nfd), gpus);

    let zone = pool.cooling_zone.as_deref().unwrap_or_default();
    if !zone.is_empty() {
        let declared = document.spec.facility.cooling_zones.iter().find(|known| known.name == zone);
        let refuse = || Flaw::found("coolingZone", zone, "one of spec.facility.coolingZones");
        host.inlet_offset = Celsius(declared.ok_or_else(refuse)?.offset_c);
    }

    let own = [
        (RACK, pool.rack.as_deref().unwrap_or_default()),
        (ZONE, zone),
        ("sim.joulie.io/cluster", &document.metadata.name),
        ("sim.joulie.io/pool", &pool.name),
    ];
    let own = own.into_iter().filter(|(_, value)| !value.is_empty());
    let labels = &mut host.node.labels;
    labels.extend(document.spec.defaults.labels.clone());
    labels.extend(pool.labels.clone());
    labels.extend(own.map(|(key, value)| (key.to_owned(), value.to_owned())));

    host.node.taints.clone_from(&profile.taints);
    for (index, taint) in pool.taints.iter().map(Taint::from).enumerate() {
        if host.node.taints.iter().any(|set| (&set.key, set.effect) == (&taint.key, taint.effect)) {
            let predicate = format!("repeats {} with the same effect", excerpt(&taint.key));
            return Err(Flaw::new(format_args!("taints[{index}]"), predicate));
        }
        host.node.taints.push(taint);
    }
    Ok(host)
}

/// Each field from the first of the `layers` that has it.
fn base_load(layers: [Option<&BaseLoad>; 2]) -> Option<Behaviour> {
    let layers = || layers.into_iter().flatten();
    let share = |field: fn(&BaseLoad) -> Option<f64>| layers().find_map(field).unwrap_or(0.0);
    let cpu_class = layers().find_map(|load| CpuClass::named(load.cpu_class.as_ref()?));
    let gpu_class = layers().find_map(|load| GpuClass::named(load.gpu_class.as_ref()?));
    layers().next().map(|_| Behaviour {
        cpu_class: cpu_class.unwrap_or_default(),
        gpu_class: gpu_class.unwrap_or_default(),
        cpu_utilization: share(|load| load.cpu_util),
        gpu_utilization: share(|load| load.gpu_util),
        memory_intensity: share(|load| load.memory_intensity),
        ..Behaviour::FULL_LOAD
    })
}
