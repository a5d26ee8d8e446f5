//! `libnvidia-ml.so.1` for an emulated node: NVML's C interface over the node's files.
//!
//! It runs inside other people's programs, so it starts no thread, prints nothing, and lets no
//! panic out. Only [`pointers`] touches the caller's memory.

/// Exports C functions that return `nvmlReturn_t`. Names joined by `|` share a body.
macro_rules! export {
    ($(fn $($name:ident)|+ ($($parameters:tt)*) $body:block)*) => {
        $(export!(@each [$($name)+] ($($parameters)*) $body);)*
    };
    (@each [$($name:ident)+] $parameters:tt $body:block) => {$(
        #[allow(unsafe_code, reason = "the names are NVML's, and no other crate has them")]
        #[unsafe(no_mangle)]
        extern "C" fn $name $parameters -> u32 {
            $crate::code::of(|| $body)
        }
    )+};
}

mod clocks;
mod code;
mod discovery;
mod pointers;
mod power;
mod sensors;
mod session;
mod unsupported;
