//! FastSim's YAML, which names the files of a dump and overrides its settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kwatt_formats::text::{Source, read_source};
use kwatt_formats::yaml::{Content, Meaning, Value};
use kwatt_formats::{InputError, excerpt};
use kwatt_model::{BadValue, Span, Watts};

use crate::conf::Setting;
use crate::files::{Files, Kind};
use crate::notes::Notes;
use crate::{Options, PowerOptions, instant, value};

const RESERVATIONS: &[Kind] = &[Kind::CurrentReservations, Kind::PastReservations];
const REQUIRED_DUMPS: [(&str, Kind); 4] = [
    ("job_dump", Kind::Jobs),
    ("assocs_dump", Kind::Associations),
    ("qos_dump", Kind::Qos),
    ("node_events_dump", Kind::Events),
];
/// Keys that mean what they do in `slurm.conf`, and FastSim's own timer.
const SLURM_KEYS: &str = "default_queue_depth sched_interval sched_min_interval batch_sched_delay \
    bf_interval bf_max_time bf_resolution bf_window bf_max_job_test bf_yield_interval \
    bf_yield_sleep bf_continue defer approx_bf_try_per_sec max_switch_wait KillWait OverTimeLimit \
    JobRequeue PriorityCalcPeriod PriorityWeightAge PriorityWeightFairshare PriorityWeightJobSize \
    PriorityWeightPartition PriorityWeightQOS";
const KEYS_IN_DAYS: [&str; 2] = ["PriorityMaxAge", "PriorityDecayHalfLife"];
const BLADE: u32 = 4;
const USUAL_NODE_POWER: Watts = Watts(600.0);

/// The keys of a FastSim YAML that are about neither the site nor its jobs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FastSim {
    /// The floor on a run time in bounded slowdown.
    pub bd_threshold: Span,
    /// The event times between checkpoints.
    pub save_interval_steps: u64,
    /// A table of watts for each node, by job.
    pub predicted_power: Option<PathBuf>,
    /// A table of seconds, by job.
    pub predicted_runtime: Option<PathBuf>,
}

/// What a YAML says besides its files and the [`Options`].
pub(crate) struct Config {
    pub(crate) overrides: Vec<Setting>,
    /// How many users without jobs to drop from the tree.
    pub(crate) excess_users: usize,
    pub(crate) others: FastSim,
}

/// Whether this text starts such a YAML.
pub(crate) fn is_yaml(text: &str) -> bool {
    REQUIRED_DUMPS.iter().any(|(key, _)| {
        text.match_indices(key).any(|(at, _)| {
            let before = text[..at].trim_end_matches([' ', '"', '\'']);
            let after = text[at + key.len()..].trim_start_matches([' ', '"', '\'']);
            (before.is_empty() || before.ends_with(['\n', '{', ','])) && after.starts_with(':')
        })
    })
}

/// Reads a YAML. Its files are added to `files`, and it fills in what `options` leave open.
pub(crate) fn read(
    source: &Source,
    path: &Path,
    files: &mut Files,
    options: &mut Options,
    notes: &mut Notes,
) -> Result<Config, InputError> {
    let mut yaml = Yaml::parse(source, path)?;
    yaml.add_files(files, options)?;
    yaml.complete(options)?;
    let minutes = |text: &str| value::seconds(text).map(|span| span.scaled(60.0));
    let config = Config {
        overrides: yaml.overrides()?,
        excess_users: yaml.get("approx_excess_assocs", value::count)?.unwrap_or(0) as usize,
        others: FastSim {
            bd_threshold: yaml.get("bd_threshold", minutes)?.unwrap_or(Span::from_secs(3_600)),
            save_interval_steps: yaml
                .get("save_interval_steps", value::count)?
                .unwrap_or(50_000)
                .into(),
            predicted_power: yaml.path("predicted_power")?,
            predicted_runtime: yaml.path("predicted_runtime")?,
        },
    };
    yaml.warn(&config, options, notes)?;
    Ok(config)
}

/// The keys that have not been read yet.
struct Yaml<'a> {
    source: Arc<str>,
    folder: &'a Path,
    entries: BTreeMap<String, Value>,
}

impl<'a> Yaml<'a> {
    fn parse(source: &Source, path: &'a Path) -> Result<Self, InputError> {
        let document = Value::parse(&source.to_string(), &read_source(source)?)?;
        let Content::Mapping(entries) = document.content else {
            return Err(document.refuse("the document", "keys with their values"));
        };
        let entries = entries.into_iter().collect();
        let folder = path.parent().unwrap_or(Path::new(""));
        Ok(Self { source: source.to_string().into(), folder, entries })
    }

    fn add_files(&mut self, files: &mut Files, options: &mut Options) -> Result<(), InputError> {
        for (key, kind) in REQUIRED_DUMPS {
            self.require(key)?;
            self.file(key)?.map_or(Ok(()), |path| files.add_table(&path, &[kind]))?;
        }
        if !self.entries.contains_key("resv_dump") {
            self.require("resv_dump_current")?;
            self.require("resv_dump_historic")?;
        }
        for key in ["resv_dump", "resv_dump_current", "resv_dump_historic"] {
            self.file(key)?.map_or(Ok(()), |path| files.add_table(&path, RESERVATIONS))?;
        }
        if let Some(path) = self.file("supplementary_resv")? {
            files.add_table(&path, &[Kind::ReservedJobs])?;
        }
        if options.slurm_conf.is_none() {
            self.require("slurm_conf")?;
            options.slurm_conf = self.file("slurm_conf")?;
        }
        self.entries.remove("slurm_conf");
        Ok(())
    }

    fn complete(&mut self, options: &mut Options) -> Result<(), InputError> {
        let given = options.clone();
        let zone = &given.timezone;
        let watts = |text: &str| value::amount(text).map(Watts);
        if given.partitions.is_empty() {
            self.require("considered_partitions")?;
            let entry = self.entries["considered_partitions"].clone();
            options.partitions = self.list("considered_partitions")?;
            if options.partitions.is_empty() {
                return Err(
                    entry.report("considered_partitions is empty, which excludes every job")
                );
            }
        }
        self.entries.remove("considered_partitions");
        options.impromptu.extend(self.list("impromptu_reservation_names")?);
        options.sim_start = given.sim_start.or(self.get("sim_start", |text| instant(text, zone))?);
        options.sim_end = given.sim_end.or(self.get("sim_end", |text| instant(text, zone))?);
        options.warm_start = given.warm_start.or(self.get("initialize", value::switch)?);
        options.switch_nodes = given.switch_nodes.or(self.get("max_switch_nodes", value::count)?);
        let has_blades = self.get("nodes_down_in_blades", value::switch)?.unwrap_or(false);
        options.blade_size = given.blade_size.or(has_blades.then_some(BLADE));
        let node_power = self.get("Pdefault", watts)?.unwrap_or(USUAL_NODE_POWER);
        options.default_node_power = given.default_node_power.or(Some(node_power));
        let power = given.power;
        options.power = PowerOptions {
            weight: power.weight.or(self.get("power_weight", value::amount)?),
            least: power.least.or(self.get("Pmin", watts)?),
            most: power.most.or(self.get("Pmax", watts)?),
            boost_start: power.boost_start.or(self.get("power_time_boost_start", value::amount)?),
            boost_end: power.boost_end.or(self.get("power_time_boost_end", value::amount)?),
            alpha: power.alpha.or(self.get("power_alpha", value::amount)?),
        };
        Ok(())
    }

    fn overrides(&mut self) -> Result<Vec<Setting>, InputError> {
        let mut overrides = Vec::new();
        for key in SLURM_KEYS.split(' ') {
            overrides.extend(self.take(key)?);
        }
        for key in KEYS_IN_DAYS {
            if let Some(mut setting) = self.take(key)? {
                setting.value = format!("{}-0", setting.parse(value::amount)?);
                overrides.push(setting);
            }
        }
        Ok(overrides)
    }

    /// Names the keys that have no effect.
    fn warn(
        mut self,
        config: &Config,
        options: &Options,
        notes: &mut Notes,
    ) -> Result<(), InputError> {
        let is_set =
            |setting: &Setting| !value::is_one_of(&setting.value, &["default", "false", "0"]);
        for key in ["system", "hpe_restrictlong_sliding_reservations"] {
            if let Some(setting) = self.take(key)?.filter(is_set) {
                let problem = "is one site's own rule, and has no effect";
                notes.add(setting.error(format_args!("{key} {problem}")));
            }
        }
        for key in ["power_beta", "power_gamma", "re_fp"] {
            if let Some(setting) = self.take(key)? {
                notes.add(setting.error(format_args!("{key} has no effect, as in FastSim")));
            }
        }
        let switch_wait = config.overrides.iter().find(|setting| setting.is("max_switch_wait"));
        if let (Some(setting), None) = (switch_wait.filter(|wait| is_set(wait)), options.rack_size)
        {
            notes.add(setting.error("max_switch_wait has no effect without --rack-size"));
        }
        for (key, entry) in &self.entries {
            let problem = format!("the key {} is unknown, and has no effect", excerpt(key));
            notes.add(entry.report(problem));
        }
        Ok(())
    }

    fn require(&self, key: &str) -> Result<(), InputError> {
        match self.entries.contains_key(key) {
            true => Ok(()),
            false => Err(InputError::new(&self.source, format_args!("the key {key} is missing"))),
        }
    }

    /// A single value, unless it is missing or empty.
    fn take(&mut self, key: &str) -> Result<Option<Setting>, InputError> {
        let Some(entry) = self.entries.remove(key) else { return Ok(None) };
        let setting =
            Setting::new(key, &scalar(key, &entry)?, &self.source, entry.report("").line());
        Ok(Some(setting).filter(|setting| !matches!(&*setting.value, "" | "None")))
    }

    fn get<T>(
        &mut self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, BadValue>,
    ) -> Result<Option<T>, InputError> {
        self.take(key)?.map(|setting| setting.parse(parse)).transpose()
    }

    fn list(&mut self, key: &str) -> Result<Vec<String>, InputError> {
        let Some(Content::List(items)) = self.entries.get(key).map(|entry| &entry.content) else {
            let single = self.take(key)?;
            return Ok(single.iter().flat_map(Setting::items).map(|item| item.key).collect());
        };
        let names = items.iter().map(|item| scalar(key, item)).collect();
        self.entries.remove(key);
        names
    }

    /// A path from the working directory, or else from the YAML.
    fn path(&mut self, key: &str) -> Result<Option<PathBuf>, InputError> {
        Ok(self.take(key)?.map(|setting| self.locate(&setting.value)))
    }

    /// The same, for a file that must be there.
    fn file(&mut self, key: &str) -> Result<Option<PathBuf>, InputError> {
        let Some(setting) = self.take(key)? else { return Ok(None) };
        Some(self.locate(&setting.value)).filter(|path| path.exists()).map(Some).ok_or_else(|| {
            let places = "neither in the working directory nor beside this file";
            setting.error(format_args!("{key} is {:?}, which is {places}", setting.value))
        })
    }

    fn locate(&self, path: &str) -> PathBuf {
        if Path::new(path).exists() { path.into() } else { self.folder.join(path) }
    }
}

fn scalar(key: &str, value: &Value) -> Result<String, InputError> {
    match &value.content {
        Content::Null => Ok(String::new()),
        // YAML has more ways to write a number than Slurm, such as `1_000`.
        Content::Scalar(text, Meaning::Number(number)) if text.parse::<f64>().is_err() => {
            Ok(number.to_string())
        }
        Content::Scalar(text, _) => Ok(text.clone()),
        Content::List(_) | Content::Mapping(_) => Err(value.refuse(key, "one value")),
    }
}
