//! Which node a tool or the library belongs to.

use std::ffi::OsString;
use std::iter;
use std::path::{self, Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Where a node's files are, and what the caller may do to them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Node {
    /// Its sysfs.
    pub sys: PathBuf,
    /// What its drivers know beyond sysfs.
    pub state: PathBuf,
    /// Whether the caller counts as root.
    pub is_privileged: bool,
}

impl Node {
    /// The node that the `HWEMU_*` variables name. Without them, the one whose `bin/` or `lib/`
    /// holds `reached_as`, or else the mounts of an agent's container.
    pub fn find(reached_as: Option<&Path>, variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let home = reached_as.and_then(home_of).map(live_view);
        let folder = |name, in_home, in_container: &str| {
            (variable(name).filter(|path| !path.is_empty()).map(PathBuf::from))
                .or_else(|| Some(home.as_ref()?.join(in_home)).filter(|path| path.is_dir()))
                .unwrap_or_else(|| in_container.into())
        };
        let is_on =
            |value: OsString| ["1", "true", "yes"].iter().any(|on| value.eq_ignore_ascii_case(on));
        Self {
            sys: folder("HWEMU_SYS_ROOT", "sys", "/host-sys"),
            state: folder("HWEMU_STATE_ROOT", "state", "/emu/state"),
            is_privileged: !variable("HWEMU_UNPRIVILEGED").is_some_and(is_on),
        }
    }
}

/// Links are followed one at a time, because the last one leads to `<root>/lib`, which all nodes
/// share.
fn home_of(file: &Path) -> Option<PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    iter::successors(path::absolute(file).ok(), follow).take(MAX_LINKS).find_map(|file| {
        let folder = file.parent()?;
        let candidates = [folder.parent()?.to_owned(), folder.join("..")];
        let home = candidates.into_iter().find(|home| is_node(home))?.canonicalize().ok()?;
        // The root's `sys` is the machine's own.
        home.parent().is_some().then_some(home)
    })
}

fn is_node(folder: &Path) -> bool {
    ["state/hwemu.json", "state/tools.json"].iter().any(|mark| folder.join(mark).exists())
}

/// `<root>/fuse/<node>` while that is mounted.
fn live_view(home: PathBuf) -> PathBuf {
    let view = home.with_file_name("fuse").join(home.file_name().unwrap_or_default());
    if is_node(&view) { view } else { home }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    fn make_node(home: &Path) {
        for folder in ["bin", "sys", "state", "../lib"] {
            fs::create_dir_all(home.join(folder)).unwrap();
        }
        fs::write(home.join("state/tools.json"), "{}").unwrap();
        fs::write(home.join("../lib/fakesmi"), "").unwrap();
        symlink("../lib", home.join("lib")).unwrap();
        symlink("../lib/fakesmi", home.join("bin/nvidia-smi")).unwrap();
    }

    fn root_with_a_node() -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        make_node(&root.join("a"));
        (folder, root)
    }

    #[test]
    fn every_way_to_a_nodes_link_finds_the_node() {
        let (_folder, root) = root_with_a_node();
        symlink("a/bin/nvidia-smi", root.join("shortcut")).unwrap();
        symlink("a/bin", root.join("tools")).unwrap();
        for path in [
            "a/bin/nvidia-smi",
            "a/bin/./nvidia-smi",
            "a/lib/fakesmi",
            "shortcut",
            "tools/nvidia-smi",
        ] {
            let node = Node::find(Some(&root.join(path)), |_| None);
            assert_eq!(
                (node.sys, node.state),
                (root.join("a/sys"), root.join("a/state")),
                "{path}"
            );
        }
    }

    #[test]
    fn the_fuse_view_comes_first_and_variables_before_that() {
        let (_folder, root) = root_with_a_node();
        make_node(&root.join("fuse/a"));
        let node = Node::find(Some(&root.join("a/bin/nvidia-smi")), |name| match name {
            "HWEMU_SYS_ROOT" => Some("/elsewhere".into()),
            "HWEMU_UNPRIVILEGED" => Some("True".into()),
            _ => None,
        });
        let state = root.join("fuse/a/state");
        assert_eq!(node, Node { sys: "/elsewhere".into(), state, is_privileged: false });
    }

    #[test]
    fn outside_a_node_the_mounts_of_a_container_are_used() {
        let (_folder, root) = root_with_a_node();
        let node = Node::find(Some(&root.join("lib/fakesmi")), |_| None);
        let (sys, state) = ("/host-sys".into(), "/emu/state".into());
        assert_eq!(node, Node { sys, state, is_privileged: true });
    }
}
