//! An evaluation as a person reads it.

use std::fmt;

use kwatt_report::words::{columns, printable};

use super::Evaluation;
use super::summary::Summary;
use super::verdict::{Grade, Verdict};
use crate::file::assertion::Severity;
use crate::file::field::Words;

impl fmt::Display for Evaluation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sections: Vec<_> = self.variants.iter().chain([&self.whole]).map(section).collect();
        f.write_str(&sections.join("\n\n"))
    }
}

fn section(summary: &Summary) -> String {
    let rows: Vec<_> = summary.verdicts().map(row).collect();
    let header = ["Result", "Check", "Observed", "Expected"];
    let table = (!rows.is_empty()).then(|| columns(&header, 2, rows).trim_end().to_owned());
    let labelled = |label, lines: Vec<String>| {
        lines.into_iter().map(move |line| format!("{label}: {}", printable(&line)))
    };
    let lines = table.into_iter().chain(labelled("warning", summary.warnings()));
    let lines = lines.chain(labelled("failed", summary.failures()));
    let outcome = format!("{}: {}", summary.name, summary.status.word());
    lines.chain([outcome]).collect::<Vec<_>>().join("\n")
}

fn row(verdict: &Verdict) -> Vec<String> {
    let (result, observed) = match (verdict.grade, verdict.severity) {
        (Grade::Pass, _) => ("pass", verdict.shown()),
        (Grade::Fail, Severity::Fail) => ("FAIL", verdict.shown()),
        (Grade::Fail, Severity::Warn) => ("warn", verdict.shown()),
        (Grade::Skipped, _) => ("skipped", "not evaluated".into()),
    };
    vec![result.into(), verdict.name.clone(), observed, printable(&verdict.expected.to_string())]
}
