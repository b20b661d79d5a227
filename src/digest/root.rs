//! A long folder that most paths share. It is spelled out once.

use super::language::Language;
use super::quoting::line;

const MARK: &str = "$ROOT";
/// With fewer paths, or a shorter folder, the legend costs more than it saves.
const LEAST_PATHS: usize = 6;
const LEAST_BYTES: usize = 20;
const MOST_BYTES: usize = 400;
/// The percentage of the paths that the folder must hold.
const LEAST_SHARE: usize = 80;
const SEPARATORS: [char; 2] = ['/', '\\'];

#[derive(Default)]
pub(super) struct Root(Option<String>);

impl Root {
    pub fn of(mut paths: Vec<&str>) -> Self {
        paths.sort_unstable();
        let holds_most = |folder: &&str| {
            let held = paths.iter().filter(|path| path.starts_with(folder));
            held.count() * 100 >= paths.len() * LEAST_SHARE
        };
        let shared = || {
            // In sorted order, a folder that holds most of the paths holds the middle one.
            let middle = paths
                .get(paths.len() / 2)
                .filter(|it| it.len() < MOST_BYTES)?;
            let ends = middle.rmatch_indices(SEPARATORS);
            let folder = ends
                .filter_map(|(at, _)| middle.get(..=at))
                .find(holds_most)?;
            // Its own name stays in the paths, where it tells most.
            let (parent, _) = folder
                .trim_end_matches(SEPARATORS)
                .rsplit_once(SEPARATORS)?;
            (paths.len() >= LEAST_PATHS && parent.len() > LEAST_BYTES).then_some(parent)
        };
        Self(shared().map(|folder| line(folder, MOST_BYTES)))
    }

    /// The line that explains the mark.
    pub fn legend(&self, language: Language) -> String {
        let means = language.pick("below is short for", "在下文中代表");
        let legend = self
            .0
            .as_ref()
            .map(|root| format!("{MARK} {means} {root}\n"));
        legend.unwrap_or_default()
    }

    /// As [`line`], with the folder shortened.
    pub fn line(&self, text: &str, bytes: usize) -> String {
        let Some(root) = self.0.as_ref().filter(|root| text.contains(*root)) else {
            return line(text, bytes);
        };
        let mut text = line(text, bytes + root.len());
        for next in ['/', '\\', ' '] {
            text = text.replace(&format!("{root}{next}"), &format!("{MARK}{next}"));
        }
        text
    }
}
