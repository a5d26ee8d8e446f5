//! From a Batsim profile to the stages of a job.

use std::sync::Arc;

use foldhash::HashMap;
use kwatt_model::{Effort, Span, Stage};
use serde_json::Value;

use super::Document;
use crate::json::{self, Fields, Problem};
use crate::limits::{DEEPEST_PROFILE, MOST_STAGES};
use crate::trace::{SECONDS, whole};
use crate::{InputError, excerpt};

const AMOUNT: &str = "a number of at least 0";
const TYPES: &str = "delay, parallel, parallel_homogeneous, parallel_homogeneous_total or \
                     composed, or Batsim 5's name for one of them";

/// What a job does.
#[derive(Debug, Clone)]
pub(super) struct Program {
    pub(super) stages: Arc<[Stage]>,
    /// That of all stages.
    pub(super) work: Span,
    pub(super) fails: bool,
    /// The length of each stage, before it was rounded.
    seconds: Arc<[f64]>,
    /// How many compositions lie inside one another in it.
    depth: usize,
}

/// The programs so far, by profile and number of hosts. A profile that no job uses is never read.
pub(super) struct Profiles {
    flops: f64,
    known: HashMap<(String, u32), Program>,
    /// The compositions that are being read, the outermost first.
    open: Vec<String>,
    stages: usize,
}

enum Profile {
    Simple(f64, Effort),
    Sequence { names: Vec<String>, repeat: u32 },
}

impl Profiles {
    pub(super) fn new(flops: f64) -> Self {
        Self { flops, known: HashMap::default(), open: Vec::new(), stages: 0 }
    }

    /// What the profile `name` does on so many `hosts`. `blame` places a problem with the name.
    pub(super) fn program(
        &mut self,
        document: &Document,
        name: &str,
        hosts: u32,
        blame: &dyn Fn(Problem) -> InputError,
    ) -> Result<Program, InputError> {
        let key = (name.to_owned(), hosts);
        let known = self.known.get(&key);
        if self.open.len() + known.map_or(0, |program| program.depth) > DEEPEST_PROFILE {
            return Err(blame(format!("profiles are nested over {DEEPEST_PROFILE} deep")));
        } else if let Some(program) = known {
            return Ok(program.clone());
        } else if self.open.contains(&key.0) {
            return Err(blame(format!("the profile {} contains itself", excerpt(name))));
        }
        let place = (document.profiles.get(name))
            .ok_or_else(|| blame(format!("there is no profile {}", excerpt(name))))?;
        let refuse =
            |problem| document.error(place, format_args!("profile {}: {problem}", excerpt(name)));
        let fields = Fields::parse(&document.text[place.clone()]).map_err(refuse)?;
        let code = fields.optional("ret", "a whole number", Value::as_i64).map_err(refuse)?;

        let mut draft = Draft::default();
        match Profile::of(&fields, hosts, self.flops).map_err(refuse)? {
            Profile::Simple(seconds, effort) => draft.push(seconds, &effort),
            Profile::Sequence { names, repeat } => {
                self.open.push(key.0.clone());
                for part in names {
                    draft.append(&self.program(document, &part, hosts, &refuse)?);
                    self.allow(draft.parts.len()).map_err(refuse)?;
                    // As in Batsim, a part that fails ends the whole.
                    if draft.fails {
                        break;
                    }
                }
                self.open.pop();
                if !draft.fails {
                    draft.repeat(repeat, |stages| self.allow(stages)).map_err(refuse)?;
                }
            }
        }
        draft.fails |= code.is_some_and(|code| code != 0);
        self.stages += draft.parts.len() - draft.parts.len().min(1);
        Ok(self.known.entry(key).or_insert(draft.finish()).clone())
    }

    fn allow(&self, stages: usize) -> Result<(), Problem> {
        match self.stages.saturating_add(stages) <= MOST_STAGES {
            true => Ok(()),
            false => Err(format!("the workload's sequences unroll to over {MOST_STAGES} steps")),
        }
    }
}

impl Profile {
    fn of(fields: &Fields, hosts: u32, flops: f64) -> Result<Self, Problem> {
        let kind = fields.required("type", TYPES, Value::as_str)?;
        let homogeneous = |is_total: bool| {
            refuse_traffic(fields, kind)?;
            let each = fields.required("cpu", AMOUNT, amount)?;
            let each = if is_total { each / f64::from(hosts) } else { each };
            Ok(Self::Simple(each / flops, Effort::Even))
        };
        let needs = |model| Err(format!("the type {kind} needs {model} model, which kwatt lacks"));
        match kind {
            "delay" | "DelayProfile" => {
                let seconds = |value| amount(value).filter(|it| Span::try_from_secs(*it).is_some());
                Ok(Self::Simple(fields.required("delay", SECONDS, seconds)?, Effort::Wait))
            }
            "parallel_homogeneous" | "msg_par_hg" => homogeneous(false),
            "parallel_homogeneous_total" | "msg_par_hg_tot" => homogeneous(true),
            "ParallelTaskHomogeneousProfile" => {
                let strategies =
                    ["DefinedAmountsUsedForEachValue", "DefinedAmountsSpreadUniformly"];
                let place = |it: &Value| strategies.iter().position(|name| it == name);
                let found = fields.optional("generation_strategy", &strategies.join(" or "), place);
                homogeneous(found? == Some(1))
            }
            "parallel" | "msg_par" | "ParallelTaskProfile" => {
                refuse_traffic(fields, kind)?;
                Self::parallel(fields, hosts, flops)
            }
            "composed" | "SequentialCompositionProfile" => Self::sequence(fields),
            "smpi" | "usage_trace" | "TraceReplayProfile" => needs("a trace"),
            "parallel_homogeneous_pfs"
            | "msg_par_hg_pfs0"
            | "msg_par_hg_pfs_tiers"
            | "data_staging"
            | "send"
            | "recv"
            | "ParallelTaskOnStorageHomogeneousProfile"
            | "ParallelTaskDataStagingBetweenStoragesProfile" => needs("a network"),
            _ => Err(format!("type is {}, expected {TYPES}", excerpt(kind))),
        }
    }

    fn parallel(fields: &Fields, hosts: u32, flops: f64) -> Result<Self, Problem> {
        let expected = format!("a number of at least 0 for each of the job's {hosts} hosts");
        let amounts = fields.required("cpu", &expected, |value| {
            let list = value.as_array().filter(|list| list.len() == hosts as usize)?;
            list.iter().map(amount).collect::<Option<Vec<_>>>()
        })?;
        let largest = amounts.iter().copied().fold(0.0, f64::max);
        let effort = match amounts.iter().all(|amount| *amount == largest) {
            true => Effort::Even,
            false => Effort::Uneven(amounts.iter().map(|amount| amount / largest).collect()),
        };
        Ok(Self::Simple(largest / flops, effort))
    }

    fn sequence(fields: &Fields) -> Result<Self, Problem> {
        let names = fields.required("seq", "a list of profile names", |value| {
            value.as_array().filter(|list| !list.is_empty())?.iter().map(json::name).collect()
        })?;
        let times = |key| {
            let count = |value: &Value| whole(value.as_f64()?).filter(|count| *count > 0);
            fields.optional(key, "a whole number above 0", count)
        };
        Ok(Self::Sequence { names, repeat: times("repeat")?.or(times("nb")?).unwrap_or(1) })
    }
}

fn amount(value: &Value) -> Option<f64> {
    value.as_f64().filter(|amount| *amount >= 0.0)
}

fn refuse_traffic(fields: &Fields, kind: &str) -> Result<(), Problem> {
    let total = |value: &Value| match value {
        Value::Array(each) => each.iter().map(amount).sum(),
        single => amount(single),
    };
    match fields.optional("com", "numbers of at least 0", total)? {
        Some(bytes) if bytes > 0.0 => Err(format!(
            "the type {kind} with a com above 0 needs a network model, which kwatt lacks"
        )),
        _ => Ok(()),
    }
}

/// A program in the making. Neighbours of equal effort are one part.
#[derive(Default)]
struct Draft {
    parts: Vec<(f64, Effort)>,
    fails: bool,
    depth: usize,
}

impl Draft {
    fn push(&mut self, seconds: f64, effort: &Effort) {
        match self.parts.last_mut() {
            Some((sum, last)) if last == effort => *sum += seconds,
            _ if seconds > 0.0 => self.parts.push((seconds, effort.clone())),
            _ => {}
        }
    }

    fn append(&mut self, program: &Program) {
        for (seconds, stage) in program.seconds.iter().zip(&*program.stages) {
            self.push(*seconds, &stage.effort);
        }
        (self.fails, self.depth) = (program.fails, self.depth.max(program.depth + 1));
    }

    fn repeat(
        &mut self,
        times: u32,
        allow: impl FnOnce(usize) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        if self.parts.len() <= 1 {
            self.parts.iter_mut().for_each(|(seconds, _)| *seconds *= f64::from(times));
            return Ok(());
        }
        allow(self.parts.len().saturating_mul(times as usize))?;
        let once = self.parts.clone();
        for (seconds, effort) in (1..times).flat_map(|_| &once) {
            self.push(*seconds, effort);
        }
        Ok(())
    }

    fn finish(self) -> Program {
        let stage = |(seconds, effort): &(f64, Effort)| Stage {
            work: Span::try_from_secs(*seconds).unwrap_or(Span::LONGEST_INPUT),
            effort: effort.clone(),
        };
        let stages: Arc<[Stage]> = self.parts.iter().map(stage).collect();
        Program {
            work: stages.iter().fold(Span::ZERO, |sum, stage| sum + stage.work),
            seconds: self.parts.iter().map(|(seconds, _)| *seconds).collect(),
            stages,
            fails: self.fails,
            depth: self.depth,
        }
    }
}
