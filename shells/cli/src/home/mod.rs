//! The homes of hosts, and the sessions in them. The engine's list of hosts says how each is laid out.

mod base;
mod dsh;
mod locate;
mod walk;

pub use base::base_file;
pub use dsh::{
    Stray, host_paths, misplaced, refuse_stray_output, root_of_log, strays_in, strays_near,
};
pub use locate::locate;
pub use walk::{Found, all_sessions, entries, home, home_of, homes, read_store, sessions_under};
