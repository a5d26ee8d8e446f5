//! From pools to nodes.

use std::collections::{HashMap, HashSet};

use kwatt_formats::{InputError, excerpt};
use kwatt_model::{Behaviour, Celsius, CpuClass, GpuClass, Taint};
use kwatt_physics::Host;

use super::{BaseLoad, CLUSTER_LABEL, ClusterSpec, Flaw, POOL_LABEL, Pool, RACK_LABEL, ZONE_LABEL};
use crate::annotations::{GPUS, INLET_OFFSET};
use crate::cluster::{Cluster, Group, Member, Registration, named};
use crate::profile::Profile;
use crate::size::Size;
use crate::yaml::Field;
use crate::{Resolver, facility};

/// The cluster that a ClusterSpec describes.
pub(crate) fn read(
    resolver: &Resolver,
    root: &Field<'_>,
    most_nodes: u32,
) -> Result<Cluster, InputError> {
    let place = |Flaw { path, predicate }| {
        let problem = format!("{path} {predicate}").replace(char::is_control, " ");
        root.clone().locate(&path).report(problem)
    };
    let document: ClusterSpec = root.typed()?;
    document.check(most_nodes).map_err(place)?;
    let spec = &document.spec;
    let zones = spec.facility.cooling_zones.iter();
    let zones = zones.map(|zone| (zone.name.as_str(), Celsius(zone.offset_c))).collect();

    let mut size = Size::default();
    let (mut members, mut groups, mut taken) = (Vec::new(), Vec::new(), HashSet::new());
    for (index, pool) in spec.pools.iter().enumerate() {
        let path = format!("spec.pools[{index}]");
        let place_in_pool = |flaw: Flaw| place(flaw.within(&path));
        let refuse = |known: &str| place_in_pool(Flaw::found("profile", &pool.profile, known));
        let profile = resolver.any_profile(&pool.profile, refuse)?;
        let template = template(&document, &zones, pool, profile).map_err(place_in_pool)?;
        let registration = registration(&document, pool, profile, &template);
        (size.add(&named(&template, pool.node_name(pool.count - 1)), pool.count))
            .and_then(|()| size.add_labels(&registration.annotations, pool.count))
            .map_err(|excess| place(Flaw::new(&path, excess)))?;
        groups.push(Group { size: pool.count as usize, registration });
        let base_load = base_load([pool.base_load.as_ref(), spec.defaults.base_load.as_ref()]);
        let devices = Some(profile.devices(pool.overrides.gpus.as_ref()));
        for name in (0..pool.count).map(|index| pool.node_name(index)) {
            if !taken.insert(name.clone()) {
                return Err(place(Flaw::new(path, format!("repeats the node name {name:?}"))));
            }
            members.push(Member {
                host: named(&template, name),
                base_load,
                devices: devices.clone(),
            });
        }
    }
    let room = &spec.facility;
    let facility =
        facility::amended(resolver.facility(), room.ambient_c, room.amplitude_c, room.period_h);
    Ok(Cluster {
        name: Some(document.metadata.name),
        members,
        keeps_order: false,
        facility,
        groups,
    })
}

/// A node of the pool, without its name.
fn template(
    document: &ClusterSpec,
    zones: &HashMap<&str, Celsius>,
    pool: &Pool,
    profile: &Profile,
) -> Result<Host, Flaw> {
    let nfd = pool.overrides.nfd.unwrap_or(profile.nfd);
    let mut host = profile.overridden(nfd, "overrides.gpus", pool.overrides.gpus.as_ref())?;

    let zone = pool.cooling_zone.as_deref().unwrap_or_default();
    if !zone.is_empty() {
        let refuse = || Flaw::found("coolingZone", zone, "one of spec.facility.coolingZones");
        host.inlet_offset = *zones.get(zone).ok_or_else(refuse)?;
    }

    let own = [
        (RACK_LABEL, pool.rack.as_deref().unwrap_or_default()),
        (ZONE_LABEL, zone),
        (CLUSTER_LABEL, &document.metadata.name),
        (POOL_LABEL, &pool.name),
    ];
    let own = own.into_iter().filter(|(_, value)| !value.is_empty());
    let labels = &mut host.node.labels;
    labels.extend(document.spec.defaults.labels.clone());
    labels.extend(pool.labels.clone());
    labels.extend(own.map(|(key, value)| (key.to_owned(), value.to_owned())));

    host.node.taints.clone_from(&profile.taints);
    let mut set: HashSet<_> = profile.taints.iter().map(|it| (it.key.clone(), it.effect)).collect();
    for (index, taint) in pool.taints.iter().map(Taint::from).enumerate() {
        if !set.insert((taint.key.clone(), taint.effect)) {
            let predicate = format!("repeats {} with the same effect", excerpt(&taint.key));
            return Err(Flaw::new(format_args!("taints[{index}]"), predicate));
        }
        host.node.taints.push(taint);
    }
    Ok(host)
}

/// The rest of the Node object of `host`, which is the pool's template.
fn registration(
    document: &ClusterSpec,
    pool: &Pool,
    profile: &Profile,
    host: &Host,
) -> Registration {
    let defaults = &document.spec.defaults;
    let mut registration = profile.registration(&pool.profile);
    registration.is_kwok = defaults.kwok.unwrap_or(true);
    let annotations = &mut registration.annotations;
    annotations.extend(defaults.annotations.clone());
    annotations.extend(pool.annotations.clone());
    if host.inlet_offset != Celsius::ZERO {
        annotations.insert(INLET_OFFSET.to_owned(), host.inlet_offset.0.to_string());
    }
    let shown = profile.as_labelled(&pool.name, &host.node.labels);
    if !shown.is_ok_and(|shown| shown.node.gpu_offer == host.node.gpu_offer) {
        let overrides = pool.overrides.gpus.clone().unwrap_or_default();
        annotations.insert(GPUS.to_owned(), serde_json::json!(overrides).to_string());
    }
    registration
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
