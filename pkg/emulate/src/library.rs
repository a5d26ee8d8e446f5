//! `<root>/lib`: the program behind the GPU tools, and NVML.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use kwatt_tree::Root;

use crate::{Settings, StartError};

const NVML: &str = "libnvidia-ml.so.1";
const MODE: u32 = 0o755;

pub(crate) fn install(
    root: &Root,
    settings: &Settings,
    has_nvidia: bool,
) -> Result<(), StartError> {
    // This also makes the folder, and refuses a link in its place.
    root.link("lib/libnvidia-ml.so", NVML)?;
    for (name, source) in [("fakesmi", &settings.fakesmi), (NVML, &settings.nvml)] {
        let (Some(source), path) = (source, root.path().join("lib").join(name)) else { continue };
        place(source, &path).map_err(|error| {
            let problem = format_args!("cannot be copied to {}: {error}", path.display());
            kwatt_formats::InputError::new(source.display(), problem)
        })?;
    }
    if has_nvidia && settings.nvml.is_none() {
        tracing::warn!(
            "NVIDIA nodes have nvidia-smi but no NVML: put libnvidia_ml.so beside kwatt, or name it \
             in SIM_NVML_LIBRARY. It is in kwatt's archive, and `cargo build --release --package \
             kwatt-nvml` makes it in a checkout"
        );
    }
    Ok(())
}

/// Replaces `path` in one step and only if it differs, since agents may be running it.
fn place(source: &Path, path: &Path) -> io::Result<()> {
    if is_copy(source, path)? {
        return Ok(());
    }
    let draft = path.with_file_name(".draft");
    // There mostly is none. If one cannot be removed, making the next one fails.
    let _ = fs::remove_file(&draft);
    let is_for_all = source.metadata()?.mode() & 0o555 == 0o555;
    if !is_for_all || fs::hard_link(source, &draft).is_err() {
        let mut copy = File::create_new(&draft)?;
        io::copy(&mut File::open(source)?, &mut copy)?;
        copy.set_permissions(fs::Permissions::from_mode(MODE))?;
    }
    fs::rename(draft, path)
}

fn is_copy(source: &Path, path: &Path) -> io::Result<bool> {
    let original = source.metadata()?;
    match path.symlink_metadata() {
        Ok(found) if (found.dev(), found.ino()) == (original.dev(), original.ino()) => Ok(true),
        Ok(found) if found.is_file() && found.len() == original.len() => {
            have_same_bytes(File::open(source)?, File::open(path)?)
        }
        _ => Ok(false),
    }
}

fn have_same_bytes(one: File, other: File) -> io::Result<bool> {
    let [mut one, mut other] = [one, other].map(|file| BufReader::with_capacity(1 << 16, file));
    loop {
        let (these, those) = (one.fill_buf()?, other.fill_buf()?);
        let length = these.len().min(those.len());
        if length == 0 || these[..length] != those[..length] {
            return Ok(these.is_empty() && those.is_empty());
        }
        one.consume(length);
        other.consume(length);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_replaced_only_if_it_differs_and_never_through_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let [source, path, other] = ["source", "path", "other"].map(|it| folder.path().join(it));
        fs::write(&other, "other").unwrap();
        std::os::unix::fs::symlink(&other, &path).unwrap();
        let inodes = ["first", "first", "again"].map(|text| {
            fs::write(&source, text).unwrap();
            place(&source, &path).unwrap();
            assert_eq!(fs::read_to_string(&path).unwrap(), text);
            assert_eq!(path.metadata().unwrap().mode() & 0o777, MODE);
            path.metadata().unwrap().ino()
        });
        assert!(inodes[0] == inodes[1] && inodes[1] != inodes[2]);
        assert_eq!(fs::read_to_string(&other).unwrap(), "other");
    }
}
