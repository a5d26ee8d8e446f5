//! Queue order, backfilling and placement.
