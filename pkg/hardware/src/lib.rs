//! The catalog, classes, profiles and cluster files.
