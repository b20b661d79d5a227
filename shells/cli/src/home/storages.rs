//! What the plugin keeps in a home, beside the sessions.

use std::path::{Path, PathBuf};

use super::names::session_folder;
use super::paths::root_of_log;
use super::walk::home;
use crate::terminal::warn;

pub struct Storages(PathBuf);

impl Storages {
    /// Those of the home in which the log lies, or else of the user's own.
    pub fn beside(log: &Path) -> Self {
        let root = root_of_log(log).filter(|root| root.ends_with("sessions"));
        let home = root
            .as_deref()
            .and_then(Path::parent)
            .map_or_else(home, Path::to_owned);
        Self(home.join("storages"))
    }

    pub fn marks(&self, session_id: &str) -> Option<String> {
        let name = session_folder(session_id) + ".json";
        read(&self.0.join("ctxfold").join(name))
    }

    pub fn limits(&self) -> Option<String> {
        read(&self.0.join("ctxfold-limits.json"))
    }
}

fn read(store: &Path) -> Option<String> {
    let text = store.is_file().then(|| std::fs::read_to_string(store))?;
    text.inspect_err(|error| warn(&format!("{} cannot be read: {error}", store.display())))
        .ok()
}
