//! The entry to this crate.

use std::path::Path;
use std::sync::Arc;

use kwatt_formats::text::read_to_string;
use kwatt_formats::{InputError, Variables, selector};
use kwatt_model::{Bytes, Cores, Labels, Selector};
use kwatt_physics::{Facility, Host};

use crate::catalog::Catalog;
use crate::classes::{self, Class};
use crate::cluster::{Cluster, named};
use crate::facts::Facts;
use crate::model::Model;
use crate::profile::{Library, Profile};
use crate::range::Range;
use crate::settings::Settings;
use crate::yaml::Value;
use crate::{facility, inventory, spec};

const PROFILE_ANNOTATION: &str = "sim.joulie.io/profile";

/// Tells what hardware a node has. It holds the catalog, the classes, the model's variables, the
/// profiles and the node selector.
#[derive(Debug)]
pub struct Resolver {
    catalog: Catalog,
    environment: Settings,
    classes: Vec<Class>,
    profiles: Library,
    selector: Selector,
    facility: Facility,
}

impl Resolver {
    /// Reads and checks the `SIM_*` variables that describe hardware, and the files they name.
    pub fn from_variables(variables: &Variables) -> Result<Self, InputError> {
        let environment = Settings::from_variables(variables)?;
        let file = |variable| {
            let read = |path| read_to_string(Path::new(path)).map(|text| (path, text));
            let named = |error| InputError::new(variable, error);
            variables.text(variable).map(read).transpose().map_err(named)
        };
        let catalog = match file("SIM_HARDWARE_CATALOG_PATH")? {
            Some((path, text)) => Catalog::parse(path, &text)?,
            None => Catalog::built_in()?,
        };
        let classes = match file("SIM_NODE_CLASS_CONFIG")? {
            Some((path, text)) => classes::parse(path, &text, &environment)?,
            None => Vec::new(),
        };
        let selector = variables.text("SIM_NODE_SELECTOR").unwrap_or_default();
        let selector = selector::parse(selector).map_err(|bad| {
            InputError::field("environment", "SIM_NODE_SELECTOR", selector, bad.expected)
        })?;
        let profiles = Library::open(variables.path("SIM_PROFILES_DIR").as_deref())?;
        profiles.check_added(&catalog, &environment)?;
        let facility = facility::from_variables(variables)?;
        Ok(Self { catalog, environment, classes, profiles, selector, facility })
    }

    /// Whether a node with these labels is to be modelled.
    pub fn selects(&self, labels: &Labels) -> bool {
        self.selector.matches(labels)
    }

    /// The room that the variables describe.
    pub fn facility(&self) -> Facility {
        self.facility
    }

    /// A live Node: the profile that its annotation `sim.joulie.io/profile` names, or else what its
    /// labels say. The host has these labels and no taints.
    pub fn host(
        &self,
        name: &str,
        labels: &Labels,
        annotations: &Labels,
    ) -> Result<Host, InputError> {
        let profile = annotations.get(PROFILE_ANNOTATION).map(|profile| profile.trim());
        let mut host = match profile.filter(|profile| !profile.is_empty()) {
            Some(profile) => {
                let source = format!("node {name}");
                let refuse = |expected: &str| {
                    InputError::field(&source, PROFILE_ANNOTATION, profile, expected)
                };
                self.profile(profile, refuse)?.as_labelled(&source, labels)?
            }
            None => {
                let model = self.model(self.class_of(labels), Facts::read(name, labels)?);
                model.host(Arc::new(model.hardware()), Bytes::UNLIMITED)
            }
        };
        name.clone_into(&mut host.node.name);
        host.node.labels.clone_from(labels);
        Ok(host)
    }

    /// `count` equal nodes of a profile or of the base model, without taints. Their names are
    /// `node-<i>`, padded with zeros so that they sort by number.
    pub fn uniform(
        &self,
        count: u32,
        cores: Option<u32>,
        profile: Option<&str>,
    ) -> Result<Vec<Host>, InputError> {
        let refuse = |field, found: &str, expected: &str| {
            InputError::field("the uniform cluster", field, found, expected)
        };
        let check = |field, number: u32, range: Range| match range.contains(number.into()) {
            true => Ok(number),
            false => Err(refuse(field, &number.to_string(), &range.to_string())),
        };
        let last = check("the number of nodes", count, Range::NODES)? - 1;
        let mut template = match profile {
            Some(name) => self.profile(name, |known| refuse("the profile", name, known))?.host(),
            None => self.host("", &Labels::new(), &Labels::new())?,
        };
        if let Some(cores) = cores {
            let cores = Cores::whole(check("the number of cores", cores, Range::WHOLE_CORES)?);
            (template.node.cores, template.node.allocatable.cores) = (cores, cores);
        }
        let width = last.to_string().len();
        Ok((0..count).map(|index| named(&template, format!("node-{index:0width$}"))).collect())
    }

    /// Reads an inventory or a ClusterSpec.
    pub fn read_cluster(&self, path: &Path) -> Result<Cluster, InputError> {
        self.parse_cluster(&path.display().to_string(), &read_to_string(path)?)
    }

    /// Reads the `text` of an inventory or a ClusterSpec. Errors call it `source`.
    pub fn parse_cluster(&self, source: &str, text: &str) -> Result<Cluster, InputError> {
        let document = Value::parse(source, text)?;
        let root = document.root();
        let nodes = document.root().in_any_case().get("nodes");
        if nodes.is_present() {
            Ok(Cluster { members: inventory::read(self, &nodes)?, facility: self.facility })
        } else if ["apiVersion", "kind", "spec"].iter().any(|key| root.get(key).is_present()) {
            spec::read(self, &root)
        } else {
            Err(root.report("no nodes: expected an inventory's list `nodes`, or a ClusterSpec"))
        }
    }

    /// The number of the first class that these labels match.
    pub(crate) fn class_of(&self, labels: &Labels) -> Option<usize> {
        self.classes.iter().position(|class| class.selector.matches(labels))
    }

    pub(crate) fn model<'a>(&'a self, class: Option<usize>, facts: Facts<'a>) -> Model<'a> {
        let settings = class.map_or(&self.environment, |class| &self.classes[class].settings);
        Model::new(&self.catalog, settings, facts)
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// The profile for a node. If `name` is not one, `refuse` is told what was expected.
    pub(crate) fn profile(
        &self,
        name: &str,
        refuse: impl FnOnce(&str) -> InputError,
    ) -> Result<&Profile, InputError> {
        match self.profiles.get(name, &self.catalog, &self.environment)? {
            Some(profile) if profile.has_package_power() => Ok(profile),
            Some(_) => Err(refuse("a profile that gives the power of its CPU packages")),
            None => Err(refuse(&self.profiles.choices())),
        }
    }
}
