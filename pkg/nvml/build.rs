//! Links the library so that it can stand in for NVIDIA's.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target_has = |name, value| env::var(name).is_ok_and(|found| found == value);
    if target_has("CARGO_CFG_TARGET_OS", "linux") && target_has("CARGO_CFG_TARGET_ENV", "gnu") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libnvidia-ml.so.1");
        // A slim agent image has glibc, but often no libgcc_s.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
