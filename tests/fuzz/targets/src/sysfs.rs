//! Writes to an emulated node's files, and what a restart finds in them.

use std::sync::{Arc, LazyLock};

use kwatt_drivers::{Blueprint, Drivers};
use kwatt_engine::World;
use kwatt_model::{Span, Time};
use kwatt_physics::{Facility, Host, Onset};
use kwatt_tree::{Class, FileId, Files, Kind};

use crate::cluster::{RESOLVER, one_node};
use crate::is_accepted;

/// One for each driver.
const PROFILES: [&str; 8] = [
    "intel-xeon-2s-psys",
    "intel-xeon6-2s-tpmi",
    "amd-epyc-2s-hsmp",
    "amd-epyc-2s-energy-only",
    "nvidia-h100-sxm-4gpu",
    "amd-instinct-mi300x-8gpu",
    "amd-radeon-pro-w7900-4gpu",
    "intel-flex-170-4gpu",
];

struct Model {
    host: Host,
    blueprint: Arc<Blueprint>,
    /// The first file of each name that can change. Most of the others belong to further CPUs.
    files: Vec<FileId>,
}

static MODELS: LazyLock<[Model; 8]> = LazyLock::new(|| {
    PROFILES.map(|profile| {
        let member = one_node(&RESOLVER, profile).expect("it is built in").members.remove(0);
        let blueprint = Blueprint::new(&member.devices.expect("a profile has devices"));
        let entries = (0..).map(FileId).zip(&blueprint.layout().entries);
        let mut files: Vec<_> = entries
            .filter(|(_, it)| matches!(it.kind, Kind::File(file) if file.class != Class::Fixed))
            .map(|(id, entry)| (entry.path.rsplit('/').next(), id))
            .collect();
        files.sort_unstable();
        files.dedup_by_key(|(name, _)| *name);
        Model { files: files.into_iter().map(|(_, id)| id).collect(), host: member.host, blueprint }
    })
});

pub(crate) fn power_on(blueprint: Arc<Blueprint>) {
    let drivers = Drivers::new(blueprint, "node");
    let files = (0..drivers.layout().entries.len() as u32).map(FileId);
    read_all(&drivers, &Vec::from_iter(files));
}

fn read_all(drivers: &Drivers, files: &[FileId]) {
    files.iter().for_each(|file| _ = drivers.read(*file, &mut String::new()));
    drivers.components();
}

pub(crate) fn writes(input: &[u8]) -> bool {
    with_node(input, |drivers, file, text| drivers.write(file, text).is_ok())
}

/// As [`writes`], but a piece that opens with a brace is the saved state.
pub(crate) fn restart(input: &[u8]) -> bool {
    with_node(input, |drivers, file, text| match serde_json::from_slice(text) {
        Ok(saved) => is_accepted(drivers.restore(&saved)),
        Err(_) => drivers.resume(file, &String::from_utf8_lossy(text)).is_ok(),
    })
}

/// The first byte picks the node. Each piece between form feeds is a byte that picks a file, and
/// its text. The model then runs under whatever has been set.
fn with_node(input: &[u8], apply: fn(&mut Drivers, FileId, &[u8]) -> bool) -> bool {
    let Some((node, pieces)) = input.split_first() else { return false };
    let Model { host, blueprint, files } = &MODELS[usize::from(*node) % MODELS.len()];
    let mut drivers = Drivers::new(blueprint.clone(), "node");
    let mut is_taken = false;
    for (file, text) in pieces.split(|byte| *byte == b'\x0c').filter_map(<[_]>::split_first) {
        is_taken |= apply(&mut drivers, files[usize::from(*file) % files.len()], text);
    }
    if is_taken {
        let mut world = World::new(Time::ZERO, Facility::default());
        let id = world.add_node(host);
        world.set_controls(id, &drivers.controls(), Onset::Immediate).expect("the model obeys");
        for time in [Time::ZERO, Time::at(Span::from_secs(1))] {
            world.commit();
            world.advance_to(time, &mut Vec::new());
            drivers.observe(time, &world.sensors(id).expect("the node is there"));
        }
        assert!(world.cluster().power.total().0.is_finite());
        read_all(&drivers, files);
    }
    is_taken
}
