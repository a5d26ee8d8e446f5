use kwatt_model::slurm::{Period, Throughput};
use kwatt_model::{Demand, Draw, Watts};

use super::*;
use crate::PowerOptions;

const REQUIRED: &str = "\
job_dump: data/jobs
assocs_dump: data/accounts
qos_dump: data/qos
node_events_dump: data/empty
resv_dump_current: data/empty
resv_dump_historic: data/past
slurm_conf: data/conf
considered_partitions: [cpu]
";

fn folder(yaml: &str) -> Folder {
    let settings = "SelectType=select/cons_tres SchedulerParameters=bf_interval=9,bf_window=5";
    Folder::with(&[
        ("site.yaml", yaml),
        (
            "data/jobs",
            "JobID|User|Partition|Submit|Start|Elapsed|NNodes|NCPUS\n1|bo|cpu|@0|@0|5|2|2\n2|bo|gpu|@0|@0|5|1|1",
        ),
        ("data/accounts", "User|Account|ParentName\nroot|root|\nann|a|\nbo|a|\ncy|a|"),
        ("data/qos", "Name|Priority|GrpJobs\nnormal|0|3"),
        ("data/past", "Name|Nodes|Start|End\nrepair_n1|n1|@0|@9\nclass|n2|@0|@9"),
        ("data/reserved", "job_id|reservation\n1|class"),
        ("data/empty", ""),
        ("data/conf", &format!("{settings}\n{CONF}")),
    ])
}

#[test]
fn a_yaml_brings_fastsims_defaults() {
    let dump = folder(REQUIRED).open();
    let site = dump.site();
    let (slice, pause, longest) = (secs(2), Span::from_millis(500), secs(30));
    assert_eq!(
        site.timers.throughput,
        Some(Throughput { jobs_per_second: 10.0, slice, pause, longest })
    );
    assert_eq!((site.timers.event_delay, site.timers.end_padding), (secs(2), secs(30)));
    assert_eq!(site.qos[0].group.running, Some(3));
    assert!(matches!(site.reservations[1].period, Period::Impromptu { .. }));
    let found = each(&dump, |job, _| (job.demand.clone(), job.draw));
    assert_eq!(found, [(Demand::Nodes(2), Draw::Assumed(Watts(1_200.0)))]);
    assert!(dump.is_multifactor() && dump.warnings().is_empty());
    assert_eq!(dump.fastsim().unwrap().bd_threshold, secs(3_600));
}

#[test]
fn options_beat_the_yaml_which_beats_the_conf() {
    let keys = "bf_interval: 20\nPriorityDecayHalfLife: 0.5\nOverTimeLimit: 1\ndefer: True\n\
                nodes_down_in_blades: True\napprox_excess_assocs: 1\nsupplementary_resv: data/reserved\n\
                sim_start: 2024-01-01 00:00:01\nmax_switch_wait: 60\nbd_threshold: 10\n\
                power_weight: 5\nPmax: 900\npower_alpha: 3\npredicted_power: ~\nsystem: kestrel\ncolour: red\n";
    let folder = folder(&format!("{REQUIRED}{keys}"));
    let power = PowerOptions { alpha: Some(1.0), ..PowerOptions::default() };
    let dump =
        folder.open_with(&Options { power, rack_size: Some(2), ..Options::default() }).unwrap();
    let site = dump.site();
    assert_eq!((site.timers.backfill_interval, site.timers.window), (Some(secs(20)), secs(300)));
    assert_eq!((site.multifactor.half_life, site.timers.end_padding), (secs(43_200), secs(90)));
    let term = site.multifactor.power.as_ref().unwrap();
    assert_eq!((term.weight, term.most, term.alpha), (5.0, Watts(900.0), 1.0));
    assert_eq!((site.blade_size, site.switches.unwrap().patience), (Some(4), secs(60)));
    assert!(site.associations.iter().map(|one| &*one.user).eq(["root", "bo", "cy"]));
    assert_eq!((dump.start(), dump.fastsim().unwrap().bd_threshold), (at(1), secs(600)));
    assert_eq!(each(&dump, |_, slurm| slurm.reservation.clone()), ["class"]);
    let expected = [
        "site.yaml:23: system is one site's own rule, and has no effect",
        "site.yaml:17: max_switch_wait has no effect without --rack-size",
        "site.yaml:24: the key \"colour\" is unknown, and has no effect",
    ];
    assert_eq!(folder.warnings(), expected);
}

#[test]
fn a_bad_key_is_named() {
    let cases = [
        ("qos_dump: data/qos\n", "", "site.yaml: the key qos_dump is missing"),
        ("data/qos", "data/gone", "site.yaml:3: qos_dump is \"data/gone\", which is neither"),
        ("data/qos", "data/jobs", "data/jobs: is not the output of sacctmgr show qos"),
        ("[cpu]", "[]", "site.yaml:8: considered_partitions is empty"),
        ("[cpu]", "[cpu", "site.yaml:8: invalid YAML"),
        ("[cpu]", "cpu\nbf_window: .nan", "site.yaml:9: bf_window is \".nan\""),
        ("[cpu]", "cpu\nPdefault: [1]", "site.yaml:9: Pdefault is a list, expected one value"),
        (
            "[cpu]",
            "cpu\npower_weight: 1\nPmin: 900",
            "the power term: its scale is from 900 W to 800 W",
        ),
    ];
    for (right, wrong, expected) in cases {
        let error = folder(&REQUIRED.replace(right, wrong)).error();
        assert!(error.starts_with(expected), "{error}");
    }
}
