//! A node at the start: new, or as an earlier process left it.

use std::collections::BTreeMap;
use std::sync::Arc;

use kwatt_drivers::{Blueprint, Drivers};
use kwatt_formats::InputError;
use kwatt_hardware::spec::{POOL_LABEL, RACK_LABEL, ZONE_LABEL};
use kwatt_model::{Celsius, Text, Time, Watts};
use kwatt_physics::Host;
use kwatt_tree::{Class, FileId, Files, Kind, Root, TreeError, Trees};

use super::{Node, Place, ledger_path};
use crate::StartError;
use crate::journal::Earlier;
use crate::ledger::{self, Marker, NodeLedger};

const MARKER: &str = "state/hwemu.json";
/// What never changes, and so is in a node's own folder with FUSE too.
const LASTING: [&str; 4] = ["bin/", "cpuinfo", "dev/", "lib"];

/// What all nodes are opened with.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Opening<'a> {
    pub(crate) root: &'a Root,
    pub(crate) trees: &'a Trees,
    pub(crate) uses_fuse: bool,
    pub(crate) earlier: &'a Earlier,
    /// When a new ledger begins.
    pub(crate) now: Time,
}

impl Node {
    pub(crate) fn open(
        host: &Host,
        blueprint: &Arc<Blueprint>,
        Opening { root, trees, uses_fuse, earlier, now }: Opening<'_>,
    ) -> Result<Self, StartError> {
        let name = Text::from(&host.node.name);
        let mut drivers = Drivers::new(blueprint.clone(), &name);
        let found =
            recall(&name, &mut drivers, root, earlier).map_err(|cause| StartError::Node {
                folder: root.path().join(&*name),
                node: name.clone(),
                cause: cause.into(),
            })?;
        let label = |key| host.node.labels.get(key).map(Text::from).unwrap_or_default();
        let [pool, rack, zone] = [POOL_LABEL, RACK_LABEL, ZONE_LABEL].map(label);
        let mut node = Self {
            name,
            place: Place { pool, rack, zone, inlet_offset: host.inlet_offset },
            drivers,
            tree: None,
            start_time: found.as_ref().map_or(now, |ledger| ledger.start_time),
            resumed: found.as_ref().map(|_| 0),
            observed: (Time::ZERO, None),
            power: Watts::ZERO,
            platform: Watts::ZERO,
            inlet: Celsius::ZERO,
            mismatch: None,
            pending_events: Vec::new(),
            last_events: Vec::new(),
            governors: BTreeMap::new(),
            failure: None,
            last_failure: Text::default(),
        };
        // Plain files may hold writes that came after the last tick, unless FUSE has had a turn since.
        let had_fuse = found.map(|ledger| ledger.uses_fuse);
        if !uses_fuse || had_fuse == Some(false) {
            let (tree, rendered) = trees.open(&node.name, &node.drivers)?;
            node.tree = (!uses_fuse).then_some(tree);
            node.resumed = node.resumed.map(|_| rendered.added as u32);
            if had_fuse != Some(true) {
                let has_totals = earlier.totals(&node.name, node.start_time).is_some();
                node.resume(rendered.kept, has_totals);
            }
        }
        if uses_fuse {
            node.write_lasting_entries(root)?;
        }
        // The journal knows a node by its ledger's start, so that is stored first.
        if had_fuse.is_none() || uses_fuse {
            ledger::write(root, &ledger_path(&node.name), &node.ledger())?;
        }
        Ok(node)
    }

    fn write_lasting_entries(&self, root: &Root) -> Result<(), TreeError> {
        let entries = (0..).map(FileId).zip(&self.drivers.layout().entries);
        for (id, entry) in
            entries.filter(|(_, it)| LASTING.iter().any(|top| it.path.starts_with(top)))
        {
            let (path, mut text) = (format!("{}/{}", self.name, entry.path), String::new());
            match &entry.kind {
                Kind::Link(target) => root.link(&path, target)?,
                Kind::File(file) if self.drivers.read(id, &mut text).is_ok() => {
                    root.replace(&path, text.as_bytes(), file.mode)?;
                }
                Kind::File(_) | Kind::Folder => {}
            }
        }
        Ok(())
    }

    /// Carries on from the text of its plain files. The journal is never behind their counters.
    fn resume(&mut self, kept: Vec<(FileId, String)>, has_totals: bool) {
        for (file, text) in kept {
            let is_counter = self.drivers.layout().class(file) == Some(Class::Counter);
            if !(is_counter && has_totals) && self.drivers.resume(file, &text).is_err() {
                self.note_reverted(file, &text);
            }
        }
    }
}

/// Checks the node's marker or makes it, and gives `drivers` what has been stored for them.
fn recall(
    name: &str,
    drivers: &mut Drivers,
    root: &Root,
    earlier: &Earlier,
) -> Result<Option<NodeLedger>, StartError> {
    let refuse = |path: &str, problem: &dyn ToString| {
        StartError::from(InputError::new(root.path().join(path).display(), problem.to_string()))
    };
    let (path, devices) = (format!("{name}/{MARKER}"), drivers.blueprint().devices());
    match ledger::read::<Marker>(root, &path)? {
        Some(Marker { node, .. }) if node != name => {
            return Err(refuse(&path, &format_args!("belongs to node {node:?}")));
        }
        Some(Marker { profile, .. }) if profile != devices.profile => {
            let problem = format_args!("is of profile {profile:?}, not {:?}", devices.profile);
            return Err(refuse(&path, &problem));
        }
        Some(Marker { profile, profile_digest, .. }) if profile_digest != devices.digest => {
            return Err(refuse(
                &path,
                &format_args!("is of another version of profile {profile:?}"),
            ));
        }
        Some(_) => {}
        None => {
            let (marker, mut text) = (drivers.blueprint().find(MARKER), String::new());
            marker
                .and_then(|it| drivers.read(it, &mut text).ok())
                .expect("every node has a marker");
            root.replace(&path, text.as_bytes(), 0o444)?;
        }
    }
    let path = ledger_path(name);
    let Some(ledger) = ledger::read::<NodeLedger>(root, &path)? else { return Ok(None) };
    if ledger.node != name {
        return Err(refuse(&path, &format_args!("belongs to node {:?}", ledger.node)));
    }
    let latest = earlier.totals(name, ledger.start_time);
    (drivers.restore(&ledger.drivers))
        .and_then(|()| latest.map_or(Ok(()), |totals| drivers.set_totals(totals)))
        .map_err(|misfit| refuse(&path, &misfit))?;
    Ok(Some(ledger))
}
