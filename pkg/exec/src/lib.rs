//! A program as if it ran on an emulated node.
