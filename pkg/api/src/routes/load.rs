//! The load of an emulated node, for tests that have no pods.

use axum::extract::State;
use kwatt_live::{Absent, Site};
use kwatt_model::{Behaviour, CpuClass, GpuClass};
use kwatt_openapi::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Shared;
use super::nodes::{Body, EmulatedNode};
use super::problem::{Answer, Problem};
use crate::App;

/// What is left out is 0, or the mixed class.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[schemars(rename = "LoadRequest")]
pub(super) struct Request {
    #[schemars(range(min = 0, max = 1))]
    cpu_util: f64,
    #[schemars(range(min = 0, max = 1))]
    gpu_util: f64,
    #[schemars(range(min = 0, max = 1))]
    memory_intensity: f64,
    #[schemars(extend("enum" = or_null(CpuClass::ALL.map(CpuClass::name))))]
    cpu_class: Option<String>,
    #[schemars(extend("enum" = or_null(GpuClass::ALL.map(GpuClass::name))))]
    gpu_class: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Load {
    node: String,
    source: Source,
    cpu_util: f64,
    gpu_util: f64,
    memory_intensity: f64,
    cpu_class: &'static str,
    gpu_class: &'static str,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "LoadSource")]
enum Source {
    Request,
    Spec,
    None,
}

impl Request {
    fn behaviour(self) -> Answer<Behaviour> {
        let share = |field: &str, value: f64| match (0.0..=1.0).contains(&value) {
            true => Ok(value),
            false => Err(refuse(field, value, "a number from 0 to 1")),
        };
        Ok(Behaviour {
            cpu_class: class("cpuClass", self.cpu_class, CpuClass::ALL, CpuClass::name)?,
            gpu_class: class("gpuClass", self.gpu_class, GpuClass::ALL, GpuClass::name)?,
            cpu_utilization: share("cpuUtil", self.cpu_util)?,
            gpu_utilization: share("gpuUtil", self.gpu_util)?,
            memory_intensity: share("memoryIntensity", self.memory_intensity)?,
            ..Behaviour::FULL_LOAD
        })
    }
}

fn class<C: Copy + Default>(
    field: &str,
    given: Option<String>,
    all: [C; 4],
    name: fn(C) -> &'static str,
) -> Answer<C> {
    let Some(given) = given else { return Ok(C::default()) };
    let unknown = || refuse(field, kwatt_formats::excerpt(&given), &all.map(name).join(" or "));
    all.into_iter().find(|class| name(*class) == given).ok_or_else(unknown)
}

fn or_null(names: [&str; 4]) -> Vec<Option<&str>> {
    names.into_iter().map(Some).chain([None]).collect()
}

fn refuse(field: &str, found: impl std::fmt::Display, expected: &str) -> Problem {
    Problem::bad_request(format!("{field} is {found}, expected {expected}"))
}

impl Load {
    fn of(node: String, site: &Site) -> Self {
        let (source, load) = match site.load(&node) {
            Some((load, true)) => (Source::Request, Some(load)),
            Some((load, false)) => (Source::Spec, Some(load)),
            None => (Source::None, None),
        };
        Self {
            node,
            source,
            cpu_util: load.map_or(0.0, |load| load.cpu_utilization),
            gpu_util: load.map_or(0.0, |load| load.gpu_utilization),
            memory_intensity: load.map_or(0.0, |load| load.memory_intensity),
            cpu_class: load.map(|load| load.cpu_class).unwrap_or_default().name(),
            gpu_class: load.map(|load| load.gpu_class).unwrap_or_default().name(),
        }
    }
}

pub(super) async fn get(State(app): Shared, node: EmulatedNode) -> Answer<Json<Load>> {
    Ok(Json::of(&app.site.call(|site| Load::of(node.name, site)).await?))
}

pub(super) async fn set(
    State(app): Shared,
    node: EmulatedNode,
    Body(load): Body<Request>,
) -> Answer<Json<Load>> {
    replace(&app, node.name, Some(load.behaviour()?)).await
}

pub(super) async fn reset(State(app): Shared, node: EmulatedNode) -> Answer<Json<Load>> {
    replace(&app, node.name, None).await
}

async fn replace(app: &App, node: String, load: Option<Behaviour>) -> Answer<Json<Load>> {
    let replace = move |site: &mut Site| {
        site.override_load(&node, load)?;
        Ok::<_, Absent>(Load::of(node, site))
    };
    Ok(Json::of(&app.site.call(replace).await??))
}
