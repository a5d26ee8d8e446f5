//! Batsim's workloads: one JSON document with jobs and the profiles that say what they do.

mod bounded;
mod profiles;

use std::cell::Cell;
use std::fmt;
use std::io::{BufReader, Read};
use std::ops::Range;
use std::sync::Arc;
use std::vec;

use foldhash::HashMap;
use kwatt_model::{Behaviour, Demand, Effort, Ending, Intent, Job, Owner, Span, Time, Work};
use serde::de::{Deserializer as _, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::feed::{Parsed, Parser};
use super::ids::{self, SeenIds};
use super::{MachineSize, SECONDS, whole};
use crate::json::{self, Fields, Problem};
use crate::limits::{LARGEST_DATA_SET, LONGEST_LINE};
use crate::text::{Lines, Source, read_at_most};
use crate::{InputError, excerpt};
use profiles::Profiles;

const HOSTS: &str = "a whole number of hosts above 0";

/// Whether `source` starts with an object that has a workload's keys. It need not be whole.
pub(super) fn is_workload(source: &Source) -> Result<bool, InputError> {
    struct Keys<'a>(&'a mut bool);

    impl<'de> Visitor<'de> for Keys<'_> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
            while let Some(key) = map.next_key::<String>()? {
                // The records of a pod trace have a type, and one of them may count the jobs.
                *self.0 = match key.as_str() {
                    "jobs" | "nb_res" | "profiles" => true,
                    "type" => false,
                    _ => *self.0,
                };
                if ["nb_res", "profiles", "type"].contains(&key.as_str()) {
                    break;
                }
                map.next_value::<IgnoredAny>()?;
            }
            Ok(())
        }
    }

    // No record of a pod trace is longer, so what comes later cannot change the answer.
    let start = source.open(Arc::default())?.take(LONGEST_LINE as u64);
    let (mut found, text) = (false, BufReader::new(start));
    // Whatever is wrong with the text is for the reader of its format to report.
    let _ = serde_json::Deserializer::from_reader(text).deserialize_map(Keys(&mut found));
    Ok(found)
}

/// The largest machine that any of these workloads was made for.
pub(super) fn machine(sources: &[Source]) -> Result<MachineSize, InputError> {
    let larger = |most: Option<u32>, source| Ok(most.max(Document::read(source)?.nodes));
    let nodes = sources.iter().try_fold(None, larger);
    nodes.map(|nodes| MachineSize { nodes, processors: None })
}

/// A workload's text, and where its jobs and profiles are in it.
struct Document {
    source: Source,
    text: String,
    nodes: Option<u32>,
    jobs: vec::IntoIter<Range<usize>>,
    profiles: HashMap<String, Range<usize>>,
}

impl Document {
    fn read(source: &Source) -> Result<Self, InputError> {
        #[derive(serde::Deserialize)]
        struct Outline<'a> {
            #[serde(borrow)]
            nb_res: Option<&'a RawValue>,
            #[serde(deserialize_with = "bounded::list")]
            jobs: Vec<&'a RawValue>,
            #[serde(deserialize_with = "bounded::entries")]
            profiles: Vec<(String, &'a RawValue)>,
        }

        let text = read_at_most(source, LARGEST_DATA_SET)?;
        let Outline { nb_res, jobs, profiles } = serde_json::from_str(&text).map_err(|error| {
            InputError::new(source, json::not_json(&error)).at_line(error.line() as u64)
        })?;
        let place = |value: &RawValue| {
            let start = value.get().as_ptr().addr() - text.as_ptr().addr();
            start..start + value.get().len()
        };
        let count = |value: &RawValue| {
            let nodes = value.get().parse().ok().and_then(whole).filter(|nodes| *nodes > 0);
            nodes.ok_or_else(|| {
                let error = InputError::field(source, "nb_res", value.get(), HOSTS);
                error.at_line(line_at(&text, place(value).start))
            })
        };
        Ok(Self {
            nodes: nb_res.map(count).transpose()?,
            jobs: jobs.into_iter().map(place).collect::<Vec<_>>().into_iter(),
            profiles: profiles.into_iter().map(|(name, value)| (name, place(value))).collect(),
            source: source.clone(),
            text,
        })
    }

    fn error(&self, place: &Range<usize>, problem: impl fmt::Display) -> InputError {
        InputError::new(&self.source, problem).at_line(line_at(&self.text, place.start))
    }
}

fn line_at(text: &str, offset: usize) -> u64 {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count() as u64 + 1
}

pub(super) struct Batsim {
    flops: f64,
    files_opened: Cell<u32>,
    seen: SeenIds,
}

pub(super) struct File {
    document: Document,
    /// Its place among the files of the trace.
    number: u32,
    profiles: Profiles,
}

impl Batsim {
    /// For hosts that compute so many `flops` a second at full speed.
    pub(super) fn new(flops: f64) -> Self {
        Self { flops, files_opened: Cell::new(0), seen: SeenIds::default() }
    }
}

impl Parser for Batsim {
    type File = File;
    type Row = (u64, Box<Job>);

    fn open(&self, lines: Lines) -> Result<File, InputError> {
        let number = self.files_opened.replace(self.files_opened.get() + 1);
        let document = Document::read(lines.source())?;
        Ok(File { document, number, profiles: Profiles::new(self.flops) })
    }

    fn parse(
        &mut self,
        File { document, number, profiles }: &mut File,
        index: u64,
    ) -> Result<Option<Parsed<Self::Row>>, InputError> {
        let Some(place) = document.jobs.next() else { return Ok(None) };
        let unnamed = |problem| document.error(&place, format_args!("a job: {problem}"));
        let fields = Fields::parse(&document.text[place.clone()]).map_err(unnamed)?;
        let own_id = fields.required("id", "a string or a number", json::name).map_err(unnamed)?;
        let refuse = |problem: Problem| {
            document.error(&place, format_args!("job {}: {problem}", excerpt(&own_id)))
        };
        // Each workload counts its own jobs.
        let id = if *number == 0 { own_id.clone() } else { format!("w{number}!{own_id}") };
        if !self.seen.insert(&id) {
            return Err(document.error(&place, ids::repeated(&own_id)));
        }
        let Request { submit, nodes, limit, profile, user } =
            Request::of(&fields).map_err(refuse)?;
        let program = profiles.program(document, &profile, nodes, &refuse)?;
        if program.work >= Span::LONGEST_INPUT && limit.is_none() {
            return Err(refuse(
                "it would run for over a thousand years, and has no walltime".into(),
            ));
        }
        let computes = program.stages.iter().any(|stage| stage.effort != Effort::Wait);
        let load = f64::from(computes);
        let job = Job {
            has_hard_limit: limit.is_some(),
            work: Work { cpu: program.work, gpu: Span::ZERO },
            stages: Some(program.stages),
            ending: if program.fails { Ending::Failed } else { Ending::Completed },
            behaviour: Behaviour {
                cpu_utilization: load,
                cpu_sensitivity: load,
                gpu_utilization: 0.0,
                ..Behaviour::FULL_LOAD
            },
            intent: Intent(profile.into()),
            owner: Owner {
                user: user.into(),
                account: format!("w{number}").into(),
                ..Owner::default()
            },
            ..Job::batch(id.into(), submit, Demand::Nodes(nodes), program.work, limit)
        };
        Ok(Some(Parsed::Job((index, Box::new(job)))))
    }

    fn rank((index, job): &Self::Row) -> (Time, u64) {
        (job.submit, *index)
    }

    fn job(&self, (_, job): Self::Row) -> Job {
        *job
    }
}

/// What a job's own fields say.
struct Request {
    submit: Time,
    nodes: u32,
    limit: Option<Span>,
    profile: String,
    user: String,
}

impl Request {
    fn of(job: &Fields) -> Result<Self, Problem> {
        let walltime = |seconds: f64| match seconds == -1.0 {
            true => Some(None),
            false => Span::try_from_secs(seconds).filter(|limit| *limit > Span::ZERO).map(Some),
        };
        let limit =
            job.optional("walltime", "seconds above 0, or -1", |it| walltime(it.as_f64()?))?;
        let submit = job.required("subtime", SECONDS, |it| Span::try_from_secs(it.as_f64()?))?;
        // Batsim leaves any other field to the scheduler, so an odd user is no error.
        let user = |key| job.optional(key, "", json::name).ok().flatten();
        Ok(Self {
            submit: Time::at(submit),
            nodes: job.required("res", HOSTS, |it| whole(it.as_f64()?).filter(|res| *res > 0))?,
            limit: limit.flatten(),
            profile: job.required("profile", "the name of a profile", json::name)?,
            user: user("user").or_else(|| user("user_id")).unwrap_or_default(),
        })
    }
}
