//! What a node's kernel and GPU drivers show, and what they make of a write.
