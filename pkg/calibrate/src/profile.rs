//! The profile that a fit starts from, and the one that it writes beside it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kwatt_formats::{InputError, excerpt};
use kwatt_hardware::{Devices, Resolver};
use kwatt_physics::Hardware;
use kwatt_report::replace_file_with;
use serde_json::Value;

use crate::Fit;

/// The id under which a profile declares its measurements.
pub(crate) const SOURCE: &str = "sweep";

/// The profile that a fit extends, and the folder of the new one.
#[derive(Debug)]
pub struct Base {
    pub(crate) name: String,
    pub(crate) hardware: Arc<Hardware>,
    pub(crate) devices: Arc<Devices>,
    folder: PathBuf,
}

/// Why no profile was written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WriteError {
    /// Every parameter has a reason for that.
    #[error("no parameter could be fitted, so no profile is written")]
    NothingFitted,
    /// No profile can have this name.
    #[error("the profile's name is {}, expected only a-z, 0-9 and -", excerpt(.0))]
    BadName(String),
    /// The file is there already.
    #[error("{} exists, and a fit never overwrites a profile: choose another --name", .0.display())]
    Exists(PathBuf),
    /// The folder or the file cannot be written.
    #[error("cannot write {}", .0.display())]
    Io(PathBuf, #[source] io::Error),
    /// The values do not go with the rest of the profile.
    #[error("the fitted profile does not load, so it is not kept")]
    DoesNotLoad(#[source] InputError),
}

impl Base {
    /// The profile `name`, which is built in or lies in `folder`. The folder need not exist yet.
    pub fn load(name: &str, folder: &Path) -> Result<Self, InputError> {
        let variable = folder.exists().then(|| ("SIM_PROFILES_DIR", folder.to_string_lossy()));
        let resolver = Resolver::from_variables(&variable.into_iter().collect())?;
        let (hardware, devices) = resolver.described(&folder.display().to_string(), name)?;
        Ok(Self { name: name.into(), hardware, devices, folder: folder.into() })
    }

    /// Writes the profile `name`, which extends this one by what `fit` has found.
    pub fn extend(&self, name: &str, fit: &Fit) -> Result<PathBuf, WriteError> {
        if name.is_empty() || !name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-')) {
            return Err(WriteError::BadName(name.into()));
        }
        let values = fit.values(SOURCE);
        if values.is_empty() {
            return Err(WriteError::NothingFitted);
        }
        let path = self.folder.join(format!("{name}.yaml"));
        let mut text = self.document(name, &fit.origin, &values);
        text.extend(fit.governor.map(|governor| format!("cpufreq:\n  governor: {governor}\n")));
        let unwritable = |error| WriteError::Io(path.clone(), error);
        let _turn = take_turn_in(&self.folder).map_err(unwritable)?;
        if path.symlink_metadata().is_ok() {
            return Err(WriteError::Exists(path));
        }
        replace_file_with(&path, |file| file.write_all(text.as_bytes())).map_err(unwritable)?;
        if let Err(error) = Self::load(name, &self.folder) {
            fs::remove_file(&path).map_err(unwritable)?;
            return Err(WriteError::DoesNotLoad(error));
        }
        Ok(path)
    }

    fn document(&self, name: &str, origin: &str, values: &[(&str, Value)]) -> String {
        let [name, base, origin] = [name, &self.name, origin].map(Value::from);
        let mut text = format!(
            "schemaVersion: 1\nname: {name}\nextends: {base}\nsources:\n  \
             {SOURCE}: {{kind: measured, ref: {origin}}}\nphysics:\n"
        );
        push_mapping(&mut text, 1, values.iter().map(|(key, value)| (*key, value)).collect());
        text
    }
}

/// Makes `folder`, and keeps other fits from writing there for as long as the answer is held.
fn take_turn_in(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let turn = File::open(folder)?;
    // A file system without locks must not rule a fit out.
    let _ = turn.lock();
    Ok(turn)
}

/// Dotted keys as nested blocks of YAML, with each value on one line.
fn push_mapping(text: &mut String, depth: usize, entries: Vec<(&str, &Value)>) {
    let indent = "  ".repeat(depth);
    let mut nested = BTreeMap::<_, Vec<_>>::new();
    for (key, value) in entries {
        match key.split_once('.') {
            Some((first, rest)) => nested.entry(first).or_default().push((rest, value)),
            None => text.push_str(&format!("{indent}{key}: {}\n", flow(value))),
        }
    }
    for (key, entries) in nested {
        text.push_str(&format!("{indent}{}:\n", as_text(key)));
        push_mapping(text, depth + 1, entries);
    }
}

/// A response is named by a table's cells, which YAML may take for something else than text.
fn as_text(key: &str) -> String {
    let is_plain =
        key.starts_with(char::is_alphabetic) && !["null", "true", "false"].contains(&key);
    if is_plain { key.into() } else { Value::from(key).to_string() }
}

/// A value as people write it in YAML: with blanks, bare keys, and the source last.
fn flow(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", "))
        }
        Value::Object(entries) => {
            let mut entries: Vec<_> = entries.iter().collect();
            entries.sort_by_key(|(key, _)| *key == "src");
            let entries = entries.iter().map(|(key, value)| format!("{key}: {}", flow(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use kwatt_model::Watts;

    use super::*;
    use crate::parameters::{Estimate, Parameter, Unit};

    const XEON: &str = "intel-xeon-2s-rapl";

    fn idling_at(value: f64) -> Fit {
        let outcome = Ok(Estimate { value, samples: 2 });
        let key = "cpu.idlePkgW".into();
        let idle = Parameter { key, unit: Unit::Watts, base: None, method: "cpu-idle", outcome };
        Fit { origin: "a \"file\": #1\n".into(), parameters: vec![idle], ..Fit::default() }
    }

    #[test]
    fn a_profile_holds_what_was_fitted_and_is_never_overwritten() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("new");
        let base = Base::load(XEON, &folder).unwrap();
        let path = base.extend("007", &idling_at(33.333)).unwrap();
        let text = fs::read_to_string(&path).unwrap();
        assert!(
            text.ends_with("idlePkgW: {v: 33.33, src: \"measured:sweep#cpu-idle\"}\n"),
            "{text}"
        );
        assert_eq!(Base::load("007", &folder).unwrap().hardware.cpu.idle, Watts(66.66));

        assert!(matches!(base.extend("007", &idling_at(1.0)), Err(WriteError::Exists(_))));
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
        assert_eq!(folder.read_dir().unwrap().count(), 1);
    }

    #[test]
    fn a_refused_profile_leaves_no_file() {
        let folder = tempfile::tempdir().unwrap();
        let base = Base::load(XEON, folder.path()).unwrap();
        let refusal = |name, idle| base.extend(name, &idling_at(idle)).unwrap_err();
        assert!(matches!(refusal("above-the-maximum", 900.0), WriteError::DoesNotLoad(_)));
        assert!(matches!(refusal(XEON, 30.0), WriteError::DoesNotLoad(_)));
        assert!(matches!(refusal("../outside", 30.0), WriteError::BadName(_)));
        assert!(matches!(refusal("infinite", f64::INFINITY), WriteError::NothingFitted));
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
