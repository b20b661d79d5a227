//! A file's owner, mode and identity, as far as the system has them.

use std::fs::{File, Metadata};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, fchown};

/// Gives a new file the mode of another and, where that is allowed, its owner.
#[cfg(unix)]
pub fn adopt(file: &File, model: &Metadata) -> io::Result<()> {
    let _ = fchown(file, Some(model.uid()), Some(model.gid()));
    file.set_permissions(model.permissions())
}

/// A new file inherits the access rules of its folder, as the host's own files do.
#[cfg(windows)]
pub fn adopt(_: &File, _: &Metadata) -> io::Result<()> {
    Ok(())
}

/// What differs after another file has been renamed over this one.
#[cfg(unix)]
pub fn identity(metadata: &Metadata) -> impl PartialEq + use<> {
    (metadata.dev(), metadata.ino())
}

#[cfg(windows)]
pub fn identity(metadata: &Metadata) -> impl PartialEq + use<> {
    metadata.created().ok()
}

pub fn is_unchanged(then: &Metadata, now: &Metadata) -> bool {
    then.len() == now.len()
        && then.modified().ok() == now.modified().ok()
        && identity(then) == identity(now)
}
