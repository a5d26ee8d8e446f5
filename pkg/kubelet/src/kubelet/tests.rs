//! Stories of events and the writes that they cause.
