use kwatt_model::{Bytes, Cores, GpuOffer, Intent, Node, Resources, Tier};

use super::pods::request;
use super::*;
use crate::openb::GPU_MODEL;

const HEADER: &str = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,\
                      creation_time,deletion_time,scheduled_time\n";

pub(super) fn sample() -> String {
    format!(
        "{HEADER}share,3152,5600,1,470,P100|T4,LS,Running,5,100,20\n\
         waits,1000,1,1,1000,,LS,Pending,6,7,\n\
         eight,64000,0,8,1000,,BE,Failed,7,10,7\n\
         plain,500,64,0,0,,Burstable,Succeeded,8,9,8\n"
    )
}

#[test]
fn a_class_of_service_may_be_in_any_case() {
    assert_eq!(jobs(sample().replace("LS", "ls"))[0].intent, Intent::PERFORMANCE);
}

#[test]
fn a_row_is_a_pod_with_its_gpus_in_thousandths() {
    let (jobs, tally) = read_with(sample(), TraceOptions::default()).unwrap();
    assert_eq!(tally, Tally { rows: 4, skipped: [("pending", 1)].into() });
    let [share, eight, plain] = &jobs[..] else { panic!() };

    let (cores, memory) = (Cores::from_millis(3_152), Bytes::new(5_600 << 20));
    assert_eq!(request(share).resources, Resources { cores, memory, gpus: 470 });
    assert_eq!(
        (share.submit, share.recorded_start),
        (Time::from_secs(5), Some(Time::from_secs(20)))
    );
    assert_eq!((share.work.gpu, share.limit), (Span::from_secs(80), None));
    assert_eq!((&share.intent, &*share.owner.partition), (&Intent::PERFORMANCE, "LS"));

    assert_eq!(request(eight).resources.gpus, 8_000);
    assert_eq!(request(eight).gpu_resource, GpuOffer::FRACTIONAL.resource);
    assert_eq!((&eight.intent, &request(eight).constraints), (&Intent::STANDARD, &None));
    assert_eq!((&*request(plain).gpu_resource, plain.work.gpu), ("", Span::ZERO));

    let admits = |model: &str| {
        let node = Node { labels: [(GPU_MODEL.into(), model.into())].into(), ..Node::default() };
        request(share).constraints.as_ref().unwrap().admits(&node, Tier::Performance)
    };
    assert_eq!(["T4", "P100", "G2"].map(admits), [true, true, false]);
}

#[test]
fn bad_rows_are_named() {
    let cases = [
        ("a,1,1,2,500,,LS,Running,0,9,0", r#"2: gpu_milli is "500", expected 1000"#),
        ("a,1,1,1,0,,LS,Running,0,9,0", r#"2: gpu_milli is "0", expected a share"#),
        ("a,1,1,0,20,,LS,Running,0,9,0", r#"2: gpu_milli is "20", expected 0"#),
        ("a,0.5,1,0,0,,LS,Running,0,9,0", r#"2: cpu_milli is "0.5""#),
        ("a,1,1,0,0,,LS,Running,5,9,4", r#"2: scheduled_time is "4""#),
        ("a,1,1,0,0,,LS,Running,0,3,4", r#"2: deletion_time is "3""#),
        ("a,1,1,0,0,,LS,Running,0,9,0\na,1,1,0,0,,LS,Pending,0,9,", r#"3: job id "a" is repeated"#),
    ];
    for (rows, message) in cases {
        assert_refused(&format!("{HEADER}{rows}"), message);
    }
    let untimed = "name,cpu_milli,memory_mib,num_gpu,gpu_milli\na,1,1,0,0\n";
    assert_refused(untimed, "1: the header has no column creation_time");
}
