//! A way in for `tests/fuzz`, past the process.

use std::io;
use std::path::Path;

use crate::console::Console;

/// Runs the tool `name` on the node whose folder is `home`, and gives its exit code.
pub fn run(name: &str, arguments: &[String], home: &Path) -> u8 {
    let variable = |name: &str| match name {
        "HWEMU_SYS_ROOT" => Some(home.join("sys").into()),
        "HWEMU_STATE_ROOT" => Some(home.join("state").into()),
        _ => None,
    };
    let (mut input, mut out, mut err) = (&b"y\n"[..], io::sink(), io::sink());
    let mut console = Console::new(&mut input, &mut out, &mut err);
    crate::run(name, &home.join("bin").join(name), arguments, &variable, &mut console)
}
