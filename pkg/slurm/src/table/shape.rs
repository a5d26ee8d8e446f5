//! What a column's values look like. Slurm quotes nothing, so only that tells where a field ends.

use kwatt_formats::table::is_date;

use crate::host_list;
use crate::sacct::State;
use crate::value::{self, is_blank};

/// A loose test of a value. Whoever reads the value checks it in full.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Anything on one line, without a delimiter.
    Plain,
    Time,
    /// A time that every row has.
    Submit,
    Duration,
    Number,
    JobId,
    State,
    ExitCode,
    /// Words with commas between them.
    List,
    Tres,
    Hosts,
    /// Anything at all.
    Free(Prose),
}

/// A kind of free text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Prose {
    JobName,
    Command,
    Path,
    Other,
}

impl Shape {
    /// The shape of a column of `sacct`, `sacctmgr`, `sinfo` or `sreport`, by its name's letters.
    pub(crate) fn of(column: &str, is_sacct: bool) -> Self {
        match column {
            "jobid" => Self::JobId,
            "submit" => Self::Submit,
            "eligible" | "start" | "end" => Self::Time,
            "timestart" | "timeend" | "starttime" | "endtime" => Self::Time,
            "elapsed" | "elapsedraw" | "timelimit" | "timelimitraw" => Self::Duration,
            "allocnodes" | "reqnodes" | "nnodes" | "alloccpus" | "reqcpus" | "ncpus" => {
                Self::Number
            }
            "consumedenergy" | "consumedenergyraw" | "reqmem" | "priority" => Self::Number,
            "state" if is_sacct => Self::State,
            "exitcode" | "derivedexitcode" => Self::ExitCode,
            "flags" | "partition" | "preempt" | "allocgres" | "reqgres" | "licenses" => Self::List,
            "nodelist" | "nodes" => Self::Hosts,
            "jobname" => Self::Free(Prose::JobName),
            "submitline" => Self::Free(Prose::Command),
            "workdir" => Self::Free(Prose::Path),
            "reason" if !is_sacct => Self::Free(Prose::Other),
            "comment" | "admincomment" | "systemcomment" | "constraints" | "container"
            | "extra" | "stdin" | "stdout" | "stderr" => Self::Free(Prose::Other),
            _ if column.contains("tres") && is_sacct || column.contains("maxtres") => Self::Tres,
            "grptres" => Self::Tres,
            _ => Self::Plain,
        }
    }

    pub(super) fn is_free(self) -> bool {
        matches!(self, Self::Free(_))
    }

    pub(super) fn is_time(self) -> bool {
        matches!(self, Self::Time | Self::Submit)
    }

    pub(super) fn is_typed(self) -> bool {
        self.is_time()
            || matches!(self, Self::Duration | Self::Number | Self::JobId | Self::ExitCode)
    }

    /// Whether a value can have this delimiter in it.
    pub(super) fn may_hold(self, delimiter: &str) -> bool {
        let is_list = matches!(self, Self::List | Self::Tres | Self::Hosts | Self::JobId);
        self.is_free() || is_list && delimiter == ","
    }

    pub(super) fn matches(self, text: &str) -> bool {
        let bytes = text.as_bytes();
        let is_numeric = |others: &[u8]| {
            bytes.first().is_some_and(u8::is_ascii_digit)
                && bytes.iter().all(|byte| byte.is_ascii_digit() || others.contains(byte))
        };
        let is_one_line = || !bytes.contains(&b'\n');
        let matches = match self {
            Self::Free(_) => true,
            Self::Plain => is_one_line(),
            Self::Time => {
                let is_usual = || text.len() >= 8 && is_numeric(b"-:T +./ZUCAMP");
                has_time_marks(bytes)
                    || text == "0"
                    || is_usual()
                    || text.len() < 64 && is_date(text)
            }
            Self::Submit => return !is_blank(text) && Self::Time.matches(text),
            Self::Duration => {
                is_numeric(b":-.") || value::is_one_of(text.trim_end_matches('+'), &LIMIT_WORDS)
            }
            Self::Number => {
                let is_mark =
                    |c: char| c.is_ascii_digit() || " \u{a0}\u{202f}\u{2009}'’,.".contains(c);
                is_numeric(b".KMGTPkmgtpncBeE+-?,")
                    || text.starts_with(|c: char| c.is_ascii_digit()) && text.chars().all(is_mark)
            }
            Self::JobId => return is_job_id(text),
            Self::State => return State::parse(text).is_ok(),
            Self::ExitCode => is_numeric(b":"),
            Self::List => is_one_line() && !text.ends_with(',') && !text.starts_with(','),
            Self::Tres => is_one_line() && is_one_tres_list(text),
            Self::Hosts => is_one_line() && !text.contains(['=']) && is_one_host_list(text),
        };
        matches || is_blank(text)
    }

    /// What a value that does not match should have been.
    pub(super) fn expected(self) -> &'static str {
        match self {
            Self::Time | Self::Submit => "a time such as 2024-01-31T13:05:00",
            Self::Duration => "a duration such as 01:30:00 or 2-12:00:00",
            Self::Number => "a number, 0 or more",
            Self::JobId => "an id such as 17, 35_4 or 10+1",
            Self::State => "a state such as COMPLETED",
            Self::ExitCode => "status:signal",
            Self::Tres => "a list such as cpu=4,mem=8G,node=1",
            Self::Hosts => "a host list such as node[01-04,08]",
            Self::Plain | Self::List | Self::Free(_) => "names on one line",
        }
    }
}

/// With `Partition_Limit` as a column of fixed width cuts it.
const LIMIT_WORDS: [&str; 4] = ["Partition_Limit", "Partition", "INFINITE", "-1"];

/// A short cut for a time as Slurm prints it.
fn has_time_marks(text: &[u8]) -> bool {
    text.len() == 19
        && matches!((text[0], text[18]), (b'1' | b'2', b'0'..=b'9'))
        && [text[4], text[7], text[10], text[13], text[16]] == *b"--T::"
}

fn is_job_id(text: &str) -> bool {
    let (job, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let is_rest = match rest.strip_prefix("_[") {
        Some(tasks) => {
            let is_in_list = |byte: u8| byte.is_ascii_digit() || b",-:%.".contains(&byte);
            tasks.ends_with([']', '+', '.']) && tasks[..tasks.len() - 1].bytes().all(is_in_list)
        }
        None => rest.is_empty() || rest.starts_with(['_', '+', '.']) && !rest.contains([',', '\n']),
    };
    !job.is_empty() && is_rest
}

/// A name that comes again belongs to the next list.
fn is_one_tres_list(text: &str) -> bool {
    let first = text.split_inclusive(['=']).next().unwrap_or_default();
    let mut pairs = text.split([',']).enumerate();
    is_cut(text)
        || pairs.all(|(i, pair)| pair.contains(['=']) && (i == 0 || !pair.starts_with(first)))
}

fn is_one_host_list(text: &str) -> bool {
    !text.contains([','])
        || is_cut(text)
        || host_list::count(text).is_ok() && !text.ends_with(',') && !text.contains(' ')
}

/// Whether a column of fixed width has cut this value short.
pub(crate) fn is_cut(text: &str) -> bool {
    text.ends_with('+')
}
