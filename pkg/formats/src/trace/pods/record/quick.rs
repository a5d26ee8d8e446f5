//! Reads a `job` record that is [plain](Plain) JSON and has only the usual keys, as serde would.

use super::super::json::Object;
use super::super::plain::{Plain, fill};
use super::{Classes, PodTemplate, Profile, Record, Sensitivity, Units};

/// Remembers the last node selector, affinity and tolerations, which most pods repeat.
#[derive(Default)]
pub(in super::super) struct QuickReader([String; 3]);

impl QuickReader {
    /// Fills an empty record. After `None` it is of no use.
    pub(in super::super) fn read<'a>(
        &mut self,
        line: &'a str,
        record: &mut Record<'a>,
    ) -> Option<()> {
        let mut json = Plain::new(line)?;
        let mut seen = [None; 5];
        let mut first = |object: usize| fill(&mut seen[object], ());
        json.object(|json, key| match key {
            "type" => json.text(&mut record.r#type),
            "schemaVersion" => json.text(&mut record.schema_version),
            "jobId" => json.text(&mut record.job_id),
            "workloadId" => json.text(&mut record.workload_id),
            "workloadType" => json.text(&mut record.workload_type),
            "podRole" => json.text(&mut record.pod_role),
            "gang" => json.switch(&mut record.gang),
            "submitTimeOffsetSec" => json.number(&mut record.submit_time_offset_sec),
            "namespace" => json.text(&mut record.namespace),
            "intentClass" => json.text(&mut record.intent_class),
            "podTemplate" => first(0).and(self.template(json, &mut record.pod_template.0)),
            "work" => first(1).and(units(json, &mut record.work.0)),
            "sensitivity" => first(2).and(sensitivity(json, &mut record.sensitivity.0)),
            "workloadClass" => first(3).and(classes(json, &mut record.workload_class.0)),
            "workloadProfile" => first(4).and(profile(json, &mut record.workload_profile.0)),
            "tags" => json.pass_strings(),
            _ => None,
        })?;
        json.is_at_end().then_some(())
    }

    fn template<'a>(&mut self, json: &mut Plain<'a>, pod: &mut PodTemplate<'a>) -> Option<()> {
        let (Self([selector, affinity, tolerations]), mut seen) = (self, None);
        let Object(requests) = &mut pod.requests;
        json.object(|json, key| match key {
            "requests" => {
                fill(&mut seen, ())?;
                json.object(|json, key| requests.insert(key, json.scalar()?))
            }
            "nodeSelector" => json.nested(&mut pod.node_selector, selector),
            "affinity" => json.nested(&mut pod.affinity, affinity),
            "tolerations" => json.nested(&mut pod.tolerations, tolerations),
            _ => None,
        })
    }
}

fn units(json: &mut Plain, units: &mut Units) -> Option<()> {
    json.object(|json, key| match key {
        "cpuUnits" => json.number(&mut units.cpu_units),
        "gpuUnits" => json.number(&mut units.gpu_units),
        _ => None,
    })
}

fn sensitivity(json: &mut Plain, sensitivity: &mut Sensitivity) -> Option<()> {
    json.object(|json, key| match key {
        "cpu" => json.number(&mut sensitivity.cpu),
        "gpu" => json.number(&mut sensitivity.gpu),
        _ => None,
    })
}

fn classes<'a>(json: &mut Plain<'a>, classes: &mut Classes<'a>) -> Option<()> {
    json.object(|json, key| match key {
        "cpu" => json.text(&mut classes.cpu),
        "gpu" => json.text(&mut classes.gpu),
        _ => None,
    })
}

fn profile<'a>(json: &mut Plain<'a>, profile: &mut Profile<'a>) -> Option<()> {
    json.object(|json, key| match key {
        "cpuUtilization" => json.number(&mut profile.cpu_utilization),
        "gpuUtilization" => json.number(&mut profile.gpu_utilization),
        "memoryIntensity" => json.number(&mut profile.memory_intensity),
        "ioIntensity" => json.number(&mut profile.io_intensity),
        "cpuFeedIntensityGpu" => json.number(&mut profile.cpu_feed_intensity_gpu),
        "peerTransferIntensity" => json.number(&mut profile.peer_transfer_intensity),
        "gpuResponse" => json.text(&mut profile.gpu_response),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const FULL: &str = r#"{"type":"job","schemaVersion":"v3","jobId":"é-1","workloadId":"w","workloadType":"t","podRole":"r","gang":true,"submitTimeOffsetSec":10.25,"namespace":"n","intentClass":"i","podTemplate":{"nodeSelector":{"a":"}"},"affinity":{},"tolerations":[{"key":"k"}],"requests":{"memory":"1Gi","cpu":0.5,"gpu":"2"}},"work":{"cpuUnits":612.5966248513237,"gpuUnits":0},"sensitivity":{"cpu":0.1,"gpu":1},"workloadClass":{"cpu":"c","gpu":"g"},"workloadProfile":{"cpuUtilization":0.2,"gpuUtilization":0.3,"memoryIntensity":0.4,"ioIntensity":0.6,"cpuFeedIntensityGpu":0.7,"peerTransferIntensity":0.8,"gpuResponse":"x"},"tags":["a","b"]}"#;

    /// Whether it reads the line at all.
    #[track_caller]
    fn agrees_with_serde(reader: &mut QuickReader, line: &str) -> bool {
        let mut record = Record::default();
        let is_read = reader.read(line, &mut record).is_some();
        if is_read {
            let expected = serde_json::from_str::<Object<Record>>(line).expect(line);
            assert_eq!(record, *expected, "{line}");
        }
        is_read
    }

    #[test]
    fn it_reads_every_field_with_or_without_blanks() {
        let mut reader = QuickReader::default();
        assert!(agrees_with_serde(&mut reader, FULL));
        assert!(agrees_with_serde(&mut reader, &FULL.replace(',', ", ").replace(':', ": ")));
    }

    #[test]
    fn a_changed_line_is_read_as_serde_reads_it_or_not_at_all() {
        let mut reader = QuickReader::default();
        for (place, old) in FULL.char_indices() {
            let (before, after) = (&FULL[..place], &FULL[place + old.len_utf8()..]);
            agrees_with_serde(&mut reader, before);
            for new in ["", "0", ".", "e", "-", "\"", "\\", ",", ":", "}", "]", " ", "\t"] {
                agrees_with_serde(&mut reader, &[before, new, after].concat());
                agrees_with_serde(&mut reader, &[before, new, &FULL[place..]].concat());
            }
        }
    }

    #[test]
    fn repeated_keys_and_overflow_are_left_to_serde() {
        for fields in [
            r#""jobId":"a","jobId":"b""#,
            r#""work":{"cpuUnits":1},"work":{"gpuUnits":1}"#,
            r#""podTemplate":{"requests":{"cpu":1},"requests":{"gpu":1}}"#,
            r#""podTemplate":{"requests":{"cpu":1,"cpu":2}}"#,
            &format!(r#""submitTimeOffsetSec":{}"#, "9".repeat(400)),
        ] {
            assert!(!agrees_with_serde(&mut QuickReader::default(), &format!("{{{fields}}}")));
        }
    }
}
