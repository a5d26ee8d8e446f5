//! Finds the programs of the control plane.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

use crate::{Component, Error, Result};

/// Where `hack/install-tools.sh` puts programs, within a checkout.
const TOOLS: &str = ".tools/bin";

/// Looks on PATH, then in the `.tools/bin` of the working directory, then in that of the checkout
/// in which this program was built.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let this_program = env::current_exe().unwrap_or_default();
    // It is target/PROFILE/kwatt, or target/TRIPLE/PROFILE/kwatt.
    let target = this_program.ancestors().take(4).find(|folder| folder.ends_with("target"));
    let checkout = target.and_then(Path::parent).map(|checkout| checkout.join(TOOLS));
    let folders = env::split_paths(&path).chain([PathBuf::from(TOOLS)]).chain(checkout);
    let program = folders.map(|folder| folder.join(name)).find(|file| is_executable(file))?;
    path::absolute(program).ok()
}

fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// All four programs, or an error that names every one that is missing.
pub(crate) fn find_control_plane() -> Result<BTreeMap<Component, PathBuf>> {
    let (mut found, mut missing) = (BTreeMap::new(), Vec::new());
    for component in Component::CONTROL_PLANE {
        match find_program(&component.name()) {
            Some(program) => found.extend([(component, program)]),
            None => missing.push(component),
        }
    }
    if missing.is_empty() { Ok(found) } else { Err(Error::Missing(missing)) }
}

pub(crate) fn how_to_install(missing: &[Component]) -> String {
    let names: Vec<_> = missing.iter().map(|component| component.name()).collect();
    let package =
        |it: &Component| if *it == Component::Etcd { "etcd" } else { "kubernetes-server" };
    let packages = Vec::from_iter(missing.iter().map(package).collect::<BTreeSet<_>>());
    format!(
        "not found on PATH or in {TOOLS}: {}\nTo install what is missing, run\n  \
         micromamba install -c conda-forge {}\nor, in a checkout of kwatt,\n  hack/install-tools.sh",
        names.join(", "),
        packages.join(" "),
    )
}
