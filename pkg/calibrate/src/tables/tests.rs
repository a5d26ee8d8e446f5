use std::path::Path;

use kwatt_model::{ResponseId, Watts};
use kwatt_physics::CapResponse;

use super::*;

const L40S: &str = "nvidia-l40s-4gpu";
const XEON: &str = "intel-xeon-2s-rapl";
const TRUTH: CapResponse = CapResponse {
    natural: Watts(280.0),
    peak: Watts(330.0),
    floor: Watts::ZERO,
    lowest_cap: Watts(100.0),
    loss: 0.5,
    loss_gamma: 2.5,
    fill_gamma: 1.3,
};

fn table(text: &str) -> Source {
    Source::from_text("lab/My Table.csv", text)
}

fn picking(conditions: &[&str]) -> Selection {
    Selection { conditions: conditions.iter().map(|it| it.parse().unwrap()).collect(), keys: None }
}

/// What a fit prints, or its error.
fn said(profile: &str, text: &str, conditions: &[&str]) -> String {
    let base = Base::load(profile, Path::new("no such folder")).unwrap();
    let fit = fit_table(&table(text), &base, &picking(conditions), None);
    fit.map_or_else(|error| error.to_string(), |fit| fit.unwrap().to_string())
}

/// The profile that a fit writes, loaded again.
fn fitted(profile: &str, text: &str) -> Base {
    let folder = tempfile::tempdir().unwrap();
    let base = Base::load(profile, folder.path()).unwrap();
    let fit = fit_table(&table(text), &base, &Selection::default(), None).unwrap().unwrap();
    base.extend("new", &fit).unwrap();
    Base::load("new", folder.path()).unwrap()
}

/// The rows of [`TRUTH`] for 60 s of work, each after `front`.
fn sweep(front: &str) -> String {
    let row = |step: u32| {
        let cap = Watts(f64::from(100 + 25 * step));
        let (power, pace) = TRUTH.under(cap);
        format!("{front}{},{},{}\n", cap.0, 60.0 / pace, power.0)
    };
    (0..=10).map(row).collect()
}

fn labels(text: &str, selection: &Selection) -> Vec<String> {
    match Content::read(&table(text), selection).unwrap().unwrap() {
        Content::Caps(all) => all.iter().map(series::Series::label).collect(),
        Content::Loads(all) => all.iter().map(series::Series::label).collect(),
    }
}

#[track_caller]
fn assert_says(found: &str, words: &str) {
    assert!(found.contains(words), "{found}\nlacks: {words}");
}

#[test]
fn a_response_is_fitted_back_and_named_after_its_file() {
    let base = fitted(L40S, &format!("cap,time,watts\n{}", sweep("")));
    let found = base.hardware.gpu.responses[&ResponseId::of("my-table")];
    for cap in [100.0, 137.0, 210.0, 320.0, 350.0].map(Watts) {
        let (found, expected) = (found.under(cap), TRUTH.under(cap));
        assert!((found.0 / expected.0 - 1.0).abs() < 0.01, "{found:?} under {cap}");
        assert!((found.1 / expected.1 - 1.0).abs() < 0.01, "{found:?} under {cap}");
    }
}

#[test]
fn a_response_may_have_a_name_that_means_something_in_yaml() {
    let names = ["null", "true", "007"];
    let rows = names.map(|name| sweep(&format!("{name},"))).concat();
    let base = fitted(L40S, &format!("net,cap,time,watts\n{rows}"));
    for name in names {
        assert!(base.hardware.gpu.responses.contains_key(&ResponseId::of(name)), "{name}");
    }
}

#[test]
fn a_sweep_that_no_cap_touches_is_a_response() {
    let base = fitted(L40S, "cap,time,watts\n100,10.1,71\n150,10,70\n250,10.2,70\n350,10.1,69\n");
    let (power, pace) =
        base.hardware.gpu.responses[&ResponseId::of("my-table")].under(Watts(100.0));
    assert!((power.0 - 70.0).abs() < 1.5 && pace > 0.99, "{power} at {pace}");
}

#[test]
fn keys_tell_sweeps_apart_but_repeats_and_further_readings_do_not() {
    let fronts = ["bert,8,1,", "bert,8,2,", "bert,16,1,", "vit,8,1,"];
    let rows = fronts.map(sweep).concat();
    let rows = rows.lines().enumerate().map(|(index, row)| format!("{row},{}\n", 50 + index / 2));
    let text = format!("net,batch,run,cap,time,watts,temperature\n{}", rows.collect::<String>());
    let all = ["net=bert, batch=8", "net=bert, batch=16", "net=vit, batch=8"];
    assert_eq!(labels(&text, &Selection::default()), all);
    assert_eq!(labels(&text, &picking(&["Net=BERT", "batch=16", "batch=32"])), [all[1]]);
    let by_net = Selection { keys: Some(vec!["net".into()]), ..Selection::default() };
    assert_eq!(labels(&text, &by_net), ["net=bert", "net=vit"]);

    assert!(fitted(L40S, &text).hardware.gpu.responses.contains_key(&ResponseId::of("bert-16")));
    assert_says(&said(L40S, &text, &["net=gpt"]), "has no row that meets every --where");
    assert_says(&said(L40S, &text, &["model=bert"]), r#""model" is none of the columns "net""#);
}

#[test]
fn a_sweep_that_supports_no_response_says_why() {
    for (rows, words) in [
        ("100,9,99\n200,6,180\n300,5,220\n300,5,221", "3 caps, expected at least 4"),
        ("100,5,99\n150,7,140\n200,8,180\n250,9,220", "less time under 100 W than under 250 W"),
        ("100,9,400\n150,7,590\n200,6,780\n250,6,900", "is that more than one GPU?"),
        ("100,9,99\n150,3,140\n200,12,180\n250,6,220", "the best fit misses the times by"),
        ("100,9,99\n150,7,40\n200,6,180\n250,6,70", "the best fit misses the watts by"),
        ("100,9,99\n150,NaN,140", "Table.csv:3: time is \"NaN\", expected a time above 0"),
        ("100,9,99\n150,7,-1", "Table.csv:3: watts is \"-1\", expected a power"),
        ("", "has a header and no rows"),
    ] {
        assert_says(&said(L40S, &format!("cap,time,watts\n{rows}"), &[]), words);
    }
    assert_says(&said(L40S, "cap,watts\n100,99\n", &[]), "the header has no column");
}

#[test]
fn a_base_with_another_gpu_is_pointed_out() {
    let text = format!("cap,time,watts\n{}", sweep(""));
    assert!(!said(L40S, &text, &[]).contains("warning"));
    assert_says(&said("nvidia-h100-sxm-4gpu", &text, &[]), "warning: caps go below 200 W");
    assert_says(&said(XEON, &text, &[]), "has no GPUs");
}

#[test]
fn a_curve_never_falls_and_adds_up_to_the_server() {
    for (profile, idle) in [(XEON, 10.0), (XEON, 100.0), (L40S, 150.0)] {
        let rows = [(0, 0.0), (30, 110.0), (60, 90.0), (100, 320.0)];
        let rows = rows.map(|(load, more)| format!("{load},{}\n", (idle + more) / 1e3)).concat();
        let hardware = fitted(profile, &format!("load,power [kW]\n{rows}")).hardware;
        let rest = hardware.idle_power() - hardware.cpu.curve[0].power;
        let found =
            hardware.cpu.curve.iter().map(|it| (it.load, ((it.power + rest).0 - idle).round()));
        assert!(found.eq([(0.0, 0.0), (0.3, 100.0), (0.6, 100.0), (1.0, 320.0)]), "{hardware:?}");
        assert!(hardware.cpu.full_load().0 <= hardware.cpu.cap.initial.0 + 1e-9);
        assert!(!hardware.cpu.is_governed());
    }
}

#[test]
fn loads_that_support_no_curve_say_why() {
    for (profile, rows, words) in [
        (XEON, "0,100\n1,200", "2 loads, expected at least 3"),
        (XEON, "0,100\n30,150\n60,200", "the loads go from 0 to 60 %"),
        (XEON, "0,200\n50,150\n100,100", "no higher than at idle"),
        (XEON, "0,100\n30,400\n60,120\n100,300", "the best fit misses the watts"),
        (XEON, "0,100\n50,300\n100,500", "the packages of intel-xeon-2s-rapl are limited to 330 W"),
        (XEON, "0,100\n800,300", "Table.csv:3: load is \"800\", expected a load"),
        (L40S, "0,100\n50,300\n100,500", "alone at 145.2 W"),
    ] {
        assert_says(&said(profile, &format!("load,watts\n{rows}"), &[]), words);
    }
}

#[test]
fn a_wide_table_has_a_server_in_each_row() {
    let levels = || (1..=10).rev().map(|tenth| 10 * tenth);
    let header: String = levels().map(|load| format!("{load}_AvgPower|")).collect();
    let row = |name: &str, slope: u32| {
        let watts: String = levels().map(|load| format!("{}|", 50 + slope * load)).collect();
        format!("{watts}50|{name}\n")
    };
    let text = format!("{header}ActiveIdle|HW_Model\n{}{}", row("a, 1U", 1), row("b", 2));
    assert_says(&said(XEON, &text, &[]), "holds 2 servers");
    assert_says(&said(XEON, &text, &["line=3"]), "100.0 %  250.0");

    let errors =
        HeldOut::of(&[table(&text)], &Selection::default(), Split::Even).unwrap().to_json();
    let curve = &errors["errors"][0];
    assert_eq!((&curve["model"], &curve["points"]), (&"curve".into(), &10.into()));
    assert!(curve["watts_pct"].as_f64().unwrap() < 1e-9);
}

#[test]
fn a_fit_never_sees_the_points_that_it_is_judged_on() {
    assert_eq!(Split::Even.of(&[0, 1, 2, 3, 4, 5]), (vec![0, 2, 4, 5], vec![1, 3]));
    assert_eq!(Split::Odd.of(&[0, 1, 2, 3, 4, 5]), (vec![0, 1, 3, 5], vec![2, 4]));
    // The one point that is held out takes twice the time of the others.
    let text = "gpu,cap,time,watts\nT4,100,10,70\nT4,150,20,70\nT4,200,10,70\nT4,250,10,70\n";
    let errors = HeldOut::of(&[table(text)], &Selection::default(), Split::Even).unwrap().to_json();
    let of_gpu = &errors["errors"][1];
    assert_eq!((&of_gpu["model"], &of_gpu["group"]), (&"response".into(), &"T4".into()));
    assert!((of_gpu["time_pct"].as_f64().unwrap() - 50.0).abs() < 0.5, "{of_gpu}");
}

#[test]
fn a_sweep_has_a_most_caps() {
    let rows: String = (100..5_101).map(|cap| format!("{cap},60,90\n")).collect();
    let error = said(L40S, &format!("cap,time,watts\n{rows}"), &[]);
    assert!(error.ends_with("a sweep has 5001 caps, expected at most 5000"), "{error}");
}
