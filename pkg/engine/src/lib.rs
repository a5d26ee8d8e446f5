//! The World, power policies and the standalone event loop.
