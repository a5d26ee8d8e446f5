use super::*;
use crate::TraceError;

#[test]
fn a_flag_of_the_other_schema_is_refused_even_with_its_default() {
    let v2 = "cpu-work-rate-per-core gpu-work-rate-per-gpu work-scale";
    let v3 = "cpu-sensitivity gpu-sensitivity peer-transfer-intensity arrival-window-sec \
              max-duration-sec";
    for (flags, own, other) in [(v2, "v2", "v3"), (v3, "v3", "v2")] {
        for flag in flags.split(' ') {
            let check = |schema| {
                Recipe::new(&parse(&format!("--{flag} 1 --schema-version {schema}")).unwrap())
            };
            assert!(check(own).is_ok());
            let error = check(other).unwrap_err().to_string();
            assert_eq!(error, format!("--{flag} needs --schema-version {own}"));
        }
    }
}

#[test]
fn a_value_out_of_range_is_replaced_with_a_warning() {
    let cases = [
        ("mean-inter-arrival-sec", "-2", "1"),
        ("time-scale", "0", "1"),
        ("perf-ratio", "1.5", "1"),
        ("gpu-ratio", "-0.5", "0"),
        ("amd-gpu-ratio", "2", "1"),
        ("compute-bound-perf-boost", "0.5", "1"),
    ];
    for (flag, given, used) in cases {
        let [bad, good] = [given, used].map(|value| format!("--{flag} {value}"));
        assert_eq!(text(&bad, SEED), text(&good, SEED));
        let warning = format!("--{flag} is {given}, which is out of range; using {used}");
        assert_eq!(recipe(&bad).warnings(), [warning]);
        assert!(recipe(&good).warnings().is_empty());
    }
}

#[test]
fn a_flag_without_effect_draws_a_warning() {
    let cases = [
        ("", "--gpu-request 4"),
        ("", "--sim-hours 2"),
        ("--schema-version v2", "--work-scale 2"),
        ("--schema-version v2", "--base-speed-per-core 5"),
        ("--mode diurnal --sim-hours 0.02", "--jobs 3"),
        ("--mode diurnal --sim-hours 0.02", "--perf-ratio 1"),
        ("--mode diurnal --sim-hours 0.02", "--no-affinity-only true"),
        ("--mode diurnal --sim-hours 0.02 --schema-version v2", "--cpu-work-rate-per-core 2"),
    ];
    for (rest, idle) in cases {
        let line = format!("{rest} {idle}");
        assert_eq!(text(&line, SEED), text(rest, SEED));
        let start = format!("{} has no effect", idle.split_once(' ').unwrap().0);
        assert!(matches!(recipe(&line).warnings(), [only] if only.starts_with(&start)), "{line}");
    }
}

#[test]
fn a_bad_value_names_its_flag() {
    let lines = "--mode weekly,--schema-version v1,--jobs -1,--jobs 1.5,--gpu-ratio NaN,\
                 --time-scale inf,--base-speed-per-core 0,--cpu-sensitivity 1.1,\
                 --gpu-sensitivity -0.1,--peer-transfer-intensity 2,--max-duration-sec -1,\
                 --sim-hours 0,--min-gpu-request 100001,--work-scale 0,--emit-workload-records maybe";
    for line in lines.split(',') {
        let error = parse(line).unwrap_err().to_string();
        let (flag, value) = line.split_once(' ').unwrap();
        assert!(error.contains(&format!("invalid value '{value}' for '{flag}")), "{error}");
    }
}

#[test]
fn what_cannot_be_written_is_refused() {
    let refusal = |line: &str| Recipe::new(&parse(line).unwrap()).unwrap_err().to_string();
    assert!(refusal("--mode diurnal --diurnal-burst-max 10").contains("--diurnal-burst-min is 20"));
    assert!(refusal("--mode diurnal --time-scale 1e-300").contains("a thousand years"));
    let endless = recipe("--mean-inter-arrival-sec 1e9").write(SEED, std::io::sink());
    assert!(matches!(endless, Err(TraceError::TooLong(_))));
}

#[test]
fn switches_take_an_optional_value_and_the_last_of_a_flag_counts() {
    let flags = parse("--no-affinity-only --emit-workload-records=F --jobs 1 --jobs 2").unwrap();
    assert_eq!((flags.no_affinity_only, flags.emit_workload_records), (true, false));
    assert_eq!(flags.default.jobs, 2);
}
