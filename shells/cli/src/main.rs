//! The `ctxfold` program.

use std::process::ExitCode;

/// Two threads allocate for every row, and one frees what the other made. The system's allocator is slower at that.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    ctxfold_cli::run(std::env::args_os().collect()).into()
}
