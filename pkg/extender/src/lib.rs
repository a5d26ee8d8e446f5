//! The scheduler extender protocol, served and called.
