//! Measurements of a node, and the profile that fits them.
