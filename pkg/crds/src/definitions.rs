//! The CustomResourceDefinitions, which come from the resources' Rust types.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
use schemars::Schema;
use schemars::transform::transform_subschemas;

use crate::cluster_spec::ClusterSpec;
use crate::workload_run::WorkloadRun;

/// The definitions of ClusterSpec and WorkloadRun.
pub fn definitions() -> Vec<CustomResourceDefinition> {
    vec![ClusterSpec::crd(), WorkloadRun::crd()]
}

/// Fits a schema to the API server, which drops unknown fields by itself, knows no unsigned
/// formats, and would write each default into the user's document. Descriptions lose the line
/// breaks of their comments.
pub(crate) fn for_kubernetes(schema: &mut Schema) {
    schema.remove("default");
    if schema.get("additionalProperties").is_some_and(|allowed| allowed == false) {
        schema.remove("additionalProperties");
    }
    if schema.get("format").and_then(|it| it.as_str()).is_some_and(|it| it.starts_with("uint")) {
        schema.insert("format".into(), "int64".into());
    }
    if let Some(serde_json::Value::String(description)) = schema.get_mut("description") {
        *description = description.split_whitespace().collect::<Vec<_>>().join(" ");
    }
    transform_subschemas(&mut for_kubernetes, schema);
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use kube::ResourceExt;

    use super::*;

    const REGENERATE: &str = "KWATT_WRITE_CRDS=1 cargo test --workspace --lib committed_yaml";

    #[test]
    fn the_committed_yaml_is_current() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        for folder in ["deploy/crds", "charts/kwatt/crds"].map(|folder| root.join(folder)) {
            for definition in definitions() {
                let path = folder.join(format!("{}.yaml", definition.name_any()));
                let yaml = serde_saphyr::to_string(&definition).unwrap();
                let yaml = format!("# Generated from pkg/crds by: {REGENERATE}\n{yaml}");
                if std::env::var_os("KWATT_WRITE_CRDS").is_some() {
                    fs::create_dir_all(&folder).unwrap();
                    fs::write(&path, &yaml).unwrap();
                }
                let is_current = fs::read_to_string(&path).is_ok_and(|found| found == yaml);
                assert!(
                    is_current,
                    "{} is stale. Regenerate it with: {REGENERATE}",
                    path.display()
                );
            }
            let files = fs::read_dir(&folder).unwrap().count();
            assert_eq!(files, definitions().len(), "{} has a stray file", folder.display());
        }
    }
}
