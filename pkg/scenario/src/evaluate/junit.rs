//! JUnit XML: a suite for each variant, and one for the comparisons.

use kwatt_report::words::printable;

use super::summary::{Status, Summary};
use super::verdict::{Grade, Verdict};

/// A test case, and the element that it holds unless it has passed.
struct Case<'a> {
    name: &'a str,
    remark: Option<(&'static str, String)>,
}

pub(super) fn document(name: &str, suites: &[&Summary]) -> String {
    let suites: Vec<_> = suites.iter().map(|suite| (suite, cases(suite))).collect();
    let all = counts(suites.iter().flat_map(|(_, cases)| cases));
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    xml += &format!("<testsuites name=\"{}\" {all}>\n", escaped(name));
    for (suite, cases) in suites.iter().filter(|(_, cases)| !cases.is_empty()) {
        let (name, counts, seconds) = (escaped(&suite.name), counts(cases.iter()), suite.seconds);
        xml += &format!("  <testsuite name=\"{name}\" {counts} time=\"{seconds:.3}\">\n");
        xml.extend(cases.iter().map(|case| case.element(&name)));
        if !suite.notes.is_empty() {
            let notes: Vec<_> = suite.notes.iter().map(|note| escaped(note)).collect();
            xml += &format!("    <system-out>{}</system-out>\n", notes.join("\n"));
        }
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn cases(suite: &Summary) -> Vec<Case<'_>> {
    let tag = |verdict: &Verdict| match verdict.grade {
        _ if verdict.fails_the_run(suite.skipped) => "failure",
        Grade::Skipped => "skipped",
        // JUnit knows no warnings, and a failure would turn red what the exit code calls a success.
        Grade::Pass | Grade::Fail => "system-out",
    };
    let checks = suite.verdicts().map(|verdict| Case {
        name: &verdict.name,
        remark: verdict.complaint().map(|complaint| (tag(verdict), complaint)),
    });
    let tag = if suite.status == Status::Failure { "failure" } else { "error" };
    let run = suite.fault.clone().map(|fault| Case { name: "(run)", remark: Some((tag, fault)) });
    run.into_iter().chain(checks).collect()
}

impl Case<'_> {
    fn element(&self, suite: &str) -> String {
        let start = format!("    <testcase classname=\"{suite}\" name=\"{}\"", escaped(self.name));
        let inner = match self.remark.as_ref().map(|(tag, text)| (*tag, escaped(text))) {
            None => return start + "/>\n",
            Some(("system-out", text)) => format!("<system-out>warning: {text}</system-out>"),
            Some((tag, text)) => format!("<{tag} message=\"{text}\">{text}</{tag}>"),
        };
        format!("{start}>\n      {inner}\n    </testcase>\n")
    }
}

fn counts<'a>(cases: impl Iterator<Item = &'a Case<'a>>) -> String {
    let tags: Vec<_> = cases.map(|case| case.remark.as_ref().map(|(tag, _)| *tag)).collect();
    let [failures, errors, skipped] = ["failure", "error", "skipped"]
        .map(|wanted| tags.iter().filter(|tag| **tag == Some(wanted)).count());
    format!(r#"tests="{}" failures="{failures}" errors="{errors}" skipped="{skipped}""#, tags.len())
}

/// XML has no way to hold most control characters, so they are spelled out.
fn escaped(text: &str) -> String {
    let escape = |character: char| match character {
        '&' | '<' | '>' | '"' => format!("&#{};", u32::from(character)),
        '\u{fffe}' | '\u{ffff}' => character.escape_unicode().to_string(),
        _ => character.to_string(),
    };
    printable(text).chars().map(escape).collect()
}
