//! The profiles by name: the built-in ones, and those of `SIM_PROFILES_DIR`.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::OnceLock;

use kwatt_formats::InputError;
use kwatt_formats::text::read_to_string;

use super::Profile;
use super::schema::PROFILE;
use super::shape::{Checker, merge};
use crate::catalog::Catalog;
use crate::settings::Settings;
use crate::yaml::{Content, Document, Value};

/// Files with this prefix hold what several profiles share, and are no profiles themselves.
const PART: &str = "parts/";
const LONGEST_LINEAGE: usize = 32;

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("../../data/profiles/", $name, ".yaml")))),*]
    };
}

const BUILT_IN: &[(&str, &str)] = &embed![
    "amd-epyc-2s-energy-only",
    "amd-epyc-2s-hsmp",
    "amd-epyc-9534-2s-energy-only",
    "amd-instinct-mi300x-8gpu",
    "amd-radeon-pro-w7900-4gpu",
    "intel-flex-170-4gpu",
    "intel-xeon-2s-multidie",
    "intel-xeon-2s-psys",
    "intel-xeon-2s-rapl",
    "intel-xeon-6530-2s-rapl",
    "intel-xeon6-2s-no-powercap",
    "intel-xeon6-2s-tpmi",
    "nvidia-h100-nvl-8gpu",
    "nvidia-h100-sxm-4gpu",
    "nvidia-h100-sxm-8gpu",
    "nvidia-l40s-4gpu",
    "vm-no-powercap",
    "parts/active-pstate",
    "parts/amd-gpu",
    "parts/amd-host",
    "parts/governors",
    "parts/gpu",
    "parts/h100",
    "parts/h100-sxm",
    "parts/host",
    "parts/intel-host",
    "parts/nvidia-gpu",
    "parts/nvidia-smi-needs",
];

#[derive(Debug)]
pub(crate) struct Library(BTreeMap<String, File>);

#[derive(Debug)]
struct File {
    /// `None` for a built-in file.
    path: Option<String>,
    text: Cow<'static, str>,
    profile: OnceLock<Result<Profile, InputError>>,
}

/// The files that make up one profile, merged as they are visited.
#[derive(Default)]
struct Lineage<'a> {
    open: Vec<&'a str>,
    done: BTreeSet<&'a str>,
    sources: BTreeSet<String>,
    merged: Option<Value>,
}

impl Library {
    /// Gathers the files, but parses none.
    pub(crate) fn open(directory: Option<&Path>) -> Result<Self, InputError> {
        let built_in = |&(name, text): &(&str, &'static str)| {
            (name.to_owned(), File { path: None, text: text.into(), profile: OnceLock::new() })
        };
        let mut library = Self(BUILT_IN.iter().map(built_in).collect());
        if let Some(directory) = directory {
            let unreadable = |error| {
                InputError::new(
                    "SIM_PROFILES_DIR",
                    format_args!("{}: {error}", directory.display()),
                )
            };
            let entries = directory.read_dir().map_err(unreadable)?;
            let paths = entries.map(|entry| entry.map(|entry| entry.path()));
            for path in paths.collect::<Result<BTreeSet<_>, _>>().map_err(unreadable)? {
                library.add(&path)?;
            }
        }
        Ok(library)
    }

    fn add(&mut self, path: &Path) -> Result<(), InputError> {
        let refuse = |problem| Err(InputError::new(path.display(), problem));
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let ending = path.extension().unwrap_or_default();
        let is_yaml = ["yaml", "yml"].iter().any(|yaml| ending.eq_ignore_ascii_case(yaml));
        // Editors and file managers leave hidden copies behind.
        if !is_yaml || name.starts_with('.') {
            return Ok(());
        }
        if ending != "yaml" {
            return refuse("a profile's file name must end in .yaml");
        }
        if !name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-')) {
            return refuse("a profile's name may have only a-z, 0-9 and -");
        }
        if self.0.contains_key(&*name) {
            return refuse("a built-in profile has this name; choose another, and extend that one");
        }
        let (text, path) = (read_to_string(path)?.into(), Some(path.display().to_string()));
        self.0.insert(name.into(), File { path, text, profile: OnceLock::new() });
        Ok(())
    }

    /// Reads every profile that is not built in, so that a broken one shows at the start.
    pub(crate) fn check_added(
        &self,
        catalog: &Catalog,
        settings: &Settings,
    ) -> Result<(), InputError> {
        let mut added = self.0.iter().filter(|(_, file)| file.path.is_some());
        added.try_for_each(|(name, _)| self.get(name, catalog, settings).map(drop))
    }

    /// The profile of this name, which is read on first use.
    pub(crate) fn get(
        &self,
        name: &str,
        catalog: &Catalog,
        settings: &Settings,
    ) -> Result<Option<&Profile>, InputError> {
        let Some(file) = self.0.get(name).filter(|_| !name.starts_with(PART)) else {
            return Ok(None);
        };
        let read = || {
            let document = self.flatten(name, file, &mut Lineage::default())?;
            Profile::read(&document.root(), catalog, settings)
        };
        file.profile.get_or_init(read).as_ref().map(Some).map_err(InputError::clone)
    }

    /// The names of the profiles, for a message.
    pub(crate) fn choices(&self) -> String {
        let names = self.0.keys().map(String::as_str).filter(|name| !name.starts_with(PART));
        format!("one of {}", names.collect::<Vec<_>>().join(", "))
    }

    /// The file over all that it extends, and those over what `lineage` has merged so far.
    fn flatten<'a>(
        &'a self,
        name: &'a str,
        file: &File,
        lineage: &mut Lineage<'a>,
    ) -> Result<Value, InputError> {
        let source = file.path.clone().unwrap_or_else(|| format!("built-in profile {name}"));
        let document = Value::parse(&source, &file.text)?;
        let root = document.root().mapping()?;
        for (key, expected) in [("schemaVersion", "1"), ("name", name)] {
            if root.get(key).text()? != expected {
                return Err(root.get(key).refuse(expected));
            }
        }
        let extends = root.get("extends");
        let parents = match extends.content() {
            Content::Scalar(name, _) if name.is_empty() => Vec::new(),
            Content::Scalar(..) => vec![extends],
            _ => extends.items()?,
        };
        lineage.open.push(name);
        for parent in parents {
            let found = self.0.get_key_value(parent.text()?);
            let (name, file) = found.ok_or_else(|| parent.refuse(self.choices()))?;
            if lineage.open.contains(&name.as_str()) {
                let cycle = lineage.open.join(" -> ");
                return Err(parent.error(format_args!("makes a cycle: {cycle} -> {name}")));
            }
            if lineage.open.len() >= LONGEST_LINEAGE {
                return Err(parent.error(format_args!("goes over {LONGEST_LINEAGE} files deep")));
            }
            if lineage.done.insert(name) {
                lineage.merged = Some(self.flatten(name, file, lineage)?);
            }
        }
        lineage.open.pop();
        let declared = root.get("sources").entries()?;
        lineage.sources.extend(declared.into_iter().map(|(id, _)| id.to_owned()));
        let own = Checker { sources: &lineage.sources }.strip(&root, PROFILE, false)?;
        Ok(match lineage.merged.take() {
            Some(base) => merge(base, own, PROFILE),
            None => own,
        })
    }
}
