//! A Kubernetes control plane as local processes.
