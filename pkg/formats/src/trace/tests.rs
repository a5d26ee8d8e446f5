//! Traces, read from files through the public interface.

mod jobs_csv;
mod lassen;
mod list;
mod openb;
mod pods;
mod swf;

use std::fs;

use kwatt_model::{Demand, Ending, Owner, Span, Time};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use super::*;
use crate::limits::LONGEST_LINE;
use crate::text::tests::{gzip, savings};

const SWF: &str = "; MaxProcs: 8\n1 0 0 10 2 -1 -1 2 20 -1 1 3 4 -1 5 -1 -1 -1\n";
const CSV: &str = "submit_time,num_nodes,queue,time_limit\n0,2,débug,10\n5,1,batch,20\n";
const PODS: &str = r#"{"type":"job","jobId":"é","podTemplate":{"requests":{"cpu":"2"}}}
{"type":"job","jobId":"b","submitTimeOffsetSec":4,"gang":true,"workloadId":"w"}
"#;

fn samples() -> Vec<(String, Format)> {
    vec![
        (SWF.into(), Format::Swf),
        (CSV.into(), Format::JobsCsv),
        (lassen::full("a,\"b", "c"), Format::Lassen),
        (PODS.into(), Format::Pods),
        (openb::sample(), Format::Openb),
    ]
}

/// A trace, and the folder that holds its file.
fn open_with(content: impl AsRef<[u8]>, options: TraceOptions) -> Result<(Trace, TempDir), String> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("trace");
    fs::write(&path, content).unwrap();
    Ok((Trace::open(&[path], options).map_err(after_name)?, folder))
}

fn open(content: impl AsRef<[u8]>) -> (Trace, TempDir) {
    open_with(content, TraceOptions::default()).unwrap()
}

fn replay() -> TraceOptions {
    TraceOptions { replay: true, ..TraceOptions::default() }
}

fn after_name(error: impl ToString) -> String {
    error.to_string().split_once("/trace:").unwrap().1.trim_start().to_owned()
}

fn collect(trace: &Trace, order: Order) -> Result<(Vec<Job>, Tally), TraceError> {
    let mut jobs = trace.jobs(order)?;
    let all = jobs.by_ref().collect::<Result<_, _>>()?;
    assert_eq!(jobs.fraction_read(), 1.0);
    Ok((all, jobs.tally()))
}

fn read_with(
    content: impl AsRef<[u8]>,
    options: TraceOptions,
) -> Result<(Vec<Job>, Tally), String> {
    collect(&open_with(content, options)?.0, Order::Sorted).map_err(after_name)
}

fn jobs(content: impl AsRef<[u8]>) -> Vec<Job> {
    read_with(content, TraceOptions::default()).unwrap().0
}

/// The message, from its line number on.
fn error(content: impl AsRef<[u8]>) -> String {
    read_with(content, TraceOptions::default()).unwrap_err()
}

#[track_caller]
fn assert_refused(content: &str, start: &str) {
    let error = error(content);
    assert!(error.starts_with(start), "{error}\ndoes not start with\n{start}");
}

fn ids(jobs: &[Job]) -> Vec<&str> {
    jobs.iter().map(|job| job.id.as_str()).collect()
}

#[test]
fn every_format_reads_the_same_however_it_was_saved() {
    for (text, format) in samples() {
        let text = text.as_str();
        assert_eq!(open(text).0.format(), format);
        let padded = format!("\n{}", text.replace('\n', " \t\n \n\n"));
        for bytes in savings(text).into_iter().chain([padded.into(), text.trim_end().into()]) {
            assert_eq!(jobs(bytes), jobs(text));
        }
    }
}

#[test]
fn what_is_no_trace_is_refused() {
    assert_refused(" \n", "is empty");
    assert_refused("; Version: 2\n", "has no jobs");
    assert_refused("\nJobID|Submit\n1|2\n", r#"2: "JobID|Submit" starts no known trace format"#);
    assert_refused("{\n\"pods\": []\n}", r#"1: "{" starts no known trace format"#);
    assert_refused(
        &format!("{PODS}{}", "x".repeat(LONGEST_LINE + 1)),
        "3: the line is over the limit",
    );
    let packed = gzip(PODS.as_bytes());
    assert_eq!(error(&packed[..packed.len() - 4]), "the gzip data is cut short");
}

#[test]
fn several_files_make_one_trace() {
    let folder = TempDir::new().unwrap();
    let open = |names: &[&str]| {
        let paths: Vec<_> = names.iter().map(|name| folder.path().join(name)).collect();
        Trace::open(&paths, TraceOptions::default()).map_err(|error| error.to_string())
    };
    let write = |name, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    write("jobs.csv", CSV.as_bytes());
    assert!(open(&["."]).unwrap_err().ends_with("has no *.jsonl or *.jsonl.gz files"));

    write("2.jsonl", PODS.as_bytes());
    write("1.jsonl.gz", &gzip(br#"{"type":"job","jobId":"z"}"#));
    write("0.jsonl", b"");
    let (pods, _) = collect(&open(&["."]).unwrap(), Order::Streamed).unwrap();
    assert_eq!(ids(&pods), ["z", "é", "b"]);

    let (twice, _) = collect(&open(&["jobs.csv"; 2]).unwrap(), Order::Sorted).unwrap();
    assert_eq!(ids(&twice), ["0", "2", "1", "3"]);
    assert!(open(&[".", "jobs.csv"]).unwrap_err().contains("jobs.csv: is csv, expected jsonl"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_pipe_can_be_read_twice() {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(&gzip(format!("{CSV}1,1,late,5\n").as_bytes())).unwrap();
    let path = format!("/dev/fd/{}", reader.as_raw_fd());
    drop(writer);
    let trace = Trace::open(&[path.into()], TraceOptions::default()).unwrap();
    assert_eq!(collect(&trace, Order::Streamed), Err(TraceError::OutOfOrder));
    assert_eq!(ids(&collect(&trace, Order::Sorted).unwrap().0), ["0", "2", "1"]);
}

#[test]
fn max_jobs_stops_reading() {
    let options = TraceOptions { max_jobs: Some(2), ..TraceOptions::default() };
    let (jobs, tally) = read_with(format!("{CSV}broken\n"), options).unwrap();
    assert_eq!((jobs.len(), tally.rows), (2, 2));
}

#[test]
fn a_time_zone_is_a_name_or_an_offset() {
    let hours = |name| {
        timezone(name).map(|zone| zone.to_offset(jiff::Timestamp::UNIX_EPOCH).seconds() / 3_600)
    };
    assert_eq!(["Asia/Tokyo", "utc", "-08:00", "UTC+2"].map(hours), [Ok(9), Ok(0), Ok(-8), Ok(2)]);
    assert!(["", "Mars/Olympus", "+99"].iter().all(|name| timezone(name).is_err()));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn streaming_gives_the_sorted_jobs_exactly_when_it_can(
        pods in prop::collection::vec((0..3_i64, prop::option::of(0..3_u8)), 1..6),
    ) {
        let lines = pods.iter().enumerate().map(|(id, (submit, gang))| {
            let gang = gang.map_or(String::new(), |name| format!(r#","gang":true,"workloadId":"{name}""#));
            format!(r#"{{"type":"job","jobId":"{id}","submitTimeOffsetSec":{submit}{gang}}}"#) + "\n"
        });
        let (trace, _folder) = open(lines.collect::<String>());
        let sorted = collect(&trace, Order::Sorted).unwrap();

        let mut expected: Vec<_> = (0..pods.len()).collect();
        expected.sort_by_key(|&id| pods[id].0);
        prop_assert_eq!(sorted.0.len(), pods.len());
        for (job, id) in sorted.0.iter().zip(expected) {
            let size = pods[id].1.map(|_| pods.iter().filter(|pod| pod.1 == pods[id].1).count() as u32);
            prop_assert_eq!(job.id.as_str(), id.to_string());
            prop_assert_eq!(pods::request(job).gang.map(|gang| gang.size), size);
        }

        let is_split = |a: &(i64, Option<u8>)| a.1.is_some() && pods.iter().any(|b| a.1 == b.1 && a.0 != b.0);
        let can_stream = pods.is_sorted_by_key(|pod| pod.0) && !pods.iter().any(is_split);
        let expected = if can_stream { Ok(sorted) } else { Err(TraceError::OutOfOrder) };
        prop_assert_eq!(collect(&trace, Order::Streamed), expected);
    }

    #[test]
    fn damage_gives_an_error_or_a_tally_that_adds_up(
        (text, _) in prop::sample::select(samples()),
        damage in prop::collection::vec(
            (any::<prop::sample::Index>(), prop::sample::select(b"\"\n ,;-.09e{[\\\xff\0".to_vec())),
            1..4,
        ),
    ) {
        let mut bytes = text.as_bytes().to_vec();
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        if let Ok((jobs, tally)) = read_with(bytes, TraceOptions::default()) {
            prop_assert_eq!(tally.rows, jobs.len() as u64 + tally.skipped.values().sum::<u64>());
        }
    }
}
