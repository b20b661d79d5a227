//! Files by which a host's processes say what they have open. A file outlives a kill, so its process is looked for.

use std::fs;
use std::path::Path;

use ctxfold::hosts::Presence;

use super::system::is_running;
use crate::home::entries;

/// The running process whose file in `folder` names the session.
pub fn process(folder: &Path, read: fn(&[u8]) -> Option<Presence>, session: &str) -> Option<u32> {
    let files = entries(folder).filter(|file| file.is_file());
    let mut present = files.filter_map(|file| read(&fs::read(file).ok()?));
    let is_same = |it: &Presence| it.started.zip(started(it.pid)).is_none_or(|(a, b)| a == b);
    let found = present.find(|it| it.session == session && is_running(it.pid) && is_same(it));
    found.map(|it| it.pid)
}

/// Field 22 of Linux's `stat`. The second field is a name in brackets, which may hold anything.
fn started(pid: u32) -> Option<u64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let (_, from_third) = stat.rsplit_once(')')?;
    from_third.split_whitespace().nth(22 - 3)?.parse().ok()
}
