//! A cluster power and scheduling simulator.
fn main() {}
