//! What both kinds of tree copy from the kernel.

/// The most that one write passes on, and the size that every file claims.
pub(crate) const PAGE: usize = 4096;

/// What a driver sees of a write. It reads a C string, so programs get away with sending a whole
/// buffer, as `powercap-set` does.
pub(crate) fn taken_part(bytes: &[u8]) -> &[u8] {
    let length = bytes.iter().take(PAGE).take_while(|&&byte| byte != 0).count();
    &bytes[..length]
}
