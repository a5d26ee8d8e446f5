//! The one error that every reader gives.

use std::fmt;

/// Bad input: where it is, and what is wrong with it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InputError(Box<Details>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Details {
    source: String,
    line: Option<u64>,
    problem: String,
}

impl InputError {
    /// A problem with `source` as a whole, which is a file, a flag or a variable.
    pub fn new(source: impl fmt::Display, problem: impl fmt::Display) -> Self {
        let (source, problem) = (source.to_string(), problem.to_string());
        Self(Box::new(Details { source, line: None, problem }))
    }

    /// A field of `source` that holds something it should not.
    pub fn field(source: impl fmt::Display, field: &str, found: &str, expected: &str) -> Self {
        Self::new(source, format_args!("{field} is {}, expected {expected}", excerpt(found)))
    }

    /// The same problem, at this line. Lines count from 1.
    #[must_use]
    pub fn at_line(mut self, line: u64) -> Self {
        self.0.line = Some(line);
        self
    }

    /// The line of the problem, if it has one.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }
}

/// A user's text in quotes, cut short and with control characters escaped.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 60;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { source, line, problem } = &*self.0;
        match line {
            Some(line) => write!(f, "{source}:{line}: {problem}"),
            None => write!(f, "{source}: {problem}"),
        }
    }
}

impl std::error::Error for InputError {}
