//! The variables that say what is exported, and where to.

use std::path::{Path, PathBuf};
use std::time::Duration;

use kwatt_formats::{InputError, Variables};
use kwatt_model::Text;
use percent_encoding::percent_decode_str;

use crate::push::{Endpoint, Signal};

/// Where metrics and events go.
#[derive(Debug, Clone)]
pub struct Settings {
    pub(crate) interval: Duration,
    pub(crate) metrics: Destinations,
    pub(crate) events: Destinations,
}

/// Where one signal goes.
#[derive(Debug, Clone)]
pub(crate) struct Destinations {
    pub(crate) endpoint: Option<Endpoint>,
    pub(crate) file: Option<PathBuf>,
}

impl Settings {
    /// Reads and checks them. Files go to `debug_folder` unless a variable says otherwise.
    pub fn from_variables(variables: &Variables, debug_folder: &Path) -> Result<Self, InputError> {
        const FOLDER: &str = "SIM_OTEL_FILE_DIR";
        let folder = variables.path(FOLDER).unwrap_or_else(|| debug_folder.to_owned());
        let file = |name| (!variables.is_blank(FOLDER)).then(|| folder.join(name));
        let keeps_metrics = variables.switch("SIM_OTEL_FILE_METRICS")? == Some(true);
        Ok(Self {
            interval: milliseconds(variables, "OTEL_METRIC_EXPORT_INTERVAL")?
                .unwrap_or(Duration::from_secs(60)),
            metrics: Destinations {
                endpoint: Endpoint::from_variables(variables, Signal::Metrics)?,
                file: file("metrics.jsonl").filter(|_| keeps_metrics),
            },
            events: Destinations {
                endpoint: Endpoint::from_variables(variables, Signal::Logs)?,
                file: file("events.jsonl"),
            },
        })
    }
}

pub(crate) fn milliseconds(
    variables: &Variables,
    name: &str,
) -> Result<Option<Duration>, InputError> {
    variables.parse(name, "whole milliseconds above 0", |text| {
        let count = text.parse::<u32>().ok().filter(|count| *count > 0)?;
        Some(Duration::from_millis(count.into()))
    })
}

/// Reads OpenTelemetry's lists, such as `a=1,b=x%2Cy`.
pub(crate) fn pairs(list: &str) -> Option<Vec<(Text, Text)>> {
    let pair = |text: &str| {
        let (key, value) = text.split_once('=').filter(|(key, _)| !key.trim().is_empty())?;
        let value = percent_decode_str(value.trim()).decode_utf8().ok()?;
        Some((key.trim().into(), value.into()))
    };
    list.split(',').filter(|text| !text.trim().is_empty()).map(pair).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, &str)]) -> Result<Settings, InputError> {
        Settings::from_variables(&variables.iter().copied().collect(), Path::new("debug"))
    }

    #[test]
    fn events_go_to_the_debug_folder_unless_another_or_none_is_named() {
        let files = |variables: &[(&str, &str)]| {
            let settings = read(variables).unwrap();
            [settings.events.file, settings.metrics.file]
        };
        let with_metrics = ("SIM_OTEL_FILE_METRICS", "true");
        assert_eq!(files(&[]), [Some("debug/events.jsonl".into()), None]);
        assert_eq!(
            files(&[with_metrics, ("SIM_OTEL_FILE_DIR", "a")]),
            [Some("a/events.jsonl".into()), Some("a/metrics.jsonl".into())]
        );
        assert_eq!(files(&[with_metrics, ("SIM_OTEL_FILE_DIR", "")]), [None, None]);
    }

    #[test]
    fn a_bad_variable_is_named_and_a_secret_is_not_shown() {
        for (name, value) in [
            ("SIM_OTEL_FILE_METRICS", "perhaps"),
            ("OTEL_SDK_DISABLED", "perhaps"),
            ("OTEL_METRIC_EXPORT_INTERVAL", "10s"),
            ("OTEL_METRIC_EXPORT_INTERVAL", "0"),
            ("OTEL_METRICS_EXPORTER", "console"),
            ("OTEL_EXPORTER_OTLP_ENDPOINT", "localhost:4318"),
            ("OTEL_EXPORTER_OTLP_ENDPOINT", "http://localhost:99999"),
            ("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "ftp://me:secret@localhost"),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
            ("OTEL_EXPORTER_OTLP_METRICS_COMPRESSION", "zstd"),
            ("OTEL_EXPORTER_OTLP_LOGS_TIMEOUT", "-1"),
            ("OTEL_EXPORTER_OTLP_HEADERS", "Bearer secret"),
            ("OTEL_EXPORTER_OTLP_HEADERS", "a=secret%0D%0Ab: c"),
            ("OTEL_EXPORTER_OTLP_CERTIFICATE", "absent.pem"),
            ("OTEL_EXPORTER_OTLP_CERTIFICATE", "Cargo.toml"),
            ("OTEL_EXPORTER_OTLP_CLIENT_KEY", "Cargo.toml"),
        ] {
            let error = read(&[(name, value)]).unwrap_err().to_string();
            assert!(error.contains(name) && !error.contains("secret"), "{error}");
        }
    }
}
