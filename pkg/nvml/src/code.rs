//! `nvmlReturn_t`.

use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use kwatt_gpufiles::Error;

pub(crate) const SUCCESS: u32 = 0;

/// The failures that this library reports.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Failure {
    Uninitialized = 1,
    InvalidArgument = 2,
    NotSupported = 3,
    NoPermission = 4,
    NotFound = 6,
    InsufficientSize = 7,
    DriverNotLoaded = 9,
    GpuIsLost = 15,
    VersionMismatch = 25,
    Unknown = 999,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Unsupported => Self::NotSupported,
            Error::Lost => Self::GpuIsLost,
            Error::Denied => Self::NoPermission,
            Error::Invalid => Self::InvalidArgument,
            Error::Unknown => Self::Unknown,
        }
    }
}

/// The code for what `call` comes to.
pub(crate) fn of(call: impl FnOnce() -> Result) -> u32 {
    match catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(Failure::Unknown)) {
        Ok(()) => SUCCESS,
        Err(failure) => failure as u32,
    }
}

/// By code. Callers also ask about codes that they have made themselves.
const TEXTS: [&CStr; 31] = [
    c"Success",
    c"Uninitialized",
    c"Invalid Argument",
    c"Not Supported",
    c"Insufficient Permissions",
    c"Already Initialized",
    c"Not Found",
    c"Insufficient Size",
    c"Insufficient External Power",
    c"Driver Not Loaded",
    c"Timeout",
    c"Interrupt Request Issue",
    c"NVML Shared Library Not Found",
    c"Function Not Found",
    c"Corrupted infoROM",
    c"GPU is lost",
    c"GPU requires reset",
    c"GPU access blocked by the operating system",
    c"Driver/library version mismatch",
    c"In use by another client",
    c"Insufficient Memory",
    c"No data",
    c"vGPU is not available while ECC is enabled",
    c"Insufficient Resources",
    c"Frequency not supported",
    c"Argument version mismatch",
    c"Deprecated",
    c"Not ready",
    c"GPU not found",
    c"Invalid state",
    c"Reset type not supported",
];

#[allow(unsafe_code, reason = "the name is NVML's, and no other crate has it")]
#[unsafe(no_mangle)]
extern "C" fn nvmlErrorString(code: u32) -> *const c_char {
    TEXTS.get(code as usize).unwrap_or(&c"Unknown Error").as_ptr()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_code() {
        assert_eq!(of(|| panic!("a bug")), 999);
    }
}
