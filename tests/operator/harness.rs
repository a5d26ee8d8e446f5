//! The harness that all end-to-end tests share. These tests start from its [`Lab`].

pub(super) use crate::harness::*;
