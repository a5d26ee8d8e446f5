//! Jobs that a scenario spells out, and the trace records that they become.

use kwatt_formats::quantity;
use kwatt_model::{CpuClass, GpuClass, Job, Span};
use serde_json::{Map, Value as Json, json};

use super::field::{Field, Named, Place, Words, words};

const NVIDIA: &str = "nvidia.com/gpu";
#[rustfmt::skip]
const PROFILE: [&str; 7] = [
    "cpuUtilization", "gpuUtilization", "memoryIntensity", "ioIntensity", "cpuFeedIntensityGpu",
    "peerTransferIntensity", RESPONSE,
];
/// The one key of a profile that is no share.
const RESPONSE: &str = "gpuResponse";

words! {
    Class { Performance = "performance", Standard = "standard", }
}

impl Class {
    pub(crate) fn of(job: &Job) -> Self {
        if job.intent.is_performance() { Self::Performance } else { Self::Standard }
    }
}

/// Equal groups of equal pods, at equal intervals.
#[derive(Debug, Clone)]
pub(crate) struct InlineJob {
    pub(crate) place: Place,
    /// The name of its GPUs, if it asks for any.
    pub(crate) gpu_resource: Option<Named>,
    pub(crate) gpu_response: Option<Named>,
    name: String,
    groups: u32,
    every: Span,
    pods: u32,
    /// What the records of all its pods have in common.
    template: Json,
}

impl InlineJob {
    pub(super) fn read(field: &Field, duration: Option<Span>, base_speed: f64) -> Self {
        #[rustfmt::skip]
        field.allow(&[
            "name", "class", "count", "every", "pods", "gang", "requests", "gpus", "runtime",
            "workClass", "sensitivity", "affinity", "nodeSelector", "tolerations", "profile",
        ]);
        let name = field.get("name").name();
        let groups = field.get("count").count().unwrap_or(1);
        let every = field.get("every").span().unwrap_or(Span::ZERO);
        let last = every.scaled(f64::from(groups - 1));
        if let Some(duration) = duration.filter(|duration| last >= *duration) {
            field.get("every").fault(format_args!(
                "makes the last group due at {last}, expected it before the duration of {duration}"
            ));
        }
        let runtime = field.get("runtime").required("a duration above 0", |text| {
            text.parse().ok().filter(|span| *span > Span::ZERO)
        });
        let (mut requests, cores) = requests(&field.get("requests"));
        let gpus = gpus(&field.get("gpus"));
        requests
            .extend(gpus.iter().map(|(name, count)| (name.text.clone(), json!(count.to_string()))));
        let gpu_count = gpus.as_ref().map_or(0, |(_, count)| *count);
        let units = |workers| runtime.unwrap_or(Span::ZERO).as_secs() * workers * base_speed;
        let selector = field.get("nodeSelector");
        let (profile, gpu_response) = profile(&field.get("profile"));
        let template = json!({
            "type": "job",
            "schemaVersion": "v3",
            "workloadType": name,
            "podRole": "worker",
            "gang": field.get("gang").switch().unwrap_or(false),
            "intentClass": field.get("class").word().unwrap_or(Class::Standard).word(),
            "podTemplate": without_nulls(json!({
                "requests": requests,
                "nodeSelector": selector.is_present().then(|| selector.labels()),
                "affinity": field.get("affinity").json(),
                "tolerations": field.get("tolerations").json(),
            })),
            "work": {"cpuUnits": units(cores), "gpuUnits": units(gpu_count.into())},
            "workloadClass": work_classes(&field.get("workClass")),
            "sensitivity": shares(&field.get("sensitivity"), &["cpu", "gpu"]),
            "workloadProfile": profile,
        });
        Self {
            place: field.place(),
            gpu_resource: gpus.map(|(name, _)| name),
            gpu_response,
            name,
            groups,
            every,
            pods: field.get("pods").count().unwrap_or(1),
            template: without_nulls(template),
        }
    }

    pub(crate) fn pod_count(&self) -> u64 {
        u64::from(self.groups) * u64::from(self.pods)
    }

    /// The line of each pod, and when it is due.
    pub(crate) fn records(&self) -> impl Iterator<Item = (Span, String)> {
        let pods = (0..self.groups).flat_map(|group| (0..self.pods).map(move |pod| (group, pod)));
        pods.map(|(group, pod)| {
            let (mut record, due) = (self.template.clone(), self.every.scaled(group.into()));
            record["workloadId"] = format!("{}-{group}", self.name).into();
            record["jobId"] = format!("{}-{group}-{pod}", self.name).into();
            record["submitTimeOffsetSec"] = due.as_secs().into();
            (due, format!("{record}\n"))
        })
    }
}

/// The quantities as they were written, and the cores as a number.
fn requests(field: &Field) -> (Map<String, Json>, f64) {
    field.allow(&["cpu", "memory"]);
    let cpu = field.get("cpu").required("a CPU quantity above 0, such as 2 or 500m", |text| {
        let cores = quantity::cores(text).ok()?.as_f64();
        (cores > 0.0).then(|| (text.to_owned(), cores))
    });
    let memory = field.get("memory").optional("a quantity such as 512Mi or 16Gi", |text| {
        quantity::bytes(text).ok().map(|_| text.to_owned())
    });
    let (cpu, cores) = cpu.unzip();
    let given = [("cpu", cpu), ("memory", memory)].into_iter();
    let given = given.filter_map(|(key, text)| Some((key.to_owned(), text?.into())));
    (given.collect(), cores.unwrap_or(1.0))
}

fn gpus(field: &Field) -> Option<(Named, u32)> {
    field.allow(&["resource", "count"]);
    let (resource, count) = (field.get("resource"), field.get("count").count().unwrap_or(1));
    let expected = "nvidia.com/gpu, amd.com/gpu, nvidia.com/gpu.shared or nvidia.com/mig-1g.10gb \
        and the like";
    let text = match resource.is_present() {
        true => resource.required(expected, |name| is_gpu_resource(name).then(|| name.into()))?,
        false => NVIDIA.into(),
    };
    field.is_mapping().then(|| (Named { text, place: resource.place() }, count))
}

fn is_gpu_resource(name: &str) -> bool {
    let slice = || {
        let profile = name.strip_prefix("nvidia.com/mig-")?;
        profile.strip_suffix("+me").unwrap_or(profile).strip_suffix("gb")?.split_once("g.")
    };
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    [NVIDIA, "amd.com/gpu", "nvidia.com/gpu.shared"].contains(&name)
        || slice().is_some_and(|(slices, memory)| is_number(slices) && is_number(memory))
}

fn work_classes(field: &Field) -> Json {
    field.allow(&["cpu", "gpu"]);
    without_nulls(json!({
        "cpu": field.get("cpu").one_of(&CpuClass::ALL.map(CpuClass::name)),
        "gpu": field.get("gpu").one_of(&GpuClass::ALL.map(GpuClass::name)),
    }))
}

/// A `workloadProfile`, and the response that it names.
fn profile(field: &Field) -> (Json, Option<Named>) {
    field.allow(&PROFILE);
    let response = field.get(RESPONSE);
    let response = response.is_present().then(|| response.named("the name of a GPU response"));
    let value = |key| match key {
        RESPONSE => json!(response.as_ref().map(|name| &name.text)),
        _ => json!(field.get(key).share()),
    };
    let profile = without_nulls(PROFILE.into_iter().map(|key| (key, value(key))).collect());
    (profile, response.filter(|name| !name.text.is_empty()))
}

fn shares(field: &Field, keys: &[&str]) -> Json {
    field.allow(keys);
    without_nulls(keys.iter().map(|key| (*key, field.get(key).share())).collect())
}

/// An object without its nulls. With nothing else in it, it is null itself.
pub(super) fn without_nulls(object: Json) -> Json {
    let Json::Object(mut entries) = object else { return object };
    entries.retain(|_, value| !value.is_null());
    if entries.is_empty() { Json::Null } else { entries.into() }
}
