//! What only a DSH home needs: its locks go by a log's paths, and one stray file stops the host.

mod paths;
mod strays;

pub use paths::{host_paths, root_of_log};
pub use strays::{Stray, misplaced, refuse_stray_output, strays_in, strays_near};
