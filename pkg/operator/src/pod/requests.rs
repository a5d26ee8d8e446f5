//! A pod's effective requests, as the scheduler and the kubelet count them.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{Container, PodSpec, PodStatus, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kwatt_formats::{InputError, quantity};
use kwatt_model::{BadValue, Cores};

type ResourceList = Option<BTreeMap<String, Quantity>>;

#[derive(Clone, Copy)]
pub(super) struct Requests<'a> {
    pub(super) spec: &'a PodSpec,
    pub(super) status: &'a PodStatus,
}

impl Requests<'_> {
    pub(super) fn cores(self) -> Result<Cores, InputError> {
        let cpu =
            Resource { name: "cpu", read: |text| quantity::cores(text).map(Cores::as_millis) };
        self.effective(cpu).map(Cores::from_millis)
    }

    /// The units of every kind of GPU together.
    pub(super) fn gpus(self) -> Result<u32, InputError> {
        let containers = self.spec.containers.iter().chain(self.init_containers());
        let lists = containers
            .filter_map(|container| container.resources.as_ref())
            .flat_map(|resources| [&resources.requests, &resources.limits]);
        let names = lists.flatten().flat_map(BTreeMap::keys).filter(|name| is_gpu(name));
        let mut units = 0_u32;
        for name in names.collect::<BTreeSet<_>>() {
            let kind = Resource { name, read: |text| quantity::count(text).map(u64::from) };
            units = units.saturating_add(self.effective(kind)?.try_into().unwrap_or(u32::MAX));
        }
        Ok(units)
    }

    /// The most that the pod needs at any time, plus its overhead.
    fn effective(self, resource: Resource<'_>) -> Result<u64, InputError> {
        let overhead = resource.amount("overhead", &self.spec.overhead)?.unwrap_or(0);
        let pod_level = self.spec.resources.as_ref().map_or(&None, |pod| &pod.requests);
        let needed = match resource.amount("resources", pod_level)? {
            Some(amount) => amount,
            None => self.of_containers(resource)?,
        };
        Ok(needed.saturating_add(overhead))
    }

    /// Init containers run one by one, each beside the sidecars that came before it. Then the
    /// containers run together, beside all sidecars.
    fn of_containers(self, resource: Resource<'_>) -> Result<u64, InputError> {
        let (mut lasting, mut while_starting) = (0_u64, 0);
        for container in self.init_containers() {
            if container.restart_policy.as_deref() == Some("Always") {
                lasting = lasting.saturating_add(self.held(container, resource)?);
            } else {
                let asked = resource.asked(container)?;
                while_starting = lasting.saturating_add(asked).max(while_starting);
            }
        }
        for container in &self.spec.containers {
            lasting = lasting.saturating_add(self.held(container, resource)?);
        }
        Ok(lasting.max(while_starting))
    }

    /// While a container is resized in place, it holds the larger of the old and the new amount,
    /// unless the kubelet has refused the new one.
    fn held(self, container: &Container, resource: Resource<'_>) -> Result<u64, InputError> {
        let asked = resource.asked(container)?;
        let PodStatus { container_statuses, init_container_statuses, conditions, .. } = self.status;
        let mut statuses = container_statuses.iter().chain(init_container_statuses).flatten();
        let status = statuses.find(|status| status.name == container.name);
        let Some((status, actual)) = status.and_then(|it| Some((it, it.resources.as_ref()?)))
        else {
            return Ok(asked);
        };
        let granted = (resource.amount("status", &actual.requests)?)
            .max(resource.amount("status", &status.allocated_resources)?);
        let is_refused = conditions.iter().flatten().any(|condition| {
            condition.type_ == "PodResizePending"
                && condition.reason.as_deref() == Some("Infeasible")
        });
        Ok(if is_refused { granted.unwrap_or(asked) } else { asked.max(granted.unwrap_or(0)) })
    }

    fn init_containers(&self) -> impl Iterator<Item = &Container> {
        self.spec.init_containers.iter().flatten()
    }
}

/// A resource, and how its quantities become whole units.
#[derive(Clone, Copy)]
struct Resource<'a> {
    name: &'a str,
    read: fn(&str) -> Result<u64, BadValue>,
}

impl Resource<'_> {
    fn amount(self, place: &str, list: &ResourceList) -> Result<Option<u64>, InputError> {
        let Some(Quantity(text)) = list.as_ref().and_then(|list| list.get(self.name)) else {
            return Ok(None);
        };
        let refuse = |bad: BadValue| InputError::field(place, self.name, text, bad.expected);
        (self.read)(text).map(Some).map_err(refuse)
    }

    /// A limit without a request stands for both.
    fn asked(self, container: &Container) -> Result<u64, InputError> {
        let Some(ResourceRequirements { requests, limits, .. }) = &container.resources else {
            return Ok(0);
        };
        match self.amount(&container.name, requests)? {
            Some(amount) => Ok(amount),
            None => Ok(self.amount(&container.name, limits)?.unwrap_or(0)),
        }
    }
}

/// Whether a resource counts GPUs or slices of them.
fn is_gpu(resource: &str) -> bool {
    match resource.split_once('/') {
        Some(("nvidia.com", kind)) => {
            matches!(kind, "gpu" | "gpu.shared") || kind.starts_with("mig-")
        }
        Some(("amd.com", kind)) => kind == "gpu",
        // The others describe devices that are requested as well, or only look at them.
        Some(("gpu.intel.com", kind)) => {
            !(matches!(kind, "millicores" | "memory.max" | "tiles") || kind.ends_with("monitoring"))
        }
        _ => false,
    }
}
