#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| ctxfold_fuzz::claude::target(bytes));
