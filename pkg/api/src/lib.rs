//! HTTP routes and Prometheus metrics.
