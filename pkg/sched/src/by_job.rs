//! A table that job keys index.

pub(crate) use kwatt_model::ByJob;
