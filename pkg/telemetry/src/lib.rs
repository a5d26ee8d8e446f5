//! Emulated hardware as OTLP and as the pages of well-known exporters.
