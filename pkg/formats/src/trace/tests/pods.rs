use std::sync::Arc;

use kwatt_model::{
    Behaviour, Bytes, Cores, CpuClass, GpuClass, Intent, Operator, PodRequest, Resources,
    TaintEffect, Toleration, Work,
};

use super::*;

const NOT_ECO: &str = r#""affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[{"matchExpressions":[{"key":"joulie.io/power-profile","operator":"NotIn","values":["eco"]}]}]}}}"#;

pub(super) fn request(job: &Job) -> &PodRequest {
    let Demand::Pod(request) = &job.demand else { panic!("{job:?} is no pod") };
    request
}

fn record(id: &str, fields: &str) -> String {
    format!(r#"{{"type":"job","jobId":"{id}",{fields}}}"#) + "\n"
}

fn pod(fields: &str) -> Job {
    jobs(record("a", fields)).remove(0)
}

#[test]
fn absent_and_out_of_range_values_take_their_defaults() {
    let job = pod(r#""tags":[1],"work":null"#);
    let resources = Resources { cores: Cores::whole(1), memory: Bytes::new(64 << 20), gpus: 0 };
    assert_eq!(request(&job), &PodRequest { resources, ..PodRequest::default() });
    assert_eq!(job.work, Work { cpu: Span::from_secs(1_000), gpu: Span::ZERO });
    assert_eq!(job.behaviour, Behaviour::typical(CpuClass::Mixed, GpuClass::Mixed, false));
    assert_eq!((job.submit, job.limit, &job.intent), (Time::ZERO, None, &Intent::STANDARD));
    assert_eq!(job.owner.account, "default");

    let out_of_range = r#""submitTimeOffsetSec":-5,"work":{"cpuUnits":0,"gpuUnits":-1},"sensitivity":{"cpu":7},"workloadClass":{"cpu":"cpu.odd"},"podTemplate":{"requests":{"cpu":"0","gpu":0}},"gang":true"#;
    assert_eq!(pod(out_of_range), job);
}

#[test]
fn work_is_time_at_full_speed() {
    let text = [
        record(
            "a",
            r#""podTemplate":{"requests":{"cpu":8,"gpu":"2"}},"work":{"cpuUnits":160,"gpuUnits":120}"#,
        ),
        record("b", r#""work":{"cpuUnits":1e-9,"gpuUnits":1}"#),
    ];
    let (jobs, _) =
        read_with(text.concat(), TraceOptions { base_speed: 2.0, ..TraceOptions::default() })
            .unwrap();
    assert_eq!(jobs[0].work, Work { cpu: Span::from_secs(10), gpu: Span::from_secs(30) });
    assert_eq!(jobs[1].work, Work { cpu: Span::MICROSECOND, gpu: Span::from_secs(5) });
}

#[test]
fn a_profile_overrides_what_is_typical() {
    let job = pod(
        r#""podTemplate":{"requests":{"gpu":1}},"workloadClass":{"cpu":"cpu.io_bound","gpu":"gpu.memory_bound"},"workloadProfile":{"cpuUtilization":0,"ioIntensity":0.3,"cpuFeedIntensityGpu":2,"gpuResponse":"resnet","peerTransferIntensity":0.4},"sensitivity":{"gpu":0.5}"#,
    );
    let typical = Behaviour::typical(CpuClass::IoBound, GpuClass::MemoryBound, true);
    let expected = Behaviour {
        cpu_utilization: 0.0,
        io_intensity: 0.3,
        cpu_feed: 1.0,
        gpu_sensitivity: 0.5,
        peer_intensity: 0.4,
        gpu_response: Some(kwatt_model::ResponseId::of("resnet")),
        ..typical
    };
    assert_eq!(job.behaviour, expected);
}

#[test]
fn the_first_gpu_key_decides() {
    let cases = [
        ("v2", r#""amd.com/gpu":"1","nvidia.com\/gpu":"2""#, "nvidia.com/gpu", 2),
        ("v2", r#""gpu":"1","amd.com/gpu":"2000m""#, "amd.com/gpu", 2),
        ("v2", r#""gpu":3"#, "nvidia.com/gpu", 3),
        ("v2", r#""nvidia.com/gpu.shared":"1""#, "", 0),
        (
            "v3",
            r#""nvidia.com/mig-1g.5gb":"2","nvidia.com/gpu.shared":"1""#,
            "nvidia.com/gpu.shared",
            1,
        ),
        (
            "v3",
            r#""nvidia.com/mig-2g.10gb":"1","nvidia.com/mig-1g.5gb":"2""#,
            "nvidia.com/mig-1g.5gb",
            2,
        ),
    ];
    for (version, requests, resource, count) in cases {
        let job = pod(&format!(
            r#""schemaVersion":"{version}","podTemplate":{{"requests":{{{requests}}}}}"#
        ));
        assert_eq!((&*request(&job).gpu_resource, request(&job).resources.gpus), (resource, count));
    }
}

#[test]
fn equal_constraints_are_shared_and_imply_a_class() {
    let text = [
        record("a", &format!(r#""podTemplate":{{{NOT_ECO}}}"#)),
        record("b", &format!(r#""intentClass":"x","podTemplate":{{"tolerations":[],{NOT_ECO}}}"#)),
        record("c", r#""podTemplate":{"affinity":{"podAffinity":{},"note":1},"nodeSelector":{}}"#),
        record(
            "d",
            r#""schemaVersion":"v3","podTemplate":{"nodeSelector":{"rack":"7"},"tolerations":[{"operator":"Exists","effect":"NoExecute","tolerationSeconds":5}]}"#,
        ),
    ];
    let jobs = jobs(text.concat());
    let constraints = |index: usize| request(&jobs[index]).constraints.as_ref();
    assert!(Arc::ptr_eq(constraints(0).unwrap(), constraints(1).unwrap()));
    assert_eq!([&jobs[0].intent, &jobs[1].intent], [&Intent::PERFORMANCE, &Intent("x".into())]);
    assert_eq!(constraints(2), None);
    let last = constraints(3).unwrap();
    assert_eq!(last.selector.0[0].operator, Operator::In(vec!["7".into()]));
    assert_eq!(
        last.tolerations,
        [Toleration { key: None, value: None, effect: Some(TaintEffect::NoExecute) }]
    );
}

#[test]
fn gangs_count_the_members_that_were_kept() {
    let member = |id, gang| record(id, &format!(r#""gang":true,"workloadId":"{gang}""#));
    let text = [member("a", "x"), member("b", "y"), member("c", "x"), member("d", "x")].concat();
    let (jobs, _) =
        read_with(text, TraceOptions { max_jobs: Some(3), ..TraceOptions::default() }).unwrap();
    let gangs: Vec<_> =
        jobs.iter().filter_map(|job| request(job).gang).map(|gang| (gang.id, gang.size)).collect();
    assert_eq!(gangs, [(0, 2), (1, 1), (0, 2)]);
}

#[test]
fn other_records_are_counted() {
    let text = format!(
        "{PODS}{}\n{}\n",
        r#"{"type":"workload","pods":[]}"#, r#"{"work":5,"type":"note"}"#
    );
    let (_, tally) = read_with(text, TraceOptions::default()).unwrap();
    assert_eq!(
        tally,
        Tally { rows: 4, skipped: [("not_a_job_record", 1), ("workload_record", 1)].into() }
    );
}

#[test]
fn bad_records_are_named() {
    let cases = [
        (
            r#""work":{"cpuUnits":"5"}"#,
            r#"work.cpuUnits: invalid type: string "5", expected a number"#,
        ),
        (r#""work":[1,2]"#, "work: invalid type: sequence, expected an object"),
        (r#""gang":1"#, "gang: invalid type: integer `1`, expected a boolean"),
        (r#""work":{"gpuUnits":1e30}"#, r#"work.gpuUnits is "1e30""#),
        (r#""submitTimeOffsetSec":1e11"#, "submitTimeOffsetSec is"),
        (r#""submitTimeOffsetSec":NaN"#, "submitTimeOffsetSec: invalid JSON at column 49"),
        (r#""gang":true} {"#, "invalid JSON at column 40: trailing characters"),
        (r#""intent_class":"x""#, r#"the key "intent_class" is misspelt, expected intentClass"#),
        (r#""podTemplate":{"requests":{"CPU":1}}"#, r#"podTemplate.requests: the key "CPU""#),
        (r#""podTemplate":{"requests":{"cpu":true}}"#, r#"podTemplate.requests.cpu is "true""#),
        (
            r#""podTemplate":{"requests":{"memory":"1GB"}}"#,
            r#"podTemplate.requests.memory is "1GB""#,
        ),
        (r#""podTemplate":{"requests":{"gpu":0.5}}"#, r#"podTemplate.requests.gpu is "0.5""#),
        (r#""podTemplate":{"nodeSelector":{"a":1}}"#, "podTemplate.nodeSelector.a: invalid type"),
        (r#""podTemplate":{"tolerations":[{"key":1}]}"#, "podTemplate.tolerations[0].key: invalid"),
        (r#""podTemplate":{"tolerations":[{"effect":"x"}]}"#, "podTemplate.tolerations: effect"),
        (
            r#""schemaVersion":"v3","podTemplate":{"affinity":{"nodeAffinity":{"x":1}}}"#,
            r#"podTemplate.affinity: the key "x" is unknown"#,
        ),
    ];
    for (fields, message) in cases {
        assert_refused(&format!("{PODS}{}", record("c", fields)), &format!("3: {message}"));
    }
    assert_refused(&format!("{PODS}{PODS}"), r#"3: job id "é" is repeated"#);
    assert_refused(r#"{"type":"Job","jobId":"a"}"#, r#"1: type is "Job", expected job"#);
    assert_refused(r#"{"type":"job","jobId":""}"#, "1: the job record has no jobId");
}
