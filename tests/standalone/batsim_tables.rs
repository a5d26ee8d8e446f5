//! Batsim's tables, and what real evalys makes of them.

use super::*;
use crate::harness::python;

const TABLES: [&str; 4] =
    ["consumed_energy.csv", "machine_states.csv", "pstate_changes.csv", "schedule.csv"];
const SHUTDOWN: &str = "log.swf --shutdown-after 5m";
const PLOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/examples/plot_with_evalys.py");
/// It is wider than the machine.
const REJECTED: &str = "8 1600 -1 60 99 -1 -1 99 90 -1 1 2 1 -1 1 -1 -1 -1\n";

/// Prints what evalys has understood, under the names of `schedule.csv`.
const READ_WITH_EVALYS: &str = r#"
import json, pandas
from evalys.jobset import JobSet
from evalys.mstates import MachineStatesChanges
from evalys.pstates import PowerStatesChanges

jobs = JobSet.from_csv("out/jobs.csv")
jobs.gantt()
jobs.plot(with_details=True)

states = MachineStatesChanges("out/machine_states.csv").df
lasting = -states.time.diff(-1).fillna(0)
times = {"time_" + n[3:]: (states[n] * lasting).sum() for n in states if n.startswith("nb_")}

pstates = PowerStatesChanges("out/pstate_changes.csv")
def node_seconds(pstate):
    return sum(
        (min(spell.end, states.time.max()) - spell.begin) * (last - first + 1)
        for spell in pstates.pseudo_jobs.itertuples() if spell.pstate == pstate
        for first, last in pstates.intervals[spell.interval_id]
    )

energy = pandas.read_csv("out/consumed_energy.csv")
print(json.dumps([
    times,
    {"time_sleeping": node_seconds(1), "time_switching_on": node_seconds(-1),
     "time_switching_off": node_seconds(-2), "time_computing": jobs.utilisation.area.sum()},
    {"nb_jobs": len(jobs.df), "nb_jobs_success": jobs.df.success.sum(),
     "consumed_joules": (energy.epower * energy.time.diff()).sum(),
     "consumed_joules_to_last_end": energy[energy.event_type == "e"].energy.max()},
], default=float))
"#;

#[test]
fn evalys_reads_and_plots_a_run_with_shutdown() {
    let desk = Desk::new();
    let run =
        desk.write("log.swf", &[LOG, REJECTED].concat()).run(&format!("{SHUTDOWN} --exclusive"));
    assert_eq!(run.figure("/batsim/nb_jobs_rejected"), 1.0);
    assert!(run.figure("/batsim/time_switching_on") > 0.0);

    let read = python(desk.0.path(), READ_WITH_EVALYS);
    let read: Vec<BTreeMap<String, f64>> = serde_json::from_str(&read).expect(&read);
    for (name, found) in read.iter().flatten() {
        assert_close(*found, run.numbers("schedule.csv", name)[0], 1e-5);
    }

    let script = format!(
        "import runpy, sys, matplotlib.image\n\
         sys.argv[1:] = ['out', 'run.png']\n\
         runpy.run_path({PLOT:?}, run_name='__main__')\n\
         pixels = (255 * matplotlib.image.imread('run.png')[:300, :, :3]).round()\n\
         print([int((pixels == hue).all(axis=2).sum()) > 500 for hue in [(86, 174, 108), 102]])"
    );
    assert_eq!(python(desk.0.path(), &script), "[True, True]\n", "green boots, and grey sleep");
}

#[test]
fn the_tables_come_with_the_runs_that_need_them_and_change_nothing_else() {
    let desk = Desk::new();
    let has_tables = |run: &Results| TABLES.map(|name| run.files.contains_key(name));
    assert_eq!(has_tables(&desk.run(SHUTDOWN)), [true; 4]);
    for line in ["log.swf", "pods.jsonl --cluster small.yaml --power-policy queue-aware"] {
        let (asked, plain) = (desk.run(&format!("{line} --batsim-tables")), desk.run(line));
        assert_eq!([has_tables(&asked), has_tables(&plain)], [[true; 4], [false; 4]]);
        let energy = asked.numbers("consumed_energy.csv", "energy");
        assert_close(*energy.last().unwrap(), plain.figure("/energy/it_j"), 1e-6);

        let mut summary = asked.summary();
        summary["batsim"] = Value::Null;
        assert_eq!(summary, plain.summary());
        assert_eq!(asked.files["jobs.csv"], plain.files["jobs.csv"]);
    }
}

#[test]
fn the_tables_resume_to_the_same_bytes() {
    let desk = Desk::new();
    let unbroken = desk.run(SHUTDOWN);
    for steps in [1, 4, 9, 14] {
        desk.run(&format!("{SHUTDOWN} --checkpoint saved-{steps} --max-steps {steps}"));
        let resumed = desk.run(&format!("{SHUTDOWN} --resume saved-{steps}"));
        assert!(!resumed.stderr.contains("replaying from the start"), "{}", resumed.stderr);
        assert_eq!(resumed.files, unbroken.files);
    }
}

#[test]
fn the_two_kinds_of_schedule_do_not_overwrite_each_other() {
    let desk = Desk::new();
    let line = "log.swf --outfile out/schedule.csv";
    let earlier = desk.run(line).files;
    assert!(earlier["schedule.csv"].starts_with("job_submit_time"));

    let output = desk.kwatt(&format!("run {line} --batsim-tables --out out"));
    let clash = "schedule.csv is written for --out, expected a file of its own for --outfile";
    assert_says(&text(&output.stderr), &[clash]);
    assert_eq!((output.status.code(), files_in(&desk.path("out"))), (Some(1), earlier));
}
