//! The shape of a `job` record.

mod quick;

use kwatt_model::{Behaviour, CpuClass, GpuClass, ResponseId};
use serde::Deserialize;

use super::json::{Json, Object, Str};
use super::requests::Requests;
pub(super) use quick::QuickReader;

/// What every kind of record has.
#[derive(Default, Deserialize)]
pub(super) struct Kind<'a> {
    #[serde(borrow)]
    pub(super) r#type: Option<Str<'a>>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(Debug, PartialEq))]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Record<'a> {
    pub(super) r#type: Option<Str<'a>>,
    pub(super) schema_version: Option<Str<'a>>,
    pub(super) job_id: Option<Str<'a>>,
    pub(super) workload_id: Option<Str<'a>>,
    workload_type: Option<Str<'a>>,
    pod_role: Option<Str<'a>>,
    pub(super) gang: Option<bool>,
    pub(super) submit_time_offset_sec: Option<f64>,
    pub(super) namespace: Option<Str<'a>>,
    pub(super) intent_class: Option<Str<'a>>,
    pub(super) pod_template: Object<PodTemplate<'a>>,
    pub(super) work: Object<Units>,
    sensitivity: Object<Sensitivity>,
    workload_class: Object<Classes<'a>>,
    workload_profile: Object<Profile<'a>>,
}

/// Constraints stay text here, since most pods repeat those of an earlier one.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(Debug, PartialEq))]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct PodTemplate<'a> {
    pub(super) requests: Object<Requests<'a>>,
    pub(super) node_selector: Option<Json<'a>>,
    pub(super) affinity: Option<Json<'a>>,
    pub(super) tolerations: Option<Json<'a>>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(Debug, PartialEq))]
#[serde(rename_all = "camelCase")]
pub(super) struct Units {
    pub(super) cpu_units: Option<f64>,
    pub(super) gpu_units: Option<f64>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(Debug, PartialEq))]
struct Sensitivity {
    cpu: Option<f64>,
    gpu: Option<f64>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(Debug, PartialEq))]
#[serde(bound(deserialize = "'de: 'a"))]
struct Classes<'a> {
    cpu: Option<Str<'a>>,
    gpu: Option<Str<'a>>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(Debug, PartialEq))]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Profile<'a> {
    cpu_utilization: Option<f64>,
    gpu_utilization: Option<f64>,
    memory_intensity: Option<f64>,
    io_intensity: Option<f64>,
    cpu_feed_intensity_gpu: Option<f64>,
    peer_transfer_intensity: Option<f64>,
    gpu_response: Option<Str<'a>>,
}

impl Record<'_> {
    pub(super) fn template(&self) -> kwatt_model::PodTemplate {
        let text = |text: &Option<Str>| text.as_deref().unwrap_or_default().into();
        let json = |json: Option<Json>| json.map_or("", |json| json.0).into();
        kwatt_model::PodTemplate {
            workload_id: text(&self.workload_id),
            workload_type: text(&self.workload_type),
            role: text(&self.pod_role),
            node_selector: json(self.pod_template.node_selector),
            affinity: json(self.pod_template.affinity),
            tolerations: json(self.pod_template.tolerations),
        }
    }

    /// What is typical of the record's classes, overridden by its own figures.
    pub(super) fn behaviour(&self, has_gpus: bool) -> Behaviour {
        let (classes, profile) = (&self.workload_class, &self.workload_profile);
        let cpu_class = classes.cpu.as_deref().and_then(CpuClass::named).unwrap_or_default();
        let gpu_class = classes.gpu.as_deref().and_then(GpuClass::named).unwrap_or_default();
        let typical = Behaviour::typical(cpu_class, gpu_class, has_gpus);
        let share =
            |given: Option<f64>, typical| given.map_or(typical, |share| share.clamp(0.0, 1.0));
        Behaviour {
            cpu_utilization: share(profile.cpu_utilization, typical.cpu_utilization),
            gpu_utilization: share(profile.gpu_utilization, typical.gpu_utilization),
            memory_intensity: share(profile.memory_intensity, typical.memory_intensity),
            io_intensity: share(profile.io_intensity, typical.io_intensity),
            cpu_feed: share(profile.cpu_feed_intensity_gpu, typical.cpu_feed),
            cpu_sensitivity: share(self.sensitivity.cpu, typical.cpu_sensitivity),
            gpu_sensitivity: share(self.sensitivity.gpu, typical.gpu_sensitivity),
            peer_intensity: share(profile.peer_transfer_intensity, typical.peer_intensity),
            gpu_response: super::filled(&profile.gpu_response).map(ResponseId::of),
            ..typical
        }
    }
}
