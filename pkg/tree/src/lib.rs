//! A node's files, as plain files or through FUSE.
//!
//! A [`Layout`] says which files there are, and [`Files`] what they hold and what a write does. This
//! crate puts them where programs can open them, and knows nothing of what they mean.

mod layout;

pub use layout::{Class, Entry, Errno, File, FileId, Files, Kind, Layout};
