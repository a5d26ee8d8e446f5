//! A scenario together with the files that it names.

use std::fmt;
use std::path::{self, Path, PathBuf};

use kwatt_formats::text::read_to_string;
use kwatt_formats::yaml::{Content, Value};
use kwatt_formats::{InputError, Variables, excerpt};
use kwatt_hardware::{Cluster, Resolver};
use kwatt_model::ResponseId;
use kwatt_model::names::counted;

use crate::file::field::Named;
use crate::file::workload::Origin;
use crate::trace::Trace;
use crate::{Joulie, Scenario};

/// A scenario that breaks no rule. It is shown as one line, followed by any warnings.
#[derive(Debug)]
#[non_exhaustive]
pub struct Valid {
    /// What the file says.
    pub scenario: Scenario,
    /// Where `cluster.spec` was found.
    pub cluster_file: PathBuf,
    /// What that file says.
    pub cluster: Cluster,
    pub(crate) trace: Trace,
    pub(crate) paths: Paths,
}

/// All that is wrong with a scenario, one line each.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Violations(pub(crate) Vec<InputError>);

/// Reads the scenario in `file`, its cluster and its jobs. Its paths are relative to `repo`. Without
/// one they are looked for beside the file, in the working directory and above the file.
pub fn validate(
    file: &Path,
    repo: Option<&Path>,
    variables: &Variables,
) -> Result<Valid, Violations> {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let (source, text) = (file.display().to_string(), read_to_string(file)?);
    let (scenario, mut violations) = Scenario::parse(&source, &text, Some(&stem))?;
    let paths = Paths::new(file, repo);

    let cluster_file = paths.find(&scenario.spec, &mut violations);
    let cluster = cluster_file.as_ref().and_then(|file| {
        let read = Resolver::from_variables(variables).and_then(|it| it.read_cluster(file));
        violations.note_at(&scenario.spec, read)
    });
    if let (Some(cluster), Some(Origin::Inline(jobs))) = (&cluster, &scenario.workload.origin) {
        let wanted = jobs.iter().filter_map(|job| job.gpu_resource.as_ref());
        violations.0.extend(wanted.filter_map(|resource| unoffered(resource, cluster)));
        let named = jobs.iter().filter_map(|job| job.gpu_response.as_ref());
        violations.0.extend(named.filter_map(|response| unmeasured(response, cluster)));
    }
    for values in scenario.variants.iter().flat_map(|variant| &variant.joulie.values) {
        let Some(file) = paths.find(values, &mut violations) else { continue };
        let read = read_to_string(&file).and_then(|text| Value::parse(&values.text, &text));
        if let Some(document) = violations.note_at(values, read) {
            reserved_keys(&document, values, &mut violations);
        }
    }
    let trace = Trace::make(&scenario, &paths, &mut violations);
    match (cluster_file, cluster, trace) {
        (Some(cluster_file), Some(cluster), Some(trace)) if violations.0.is_empty() => {
            Ok(Valid { scenario, cluster_file, cluster, trace, paths })
        }
        _ => Err(violations.in_order()),
    }
}

impl Valid {
    /// Where the Helm values files of a variant were found.
    pub fn values_files(&self, joulie: &Joulie) -> impl Iterator<Item = PathBuf> {
        joulie.values.iter().filter_map(|file| self.paths.locate(&file.text))
    }
}

fn unoffered(resource: &Named, cluster: &Cluster) -> Option<InputError> {
    let mut nodes = cluster.members.iter().map(|member| &member.host.node);
    let is_offered =
        nodes.any(|node| node.allocatable.gpus > 0 && node.gpu_offer.resource == resource.text);
    let name = excerpt(&resource.text);
    (!is_offered).then(|| resource.place.error(format_args!("is {name}, which no node offers")))
}

fn unmeasured(response: &Named, cluster: &Cluster) -> Option<InputError> {
    let (id, name) = (ResponseId::of(&response.text), excerpt(&response.text));
    let is_known = cluster.members.iter().any(|it| it.host.responses().any(|known| known == id));
    (!is_known).then(|| response.place.error(format_args!("is {name}, which no whole GPU has")))
}

/// Notes the keys of a Helm values file, and the names in its lists of variables, that are reserved.
fn reserved_keys(value: &Value, file: &Named, violations: &mut Violations) {
    match &value.content {
        Content::List(items) => items.iter().for_each(|it| reserved_keys(it, file, violations)),
        Content::Mapping(entries) => {
            for (key, value) in entries {
                let name = match &value.content {
                    Content::Scalar(name, _) if key == "name" => name,
                    _ => key,
                };
                if Joulie::is_reserved(name) {
                    let error = value.report(format_args!("{name} {}", Joulie::RESERVED));
                    violations.note_at::<()>(file, Err(error));
                }
                reserved_keys(value, file, violations);
            }
        }
        Content::Null | Content::Scalar(..) => {}
    }
}

/// The folders in which a scenario's paths are looked for, in order.
#[derive(Debug)]
pub(crate) struct Paths {
    folders: Vec<PathBuf>,
    described: String,
}

impl Paths {
    fn new(file: &Path, repo: Option<&Path>) -> Self {
        if let Some(repo) = repo {
            return Self {
                folders: vec![repo.into()],
                described: format!("in {}", repo.display()),
            };
        }
        let file = file.canonicalize().unwrap_or_else(|_| file.into());
        let mut folders: Vec<_> = file.ancestors().skip(1).map(PathBuf::from).collect();
        folders.insert(folders.len().min(1), ".".into());
        let described = "beside the scenario, above it or in the working directory".into();
        Self { folders, described }
    }

    pub(crate) fn locate(&self, name: &str) -> Option<PathBuf> {
        let found = self.folders.iter().map(|folder| folder.join(name)).find(|it| it.is_file());
        path::absolute(found?).ok()
    }

    pub(crate) fn find(&self, file: &Named, violations: &mut Violations) -> Option<PathBuf> {
        let found = self.locate(&file.text);
        if found.is_none() && !file.text.is_empty() {
            let (name, places) = (excerpt(&file.text), &self.described);
            violations
                .0
                .push(file.place.error(format_args!("is {name}, which is no file {places}")));
        }
        found
    }
}

impl Violations {
    /// Notes what is wrong with a `file` that the scenario names, at the place that names it.
    pub(crate) fn note_at<T>(&mut self, file: &Named, read: Result<T, InputError>) -> Option<T> {
        read.map_err(|error| self.0.push(file.place.error(format_args!("cannot be used: {error}"))))
            .ok()
    }

    /// By line, and each once: every variant brings up what is wrong with the top's files.
    pub(crate) fn in_order(mut self) -> Self {
        let mut seen = std::collections::BTreeSet::new();
        self.0.retain(|error| seen.insert(error.to_string()));
        self.0.sort_by_key(InputError::line);
        self
    }
}

impl From<InputError> for Violations {
    fn from(error: InputError) -> Self {
        Self(vec![error])
    }
}

impl fmt::Display for Violations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Violations {}

impl fmt::Display for Valid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Scenario { name, variants, assertions, comparisons, .. } = &self.scenario;
        let checks = assertions.iter().map(|it| it.checks.len()).sum();
        let counts = [
            (self.cluster.members.len(), "node"),
            (self.trace.jobs.len(), "job"),
            (variants.len(), "variant"),
            (checks, "check"),
            (comparisons.len(), "comparison"),
        ];
        let counts = counts.map(|(count, unit)| counted(count as u64, unit));
        write!(f, "{name} is valid: {}", counts.join(", "))?;
        self.trace.warnings.iter().try_for_each(|warning| write!(f, "\nwarning: {warning}"))
    }
}
