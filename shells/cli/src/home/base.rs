//! Finding the file in which a fork's history starts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ctxfold::hosts::{Base, Program};

use super::walk::{all_below, home, home_of};

/// The files of each folder that has been searched, by their ids. A list may meet thousands of forks.
static SEARCHED: Mutex<BTreeMap<PathBuf, BTreeMap<String, PathBuf>>> = Mutex::new(BTreeMap::new());

/// It is looked for in the home in which `log` lies, and then in the user's own.
pub fn base_file(host: &dyn Program, log: &Path, base: &Base) -> Option<PathBuf> {
    let mut searched = SEARCHED.lock().ok()?;
    let homes = [home_of(host, log), home(host)];
    let mut folders = homes
        .iter()
        .flat_map(|home| base.folders.iter().map(|it| home.join(it)));
    folders.find_map(|folder| {
        let files = searched.entry(folder).or_insert_with_key(|folder| {
            let files = all_below(folder, host.layout().depth).into_iter();
            files
                .filter_map(|file| Some((host.file_id(&file)?, file)))
                .collect()
        });
        files.get(&base.file).filter(|file| file.is_file()).cloned()
    })
}
