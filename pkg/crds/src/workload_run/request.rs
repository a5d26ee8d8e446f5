//! From a WorkloadRun to the request that starts it.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::DynamicObject;
use kube::{Api, Client, ResourceExt};
use kwatt_formats::{InputError, Variables, excerpt};
use kwatt_live::{RunRequest, TraceSource};
use kwatt_model::names::is_dns_subdomain;
use serde::Deserialize;

use super::resource::{ConfigMapEntry, Spec, Trace};
use crate::mirror::uid;
use crate::retry;
use crate::status::Finding;

/// With the namespace and the uid, this stays within the length of a run id.
const LONGEST_NAME: usize = 100;

/// Why a run cannot be started.
#[derive(Debug)]
pub(super) enum Obstacle {
    /// Only an edit can mend this.
    Invalid(Finding),
    /// Its ConfigMap may yet come.
    Missing(Finding),
    /// The API server has not answered.
    Unknown(kube::Error),
}

/// A resource that is made again under its old name has another id, and so its own results.
pub(super) fn run_id(run: &DynamicObject) -> String {
    let (namespace, name) = (run.namespace().unwrap_or_default(), run.name_any());
    format!("{namespace}.{name:.LONGEST_NAME$}.{:.8}", uid(run))
}

/// Checks all that can be checked without reading the trace, and gives the trace's field too.
pub(super) async fn request(
    client: &Client,
    run: &DynamicObject,
) -> Result<(RunRequest, &'static str), Obstacle> {
    let namespace = run.namespace().unwrap_or_default();
    let Spec { trace, mut options } = Spec::deserialize(&run.data["spec"])
        .map_err(|error| invalid(format_args!("spec is unreadable: {error}")))?;
    options.namespace.take_if(|name| name.is_empty());
    options.namespace.get_or_insert_with(|| namespace.clone());
    options.resolve(&Variables::default()).map_err(|error| refused("spec", &error))?;
    let (trace, field) = match trace {
        Trace { inline: Some(text), config_map: None, path: None } => {
            (TraceSource::Upload(text.into_bytes()), "spec.trace.inline")
        }
        Trace { inline: None, config_map: Some(entry), path: None } => {
            let api = Api::namespaced(client.clone(), &namespace);
            (TraceSource::Upload(read(&api, &entry).await?), "spec.trace.configMap")
        }
        Trace { inline: None, config_map: None, path: Some(path) } => {
            (TraceSource::Path(path.into()), "spec.trace.path")
        }
        _ => return Err(invalid("spec.trace needs exactly one of inline, configMap and path")),
    };
    Ok((RunRequest { id: run_id(run), trace, options }, field))
}

/// The obstacle for a request that was refused, whose trace is in `trace_field`.
pub(super) fn refused(trace_field: &str, error: &InputError) -> Obstacle {
    match error.to_string().strip_prefix("options: ") {
        Some(problem) => invalid(format_args!("spec.options.{problem}")),
        None => invalid(format_args!("{trace_field}: {error}")),
    }
}

fn invalid(message: impl ToString) -> Obstacle {
    Obstacle::Invalid(Finding::new("InvalidSpec", message))
}

async fn read(api: &Api<ConfigMap>, entry: &ConfigMapEntry) -> Result<Vec<u8>, Obstacle> {
    let ConfigMapEntry { name, key } = entry;
    let about = |field, found, problem: &str| {
        format!("spec.trace.configMap.{field} is {}, {problem}", excerpt(found))
    };
    let missing = |message| Obstacle::Missing(Finding::new("TraceMissing", message));
    // The name becomes part of a URL.
    if !is_dns_subdomain(name) {
        return Err(invalid(about("name", name, "expected the name of a ConfigMap")));
    }
    let map = api.get(name).await.map_err(|error| match &error {
        kube::Error::Api(status) if status.is_not_found() || status.is_forbidden() => {
            missing(about("name", name, &format!("but {}", retry::why(&error))))
        }
        _ => Obstacle::Unknown(error),
    })?;
    let text = map.data.and_then(|mut data| data.remove(key)).map(String::into_bytes);
    let bytes = text.or_else(|| Some(map.binary_data?.remove(key)?.0));
    bytes.ok_or_else(|| missing(about("key", key, "expected a key of the ConfigMap")))
}
