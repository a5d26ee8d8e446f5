//! Turns Kubernetes Nodes and pods into simulated load.
