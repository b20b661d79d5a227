//! A DSH home, as the host lays it out: `HOME/sessions/PROJECT/ID/session.v4.jsonl.zstd`.

mod locate;
mod names;
mod paths;
mod storages;
mod strays;
mod walk;

pub use locate::locate;
pub use names::LogName;
pub use paths::{host_paths, root_of_log, session_id};
pub use storages::Storages;
pub use strays::{Stray, misplaced, refuse_stray_output, strays_in};
pub use walk::{home, root_near, sessions_under};
