//! Scenarios: what a policy must do, and whether it did.
