//! Keeps fake Nodes Ready, and starts and ends their pods.
