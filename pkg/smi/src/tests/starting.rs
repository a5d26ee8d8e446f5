use super::*;

const NEEDY: &str = r#"{"nvidia-smi": {"requires": [
    {"paths": ["/nowhere/libc.so.6", "/elsewhere/libc.so.6"], "exit": 127, "stderr": "no libc"},
    {"paths": ["/nowhere/libnvidia-ml.so.1"], "exit": 12, "stderr": "no library"}]}}"#;

/// What `nvidia-smi` exits with once it has started on a node without its driver.
const STARTED: u8 = 9;

#[test]
fn a_tool_that_the_node_lacks_is_not_found() {
    assert_eq!(
        Tree::new(NEEDY).complains(127, "rocm-smi"),
        "fakesmi: rocm-smi is not installed on this emulated node\n"
    );
}

#[test]
fn a_manifest_that_cannot_be_read_is_named() {
    let tree = Tree::new("[");
    assert_has(&tree.complains(1, "nvidia-smi"), "state/tools.json: invalid type");
    tree.put("state/tools.json", r#"{"schemaVersion": 2}"#);
    assert_has(&tree.complains(1, "nvidia-smi"), "schemaVersion is 2, expected 1");
}

#[test]
fn the_host_needs_no_prerequisites_but_a_named_root_does() {
    let mut tree = Tree::new(NEEDY);
    tree.put("lib/libnvidia-ml.so.1", "");
    tree.exits(STARTED, "nvidia-smi");

    tree.variables.push(("HWEMU_ROOTFS", tree.path("image").into()));
    assert_eq!(tree.complains(127, "nvidia-smi"), "no libc\n");
    tree.put("image/elsewhere/libc.so.6", "");
    assert_eq!(tree.complains(12, "nvidia-smi"), "no library\n");
    tree.put("image/emu/lib/libnvidia-ml.so.1", "");
    tree.exits(STARTED, "nvidia-smi");
}

#[test]
fn in_a_container_the_nodes_library_counts() {
    let tree = Tree::new(&NEEDY.replace("/elsewhere/libc.so.6", "/"));
    fs::remove_dir(tree.path("sys")).unwrap();
    assert_eq!(tree.complains(12, "nvidia-smi"), "no library\n");
    tree.put("lib/libnvidia-ml.so.1", "");
    tree.exits(STARTED, "nvidia-smi");
}
