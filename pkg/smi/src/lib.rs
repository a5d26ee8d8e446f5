//! `nvidia-smi`, `rocm-smi` and `amd-smi` for an emulated node.
//!
//! They read and write the node's files, and know nothing of the simulation. Their texts and exit
//! codes are those of the real tools, odd ones included, since that is what agents must cope with.

mod amd_smi;
mod amdgpu;
mod console;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod installed;
mod nvidia;
mod rocm;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, io};

use kwatt_gpufiles::Node;

use console::Console;

/// The file that a node's links lead to.
const OWN_NAME: &str = "fakesmi";

/// What a tool is given.
struct Call<'a> {
    node: &'a Node,
    /// Which release it imitates.
    variant: &'a str,
    arguments: &'a [String],
}

/// Gives the exit code.
type Tool = fn(&Call, &mut Console) -> u8;

fn tool(name: &str) -> Option<Tool> {
    match name {
        "nvidia-smi" => Some(nvidia::run),
        "rocm-smi" => Some(rocm::run),
        "amd-smi" => Some(amd_smi::run),
        _ => None,
    }
}

/// Acts as the tool by whose name this process was started, if it was.
pub fn run_if_invoked_as_tool() -> Option<ExitCode> {
    let mut arguments = env::args_os();
    let invoked = PathBuf::from(arguments.next()?);
    let name = invoked.file_name()?.to_str()?;
    if tool(name).is_none() && name != OWN_NAME {
        return None;
    }
    let arguments: Vec<_> = arguments.map(|text| text.to_string_lossy().into_owned()).collect();
    let (mut input, mut out, mut err) = (io::stdin().lock(), io::stdout().lock(), io::stderr());
    let mut console = Console::new(&mut input, &mut out, &mut err);
    let variable = |name: &str| env::var_os(name);
    Some(run(name, executed_path(&invoked), &arguments, &variable, &mut console).into())
}

/// The path that was executed. After a search of PATH, the first argument is only a name.
#[cfg(target_os = "linux")]
fn executed_path(_invoked: &Path) -> &Path {
    use std::os::unix::ffi::OsStrExt;
    Path::new(std::ffi::OsStr::from_bytes(rustix::param::linux_execfn().to_bytes()))
}

#[cfg(not(target_os = "linux"))]
fn executed_path(invoked: &Path) -> &Path {
    invoked
}

fn run(
    name: &str,
    path: &Path,
    arguments: &[String],
    variable: &dyn Fn(&str) -> Option<OsString>,
    console: &mut Console,
) -> u8 {
    let Some(tool) = tool(name) else {
        console.complain("fakesmi: call it through a link named nvidia-smi, rocm-smi or amd-smi");
        return 2;
    };
    let node = Node::find(Some(path), variable);
    let rootfs = variable("HWEMU_ROOTFS").filter(|path| !path.is_empty()).map(PathBuf::from);
    let exit = match installed::variant(name, &node, rootfs.as_deref()) {
        Ok(variant) => tool(&Call { node: &node, variant: &variant, arguments }, console),
        Err(refusal) => {
            console.complain(refusal.stderr.trim_end());
            refusal.exit
        }
    };
    console.finish(exit)
}
