//! The caller's pointers, as types that only a C caller can make.
//!
//! NVML's contract is that each is null, or valid for the length that is passed beside it. The
//! methods here rest on that, so give them the caller's length and no other.

#![allow(unsafe_code, reason = "this is the border with C")]

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::code::{Failure, Result};

/// A place in the caller's memory for one value, or for several.
#[repr(transparent)]
pub(crate) struct Place<T>(*mut T);

impl<T: Copy> Place<T> {
    /// The place of an array's element.
    pub(crate) fn at(&self, index: usize) -> Result<Self> {
        Ok(Self(self.checked()?.wrapping_add(index)))
    }

    /// What the caller has put there.
    pub(crate) fn get(&self) -> Result<T> {
        // SAFETY: the contract. Every `T` is made of integers, for which all bits are valid.
        Ok(unsafe { self.checked()?.read_unaligned() })
    }

    pub(crate) fn set(&self, value: T) -> Result {
        // SAFETY: the contract.
        unsafe { self.checked()?.write_unaligned(value) };
        Ok(())
    }

    /// Fills an array, whose capacity `count` holds, and leaves the number of items in `count`.
    /// Callers learn that number by passing no array.
    pub(crate) fn set_list(&self, count: &Place<u32>, items: &[T]) -> Result {
        let capacity = count.get()?;
        count.set(items.len() as u32)?;
        self.set_all(capacity, items)
    }

    fn set_all(&self, capacity: u32, items: &[T]) -> Result {
        if items.len() > capacity as usize {
            return Err(Failure::InsufficientSize);
        }
        items.iter().enumerate().try_for_each(|(index, item)| self.at(index)?.set(*item))
    }

    /// A struct that begins with its size and version, if the caller's is this `version`.
    pub(crate) fn get_versioned(&self, version: u32) -> Result<T> {
        let found = Place::<u32>(self.0.cast()).get()?;
        if found != size_of::<T>() as u32 | version << 24 {
            return Err(Failure::VersionMismatch);
        }
        self.get()
    }

    fn checked(&self) -> Result<*mut T> {
        if self.0.is_null() { Err(Failure::InvalidArgument) } else { Ok(self.0) }
    }
}

impl Place<u8> {
    pub(crate) fn set_text(&self, capacity: u32, text: &str) -> Result {
        self.checked()?;
        self.set_all(capacity, &[text.as_bytes(), b"\0"].concat())
    }
}

/// A C string.
#[repr(transparent)]
pub(crate) struct Text(*const c_char);

impl Text {
    pub(crate) fn get(&self) -> Result<&str> {
        self.bytes().and_then(|bytes| str::from_utf8(bytes).ok()).ok_or(Failure::InvalidArgument)
    }

    fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: the contract, by which a string ends in NUL.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }
}

/// The path by which this library was loaded, with its links unresolved.
pub(crate) fn own_path() -> Option<PathBuf> {
    let mut info = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: `dladdr` only writes to `info`, and zeroes are a valid `Dl_info` if it does not.
    let info = unsafe {
        libc::dladdr(own_path as *const c_void, info.as_mut_ptr());
        info.assume_init()
    };
    Some(OsStr::from_bytes(Text(info.dli_fname).bytes()?).into())
}
