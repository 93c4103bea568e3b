#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| wavelake::fuzzing::perfetto(input));
