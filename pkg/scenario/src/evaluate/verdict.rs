//! A check against what was observed for it.

use kwatt_formats::InputError;

use crate::file::assertion::Severity;
use crate::file::comparator::Comparator;
use crate::file::field::words;

/// A figure, and what it was made from.
pub(super) type Observation = Result<(f64, String), Unseen>;

/// Why there is no figure.
#[derive(Debug)]
pub(super) enum Unseen {
    /// There should have been one, so the check fails.
    NoData(String),
    /// Such a run has none, so the check is skipped.
    Inapplicable(String),
    /// Nothing can be said of the run.
    Damaged(InputError),
}

impl From<InputError> for Unseen {
    fn from(error: InputError) -> Self {
        Self::Damaged(error)
    }
}

pub(super) fn no_data(reason: impl Into<String>) -> Unseen {
    Unseen::NoData(reason.into())
}

pub(super) fn inapplicable(reason: impl Into<String>) -> Unseen {
    Unseen::Inapplicable(reason.into())
}

words! {
    Grade { Pass = "pass", Fail = "fail", Skipped = "skipped", }
}

#[derive(Debug, Clone)]
pub(super) struct Verdict {
    pub(super) name: String,
    pub(super) grade: Grade,
    pub(super) severity: Severity,
    pub(super) observed: Option<f64>,
    pub(super) expected: Comparator,
    pub(super) message: String,
}

impl Verdict {
    pub(super) fn new(
        name: &str,
        severity: Severity,
        expected: &Comparator,
        seen: Observation,
    ) -> Self {
        let (grade, observed, message) = match seen {
            Ok((figure, message)) if expected.accepts(figure) => {
                (Grade::Pass, Some(figure), message)
            }
            Ok((figure, message)) => (Grade::Fail, Some(figure), message),
            Err(Unseen::NoData(reason)) => (Grade::Fail, None, reason),
            Err(Unseen::Damaged(error)) => (Grade::Fail, None, error.to_string()),
            Err(Unseen::Inapplicable(reason)) => (Grade::Skipped, None, reason),
        };
        Self {
            name: name.to_owned(),
            grade,
            severity,
            observed,
            expected: expected.clone(),
            message,
        }
    }

    /// Six digits, or all of them where rounding would make the verdict look wrong.
    pub(super) fn shown(&self) -> String {
        let Some(figure) = self.observed else { return "no data".into() };
        let rounded = format!("{figure:.5e}").parse().unwrap_or(figure);
        let is_faithful = self.expected.accepts(rounded) == self.expected.accepts(figure);
        if is_faithful { rounded } else { figure }.to_string()
    }

    /// Its line among the failures or the warnings, unless it has passed.
    pub(super) fn complaint(&self) -> Option<String> {
        let Self { name, expected, message, .. } = self;
        match self.grade {
            Grade::Pass => None,
            Grade::Fail => {
                Some(format!("{name}: observed {}, want {expected} ({message})", self.shown()))
            }
            Grade::Skipped => Some(format!("{name}: not evaluated ({message})")),
        }
    }

    pub(super) fn fails_the_run(&self, skipped: super::Skipped) -> bool {
        let counts = match self.grade {
            Grade::Pass => false,
            Grade::Fail => true,
            Grade::Skipped => skipped == super::Skipped::Fail,
        };
        counts && self.severity == Severity::Fail
    }
}
