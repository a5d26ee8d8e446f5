//! The arms of an experiment, each with the top's settings merged in.

use std::fmt;

use kwatt_engine::{Cap, PowerPolicy};
use kwatt_model::{Labels, Span};

use super::Timing;
use super::field::{Field, Named, Words};

const PERFORMANCE_SHARE: &str = "SIM_SA_HP_FRAC";

/// One arm of an experiment.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Variant {
    /// `None` in a scenario without variants.
    pub name: Option<String>,
    pub(super) description: Option<String>,
    /// What kwatt itself does to the cluster.
    pub kwatt: Kwatt,
    /// Joulie's settings, which count only where it is installed.
    pub joulie: Joulie,
    /// Helm's `--set` pairs for the simulator. See [`Variant::variables`].
    pub(crate) simulator_set: Labels,
}

/// What kwatt itself does to the cluster, in either mode.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Kwatt {
    /// `powerPolicy`.
    pub power_policy: Policy,
    /// `cpuCap`, on the CPUs of each node.
    pub cpu_cap: Option<Cap>,
    /// `gpuCap`, on each GPU.
    pub gpu_cap: Option<Cap>,
    /// `extender`.
    pub extender: Option<Extender>,
    // These reach a run as variables.
    pub(super) performance_share: Option<f64>,
    pub(super) cpu_eco_percent: Option<f64>,
    pub(super) gpu_eco_percent: Option<f64>,
}

/// Which nodes kwatt slows. It is shown as `--power-policy` takes it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Policy {
    /// None of them.
    #[default]
    None,
    /// A fixed share.
    Static,
    /// Those that performance jobs do not need.
    QueueAware,
}

impl Words for Policy {
    const WORDS: &[(&str, Self)] =
        &[("none", Self::None), ("static", Self::Static), ("queue-aware", Self::QueueAware)];
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.word())
    }
}

/// Whom the scheduler asks. It is shown as `kwatt cluster up --extender` takes it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Extender {
    /// kwatt's own, which places pods as a standalone run does.
    Builtin,
    /// The one below this URL.
    Url(String),
}

impl fmt::Display for Extender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Builtin => "builtin",
            Self::Url(url) => url,
        })
    }
}

/// Joulie's settings.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Joulie {
    /// Whether the file has such a block for the variant, or for all.
    pub(crate) is_given: bool,
    /// Whether the variant runs without Joulie.
    pub is_disabled: bool,
    /// Where its controller gets the power of nodes from.
    pub(crate) input_preset: Option<&'static str>,
    /// Helm's `--set` pairs.
    pub(crate) set: Labels,
    /// Helm's values files.
    pub(crate) values: Vec<Named>,
}

impl Variant {
    /// The `SIM_*` variables to run it with: the pairs `env.SIM_*` and `extraEnv.SIM_*` of
    /// `simulator.set`, and over those, what the `kwatt` block sets.
    pub fn variables(&self) -> Labels {
        let pairs = self.simulator_set.iter();
        let set = pairs.filter_map(|(key, value)| Some((variable(key)?.to_owned(), value.clone())));
        let own = [
            (PERFORMANCE_SHARE, self.kwatt.performance_share),
            ("SIM_SA_CPU_ECO_PCT", self.kwatt.cpu_eco_percent),
            ("SIM_SA_GPU_ECO_PCT", self.kwatt.gpu_eco_percent),
        ];
        let own = own.into_iter().filter_map(|(name, it)| Some((name.into(), it?.to_string())));
        set.chain(own).collect()
    }

    /// The keys of `simulator.set` that only a Helm chart could honour.
    pub(crate) fn idle_settings(&self) -> impl Iterator<Item = &str> {
        self.simulator_set.keys().map(String::as_str).filter(|key| variable(key).is_none())
    }

    /// The share of nodes that stay fast, under a static policy of kwatt's or of Joulie's.
    pub(crate) fn static_share(&self) -> Option<f64> {
        let share = if self.kwatt.power_policy == Policy::Static {
            self.variables().remove(PERFORMANCE_SHARE)
        } else if self.joulie.variable("POLICY_TYPE") == Some("static_partition") {
            self.joulie.variable("STATIC_HP_FRAC").map(String::from)
        } else {
            return None;
        };
        let share = share.and_then(|text| text.parse().ok());
        Some(share.filter(|it| (0.0..=1.0).contains(it)).unwrap_or(PowerPolicy::DEFAULT_SHARE))
    }

    pub(super) fn read_all(root: &Field) -> Vec<Self> {
        let top = Self::default().overlaid(root);
        let read = |field: &Field| {
            field.allow(&["name", "description", "joulie", "simulator", "kwatt"]);
            let description = field.get("description").text();
            let name = field.get("name").name();
            if crate::Folder::RESERVED.contains(&name.as_str()) {
                field.get("name").refuse("another name, since a run folder uses this one");
            }
            Self { name: Some(name), description, ..top.clone().overlaid(field) }
        };
        let variants: Vec<_> = root.get("variants").named_items().iter().map(read).collect();
        if variants.is_empty() { vec![top] } else { variants }
    }

    fn overlaid(mut self, field: &Field) -> Self {
        let simulator = field.get("simulator");
        simulator.allow(&["set"]);
        self.simulator_set.extend(simulator.get("set").labels());
        self.kwatt.overlay(&field.get("kwatt"));
        self.joulie.overlay(&field.get("joulie"));
        self
    }
}

fn variable(helm_key: &str) -> Option<&str> {
    let is_plain = |name: &str| name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
    let name = helm_key.strip_prefix("env.").or(helm_key.strip_prefix("extraEnv."));
    name.filter(|name| name.starts_with("SIM_") && is_plain(name))
}

impl Kwatt {
    fn overlay(&mut self, field: &Field) {
        #[rustfmt::skip]
        field.allow(&[
            "powerPolicy", "performanceShare", "cpuEcoPercent", "gpuEcoPercent", "cpuCap", "gpuCap",
            "extender",
        ]);
        self.power_policy = field.get("powerPolicy").word().unwrap_or(self.power_policy);
        let cap = "a power such as 250W, a share such as 60%, or none";
        overlay(&mut self.cpu_cap, &field.get("cpuCap"), cap, |text| text.parse().ok());
        overlay(&mut self.gpu_cap, &field.get("gpuCap"), cap, |text| text.parse().ok());
        let extender = "builtin, a URL such as http://127.0.0.1:8888, or none";
        overlay(&mut self.extender, &field.get("extender"), extender, |text| match text {
            "builtin" => Some(Extender::Builtin),
            url => (url.strip_prefix("http://"))
                .filter(|rest| !rest.is_empty() && rest.bytes().all(|it| it.is_ascii_graphic()))
                .map(|_| Extender::Url(url.to_owned())),
        });
        let percent = |key| {
            field.get(key).number("a number above 0 and up to 100", |it| it > 0.0 && it <= 100.0)
        };
        self.performance_share = field.get("performanceShare").share().or(self.performance_share);
        self.cpu_eco_percent = percent("cpuEcoPercent").or(self.cpu_eco_percent);
        self.gpu_eco_percent = percent("gpuEcoPercent").or(self.gpu_eco_percent);
    }
}

/// Replaces `setting` if the field is given. With `none`, a variant takes back the top's.
fn overlay<T>(setting: &mut Option<T>, field: &Field, expected: &str, read: fn(&str) -> Option<T>) {
    let read = |text: &str| if text == "none" { Some(None) } else { read(text).map(Some) };
    if let Some(given) = field.optional(expected, read) {
        *setting = given;
    }
}

impl Joulie {
    pub(crate) const PRESET_KEY: &str = "controllerManager.env.NODE_POWER_PRESET";
    /// The parts of a node whose power it reads.
    pub(crate) const POWER_SCOPE: &str = "components";
    pub(crate) const RESERVED: &str =
        "is not for a scenario to set; choose the input with joulie.inputPreset";

    /// The form in which it reads that power.
    pub(crate) fn telemetry(&self) -> &'static str {
        self.input_preset.unwrap_or("otel")
    }

    /// Whether this Helm key would take the power input out of the scenario's hands.
    pub(crate) fn is_reserved(key: &str) -> bool {
        key.split('.').any(|part| part.starts_with("NODE_POWER_") || part.starts_with("FACILITY_"))
    }

    /// All that Helm is to `--set`, the preset included.
    pub fn pairs(&self) -> Labels {
        let preset = self.input_preset.map(|preset| (Self::PRESET_KEY.into(), preset.into()));
        self.set.clone().into_iter().chain(preset).collect()
    }

    /// The time between two decisions of its controller.
    pub(crate) fn reconcile_interval(&self, timing: Timing) -> Span {
        let set = self.set.get("controllerManager.env.RECONCILE_INTERVAL");
        let usual = Span::from_secs(if timing == Timing::Dev { 10 } else { 60 });
        set.and_then(|text| text.parse().ok()).unwrap_or(usual)
    }

    /// For how long its extender goes by what it has read.
    pub(crate) fn cache_ttl(&self) -> Span {
        self.variable("CACHE_TTL").and_then(|text| text.parse().ok()).unwrap_or(Span::from_secs(30))
    }

    /// What `set` gives a variable of any component.
    fn variable(&self, name: &str) -> Option<&str> {
        let mut pairs = self.set.iter().filter(|_| !self.is_disabled);
        pairs.find(|(key, _)| key.rsplit('.').next() == Some(name)).map(|(_, value)| &**value)
    }

    fn overlay(&mut self, field: &Field) {
        field.allow(&["enabled", "inputPreset", "set", "values"]);
        self.is_given |= field.is_present();
        self.is_disabled = field.get("enabled").switch().map_or(self.is_disabled, |on| !on);
        let preset = field.get("inputPreset").one_of(&["otel", "kepler", "kepler-legacy"]);
        self.input_preset = preset.or(self.input_preset);
        let set = field.get("set");
        for (_, pair) in set.entries().iter().filter(|(key, _)| Self::is_reserved(key)) {
            pair.fault(Self::RESERVED);
        }
        self.set.extend(set.labels());
        let files = field.get("values").items();
        self.values.extend(files.iter().map(|file| file.named("the path of a values file")));
    }
}
