//! Result files and printed summaries.
