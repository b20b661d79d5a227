//! Files that do not belong where they lie. One of them is enough to stop the host for every session of the home.

use std::path::{Path, PathBuf};

use ctxfold::hosts::dsh::{LogName, name_of, project_folder, session_folder};
use ctxfold::hosts::{About, DSH};
use serde::Serialize;

use super::paths::{place_in_a_home, root_near, root_of_project};
use crate::error::{Error, Result};
use crate::home::walk::{entries, home, in_real_folder};

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stray {
    pub path: String,
    /// What is wrong, what it does to the host, and what to do.
    pub message: String,
}

const IN_A_PROJECT: &str = "a log directly in a project's folder";

fn is_flat_log(path: &Path) -> bool {
    let name = name_of(path);
    name.ends_with(".jsonl") || name.ends_with(".jsonl.zstd")
}

/// Every file in a session's folder that the host takes for a log, dead copies too.
fn generations(root: &Path) -> Vec<(LogName, PathBuf)> {
    let sessions = entries(root).flat_map(|project| entries(&project));
    let files = sessions.flat_map(|session| entries(&session));
    files
        .filter_map(|file| Some((LogName::of(&file)?, file)))
        .collect()
}

/// A home's logs are all compressed, which is the default, or all plain. Most of them tell which.
fn is_compressed(generations: &[(LogName, PathBuf)]) -> bool {
    let plain = generations.iter().filter(|(name, _)| !name.is_zstd);
    plain.count() * 2 <= generations.len()
}

fn wrong_encoding(name: LogName, home_is_compressed: bool) -> Option<&'static str> {
    match (name.is_zstd, home_is_compressed) {
        (false, true) => Some("a plain log in a home of compressed ones"),
        (true, false) => Some("a compressed log in a home of plain ones"),
        _ => None,
    }
}

/// How a log's name or folders disagree with its header.
fn wrong_place(place: &Path, header: &About) -> Option<String> {
    let (named, format) = (LogName::of(place)?.format, &header.format);
    if *format != named {
        return Some(format!(
            "a log of format {format} under the name of format {named}"
        ));
    }
    let folders =
        Path::new(&project_folder(header.cwd.as_deref())).join(session_folder(&header.id));
    // Where letter case does not count, another spelling is the same folder.
    let expected = dunce::canonicalize(place.ancestors().nth(3)?.join(&folders));
    let is_there = expected.is_ok_and(|expected| place.parent() == Some(&expected));
    (!is_there).then(|| format!("a log that belongs in {}", folders.display()))
}

/// The files that make the host refuse to open, create or list any session under `root`, told by their names.
pub fn strays_in(root: &Path) -> Vec<Stray> {
    let in_projects = entries(root).flat_map(|project| entries(&project));
    let flat = in_projects.filter(|path| is_flat_log(path) && path.is_file());
    let mut found: Vec<_> = flat.map(|path| (path, IN_A_PROJECT)).collect();

    let generations = generations(root);
    let is_compressed = is_compressed(&generations);
    for (name, path) in generations {
        found.extend(wrong_encoding(name, is_compressed).map(|cause| (path, cause)));
    }
    found.sort();
    let stray = |(path, cause): (PathBuf, &str)| Stray {
        path: path.display().to_string(),
        message: format!("{cause} makes DSH refuse every session; move it out of the home"),
    };
    found.into_iter().map(stray).collect()
}

/// Those of the home that `folder` is or lies in, or else of the user's own.
pub fn strays_near(folder: Option<&Path>) -> Vec<Stray> {
    let root = root_near(folder.unwrap_or(&home(DSH)));
    root.map_or(Vec::new(), |root| strays_in(&root))
}

/// The log as a stray, if it lies in a home and its header does not lead to that place.
pub fn misplaced(log: &Path, header: &About) -> Option<Stray> {
    let (place, _) = place_in_a_home(log)?;
    let cause = wrong_place(&place, header)?;
    Some(Stray {
        path: place.display().to_string(),
        message: format!("{cause} keeps DSH from listing its sessions; move or rename it"),
    })
}

/// Refuses to let `output` become a stray. `header` is the new file's, if that is a DSH log.
pub fn refuse_stray_output(output: &Path, header: Option<&About>) -> Result<()> {
    let Some(cause) = stray_to_be(output, header) else {
        return Ok(());
    };
    Err(Error::usage(format!(
        "{} would be {cause}, which stops DSH for every session of that home; \
         name a file outside the home, or use --in-place",
        output.display()
    )))
}

fn stray_to_be(output: &Path, header: Option<&About>) -> Option<String> {
    let place = in_real_folder(output)?;
    let folder = place.parent()?;
    if root_of_project(folder).is_some() {
        return is_flat_log(&place).then(|| IN_A_PROJECT.into());
    }
    let root = root_of_project(folder.parent()?)?;
    if let Some(cause) = wrong_encoding(LogName::of(&place)?, is_compressed(&generations(root))) {
        return Some(cause.into());
    }
    match header {
        Some(header) => wrong_place(&place, header),
        None => Some("something else under a log's name".into()),
    }
}
