use kwatt_model::{Draw, Watts};

use super::*;

const HEADER: &str = "job_submit_time,num_nodes,time_limit\n";

#[test]
fn the_run_time_is_stated_or_recorded_or_the_limit() {
    let text = "submit_time,num_nodes,walltime,duration,begin_time,end_time,q_id\n\
                0.25,2,100,30,0,50,1\n1,2,100,0,,,1\n2,2,100,,10,50,1\n3,2,100,,,,1\n4,2,,70,,,1\n";
    let (jobs, tally) = read_with(text, TraceOptions::default()).unwrap();
    let times: Vec<_> =
        jobs.iter().map(|job| (job.work.cpu.as_secs(), job.limit.unwrap().as_secs())).collect();
    assert_eq!(times, [(30.0, 100.0), (40.0, 100.0), (100.0, 100.0), (70.0, 70.0)]);
    assert_eq!(ids(&jobs), ["0", "2", "3", "4"]);
    assert_eq!(tally, Tally { rows: 5, skipped: [("no_run_time", 1)].into() });
    let first = &jobs[0];
    assert_eq!((first.submit.offset().as_secs(), &first.demand), (0.25, &Demand::Nodes(2)));
    assert_eq!(first.owner.partition, "1");
}

#[test]
fn a_spreadsheet_changes_nothing() {
    let savings: [&[u8]; 5] = [
        b"sep=;\n;;;\nJobs in \"May;;;\nSubmit Time;NUM_NODES;Queue;Time limit (s);\n0;2;d\xe9bug;10,0;\n;;;;\n5;1;batch;20;\n",
        "timelimit\tqueue\tnote\tnum_nodes\tsubmit_time\n10\tdébug\t\"a\n\nb\"\t2\t0\n20\tbatch\t\t1\t5\n".as_bytes(),
        "\"submit_time\", \"num_nodes\", \"queue\", \"time_limit\"\n\"0\", \"2\", \"débug\", \"10\"\n5, 1.0, batch , 2e1\n".as_bytes(),
        "2024 05 report\nsubmit_time|num_nodes|queue|time_limit\n0|2|débug|10\n5|1|batch|20\n".as_bytes(),
        "submit_time,num_nodes,queue,timelimit,time_limit\n0,2,débug,1,10\n5,1,batch,1,20\n".as_bytes(),
    ];
    for bytes in savings {
        assert_eq!(jobs(bytes), jobs(CSV));
    }
}

#[test]
fn a_name_in_the_header_may_go_on_over_lines() {
    let note = ["n".repeat(200), "m".repeat(100)].join("\n\n");
    let text = format!(
        "submit_time,num_nodes,queue,time_limit,\"{note}\"\n0,2,débug,10,a\n5,1,batch,20,b\n"
    );
    assert_eq!(jobs(&text), jobs(CSV));
}

#[test]
fn calendar_times_become_unix_time() {
    let options =
        TraceOptions { timezone: timezone("Europe/Berlin").ok(), ..TraceOptions::default() };
    let text = format!("{HEADER}2024-01-01T08:00:00-08:00,1,1\n2024-01-01 17:00:00,1,1\n");
    let (jobs, _) = read_with(&text, options).unwrap();
    assert_eq!([jobs[0].submit, jobs[1].submit], [Time::from_secs(1_704_124_800); 2]);
    let is_calendar = |submit| open(format!("{HEADER}{submit},1,1")).0.is_calendar();
    assert_eq!(["1970-01-02", "100000000", "99999999"].map(is_calendar), [true, true, false]);
}

#[test]
fn a_later_date_settles_the_order_of_day_and_month() {
    let table = |first, second| format!("{HEADER}{first},1,1\n{second},1,1\n");
    assert_eq!(jobs(table("01/02/2024", "13/02/2024")), jobs(table("2024-02-01", "2024-02-13")));
    assert_eq!(jobs(table("01/02/2024", "02/13/2024")), jobs(table("2024-01-02", "2024-02-13")));
    assert!(error(table("01/02/2024", "03/02/2024")).contains("ambiguous"));
    assert!(error(table("13/02/2024", "02/13/2024")).ends_with("the day first, as in other rows"));
}

#[test]
fn bad_rows_are_named() {
    let cases = [
        ("0,1\n", "2: the row has 2 fields, expected 3"),
        ("0,1,3,600\n", "2: the row has 4 fields, expected 3"),
        ("\n\n0,0,5\n", r#"4: num_nodes is "0", expected a whole number above 0"#),
        ("0,1.5,5\n", r#"2: num_nodes is "1.5""#),
        ("0,1,0\n", r#"2: time_limit is "0""#),
        ("0,1,inf\n", r#"2: time_limit is "inf""#),
        ("0,1,\"3,600\"\n", r#"2: time_limit is "3,600", expected a number that is not ambiguous"#),
        ("0,1,\n", "2: the row has neither"),
        ("-1,1,5\n", r#"2: job_submit_time is "-1""#),
        ("1704124800000,1,5\n", "2: job_submit_time is"),
        ("45306.5626157407,1,5\n", r#"2: job_submit_time is "45306.5626157407", expected a date"#),
        (
            "0,1,5\n2024-01-01,1,5\n",
            r#"3: job_submit_time is "2024-01-01", expected dates throughout"#,
        ),
        ("0,1,\"5\n1,1,5\n", "2: a quote is not closed"),
    ];
    for (rows, message) in cases {
        assert_refused(&format!("{HEADER}{rows}"), message);
    }
}

#[test]
fn bad_columns_are_named() {
    let cases = [
        ("submit_time,time_limit\n", "1: the header has no column num_nodes"),
        ("submit_time,num_nodes\n", "1: the header has no column time_limit"),
        ("submit_time,num_nodes,num_nodes\n", "1: two columns are named num_nodes"),
        ("submit_time,num_nodes,walltime (min)\n", r#"1: the unit of "walltime (min)""#),
        ("submit_time,num_nodes,walltime,end_time\n", "1: expected both begin_time and end_time"),
        ("submit_time,num_nodes,begin_time,end_time\n0,1,5,\n", r#"2: end_time is """#),
        ("submit_time,num_nodes,begin_time,end_time\n0,1,5,4\n", r#"2: end_time is "4""#),
        ("job_id,submit_time,num_nodes,walltime\n7,0,1,1\n07,0,1,1\n7,0,1,1\n", r#"4: job id "7""#),
    ];
    for (text, message) in cases {
        assert_refused(text, message);
    }
}

#[test]
fn a_replay_keeps_what_was_recorded() {
    let text = "submit_time,num_nodes,time_limit,duration,begin_time,end_time\n\
                0,1,60,30,10,100\n5,1,60,30,,\n9,1,60,30,8,20\n";
    let seconds = Span::from_secs;
    let figures = |job: &Job| (job.recorded_start, job.work.cpu, job.limit, job.ending);
    let kept =
        |run_time| (Some(Time::from_secs(10)), run_time, Some(seconds(60)), Ending::Completed);

    let scheduled = jobs(text);
    assert_eq!(figures(&scheduled[0]), kept(seconds(30)));
    assert_eq!([scheduled[1].recorded_start, scheduled[2].recorded_start], [None; 2]);

    let (replayed, tally) = read_with(text, replay()).unwrap();
    assert_eq!(figures(&replayed[0]), kept(seconds(90)));
    assert_eq!(tally.skipped, [("no_recorded_start", 2)].into());
    assert!(
        read_with(CSV, replay()).unwrap_err().ends_with("no begin_time and end_time to replay")
    );
    assert_eq!(read_with(PODS, replay()).unwrap_err(), "records no start times to replay");
}

#[test]
fn a_unit_after_a_name_is_honoured_or_refused() {
    let table = |names| format!("submit_time,num_nodes,time_limit,{names}\n0,1,7200,60,500");
    assert_eq!(jobs(table("duration_s,avgpcon (W)")), jobs(table("duration,avgpcon")));
    assert_refused(&table("duration_min,avgpcon"), "1: the unit of \"duration_min\" is unknown");
    assert_refused(&table("duration,avgpcon (s)"), "1: the unit of \"avgpcon (s)\" is unknown");
}

#[test]
fn mean_power_is_a_recorded_draw() {
    let table = |rows| format!("submit_time,num_nodes,time_limit,avgpcon\n{rows}");
    let draws: Vec<_> =
        jobs(table("0,2,5,700.5\n0,2,5,\n0,2,5,0")).iter().map(|job| job.draw).collect();
    assert_eq!(draws, [Draw::Recorded(Watts(700.5)), Draw::Modelled, Draw::Modelled]);
    for row in ["0,2,5,-1", "0,2,5,NaN", "0,2,5,1e300"] {
        assert_refused(&table(row), "2: avgpcon is");
    }
}

#[test]
fn the_queue_column_is_told() {
    let column = |name| open(format!("{name},{HEADER}1,0,1,1")).0.queue_column();
    assert_eq!(["Queue", "q_id", "user"].map(column), [Some("queue"), Some("q_id"), None]);
}

#[test]
fn a_format_and_a_kind_of_time_that_are_given_are_enforced() {
    let timed = |timestamps, submit| {
        let options = TraceOptions { timestamps: Some(timestamps), ..TraceOptions::default() };
        read_with(format!("{HEADER}{submit},1,1"), options).map(|(jobs, _)| jobs.len())
    };
    assert_eq!(timed(Timestamps::Epoch, "45306.5626157407"), Ok(1));
    assert_eq!(timed(Timestamps::Iso, "2024-01-31"), Ok(1));
    assert!(timed(Timestamps::Epoch, "2024-01-31").unwrap_err().ends_with("format is epoch"));
    assert!(timed(Timestamps::Iso, "0").unwrap_err().ends_with("format is iso"));

    let given = |format| TraceOptions { format: Some(format), ..TraceOptions::default() };
    assert!(read_with(SWF, given(Format::JobsCsv)).unwrap_err().starts_with("has no header"));
    let six = "job_submit_time,begin_time,end_time,num_nodes,queue,time_limit\n0,0,5,1,q,5\n";
    assert_eq!(open(six).0.machine().nodes, None);
    assert_eq!(open_with(six, given(Format::Lassen)).unwrap().0.machine().nodes, Some(795));
}

#[test]
fn a_repeated_hour_keeps_the_order_of_rows_and_of_their_times() {
    let text = "submit_time,num_nodes,begin_time,end_time\n\
                2024-10-27 02:40,1,2024-10-27 02:50,2024-10-27 02:10\n\
                2024-10-27 02:05,1,2024-10-27 02:20,2024-10-27 02:30\n";
    let options = TraceOptions { timezone: timezone("Europe/Berlin").ok(), ..Default::default() };
    let (jobs, _) = read_with(text, options).unwrap();
    let spans = [jobs[0].work.cpu, jobs[1].submit - jobs[0].submit, jobs[1].work.cpu];
    assert_eq!(spans, [20, 25, 10].map(|minutes| Span::from_secs(minutes * 60)));
}
