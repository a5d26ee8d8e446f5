//! The entry to this crate.

use std::path::Path;
use std::sync::Arc;

use kwatt_formats::limits::MOST_NODES;
use kwatt_formats::text::read_to_string;
use kwatt_formats::{InputError, Variables, selector};
use kwatt_model::{Celsius, Cores, Labels, Selector};
use kwatt_physics::{Facility, Hardware, Host};

use crate::annotations::{GPUS, INLET_OFFSET, PROFILE};
use crate::catalog::Catalog;
use crate::classes::{self, Class};
use crate::cluster::{Cluster, named};
use crate::extras::Extras;
use crate::facility::DEGREES;
use crate::facts::Facts;
use crate::model::Model;
use crate::profile::{Library, Profile};
use crate::range::Range;
use crate::settings::Settings;
use crate::shape::{self, NodeShape};
use crate::size::Size;
use crate::spec::{API_VERSION, KIND};
use crate::yaml::{Document, Value};
use crate::{Devices, facility, inventory, node_list, spec};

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

    /// The figures of the model that variables set, by the names of those.
    pub fn figures(&self) -> impl Iterator<Item = (&'static str, f64)> {
        self.environment.figures()
    }

    /// A live Node: the profile that its annotation `sim.joulie.io/profile` names, or else what its
    /// labels say, with what the other annotations of a [`Registration`](crate::Registration) add.
    /// The host has these labels and no taints.
    pub fn host(
        &self,
        name: &str,
        labels: &Labels,
        annotations: &Labels,
    ) -> Result<Host, InputError> {
        let source = format!("node {name}");
        let annotations = Value::from_labels(&source, annotations);
        let annotations = annotations.root();
        let profile = annotations.key(PROFILE);
        let mut host = match profile.text()? {
            "" => {
                let (extras, facts) = (Extras::of_node(&annotations)?, Facts::read(name, labels)?);
                let facts = Facts { vendor: extras.vendor.or(facts.vendor), ..facts };
                let model = self.model(self.class_of(labels), facts);
                model.host(Arc::new(extras.hardware(&model)?), extras.memory())
            }
            named => {
                let profile = self.any_profile(named, |known| profile.refuse(known))?;
                match annotations.key(GPUS) {
                    gpus if gpus.is_present() => profile.as_annotated(&gpus)?,
                    _ => profile.as_labelled(&source, labels)?,
                }
            }
        };
        host.inlet_offset = Celsius(annotations.key(INLET_OFFSET).number(DEGREES)?.unwrap_or(0.0));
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
        const SOURCE: &str = "the uniform cluster";
        let refuse =
            |field, found: &str, expected: &str| InputError::field(SOURCE, field, found, expected);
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
        let host = |index: u32| named(&template, format!("node-{index:0width$}"));
        Size::default().add(&host(last), count).map_err(|excess| {
            InputError::new(SOURCE, format_args!("the number of nodes, {count}, {excess}"))
        })?;
        Ok((0..count).map(host).collect())
    }

    /// A host for each of the `nodes` that `source` lists, in their order and without taints. Equal
    /// nodes share one [`Hardware`].
    ///
    /// A `profile` gives the power of every node. Its GPUs stand in for those that the nodes state,
    /// and every node has them if none states any.
    pub fn hosts(
        &self,
        source: &str,
        nodes: impl IntoIterator<Item = NodeShape>,
        profile: Option<&str>,
    ) -> Result<Vec<Host>, InputError> {
        let named = |name| {
            self.profile(name, |known| InputError::field(source, "the profile", name, known))
        };
        shape::hosts(self, source, nodes.into_iter().collect(), profile.map(named).transpose()?)
    }

    /// All that a profile says of its hardware, even a virtual machine's. Errors name `source`.
    pub fn described(
        &self,
        source: &str,
        name: &str,
    ) -> Result<(Arc<Hardware>, Arc<Devices>), InputError> {
        let refuse = |known: &str| InputError::field(source, "the profile", name, known);
        let profile = self.any_profile(name, refuse)?;
        Ok((profile.host().hardware, profile.devices(None)))
    }

    /// Reads an inventory, a ClusterSpec, a SimGrid platform, a `slurm.conf` or an openb node list.
    pub fn read_cluster(&self, path: &Path) -> Result<Cluster, InputError> {
        self.parse_cluster(&path.display().to_string(), &read_to_string(path)?)
    }

    /// Reads the `text` of a cluster file. Errors call it `source`.
    pub fn parse_cluster(&self, source: &str, text: &str) -> Result<Cluster, InputError> {
        if let Some(cluster) = node_list::read(self, source, text)? {
            return Ok(cluster);
        }
        let document = Value::parse(source, text)?;
        let root = document.root();
        let nodes = document.root().in_any_case().get("nodes");
        if nodes.is_present() {
            inventory::read(self, &nodes)
        } else if ["apiVersion", "kind", "spec"].iter().any(|key| root.get(key).is_present()) {
            spec::read(self, &root, MOST_NODES)
        } else {
            Err(root.report(
                "no nodes: expected an inventory's list `nodes`, or a ClusterSpec, a SimGrid \
                 platform, a slurm.conf or an openb node list",
            ))
        }
    }

    /// Reads the `spec` of the ClusterSpec resource `name`, under the rules for a file, but with a
    /// bound of the caller's on its size.
    pub fn expand_resource(
        &self,
        name: &str,
        spec: &serde_json::Value,
        most_nodes: u32,
    ) -> Result<Cluster, InputError> {
        let document = serde_json::json!({
            "apiVersion": API_VERSION, "kind": KIND, "metadata": {"name": name}, "spec": spec,
        });
        let document = Value::from_json(&format!("{KIND} {name}").into(), &document);
        spec::read(self, &document.root(), most_nodes)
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

    /// Any profile, even a virtual machine's. If `name` is not one, `refuse` is told the choices.
    pub(crate) fn any_profile(
        &self,
        name: &str,
        refuse: impl FnOnce(&str) -> InputError,
    ) -> Result<&Profile, InputError> {
        let profile = self.profiles.get(name, &self.catalog, &self.environment)?;
        profile.ok_or_else(|| refuse(&self.profiles.choices()))
    }

    /// The same, for a node that is there only for its power.
    pub(crate) fn profile(
        &self,
        name: &str,
        refuse: impl Fn(&str) -> InputError,
    ) -> Result<&Profile, InputError> {
        match self.any_profile(name, &refuse)? {
            profile if profile.has_package_power() => Ok(profile),
            _ => Err(refuse("a profile that gives the power of its CPU packages")),
        }
    }
}
