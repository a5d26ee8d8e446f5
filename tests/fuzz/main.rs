//! One program for all targets, since linking each would take minutes. `KWATT_FUZZ_TARGET` picks.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    kwatt_fuzz::CHOSEN(input);
});
