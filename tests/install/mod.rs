//! kwatt as it reaches a user: its archive, and what its command line promises to scripts.

mod archive;
mod statuses;
