//! Session logs on disk, as the host keeps them: their frames, their lock, and safe writing.

mod blocks;
mod destination;
mod draft;
mod encode;
mod faults;
mod frames;
mod interrupt;
mod lock;
mod log_file;
mod metadata;
mod source;
mod text_file;
mod zeros;

pub use destination::{Destination, Saved};
pub use encode::Change;
pub use faults::FileFault;
pub use lock::is_held;
pub use log_file::{Keep, LogFile};
pub use source::Source;
pub use text_file::Text;
