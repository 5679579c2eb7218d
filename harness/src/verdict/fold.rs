//! Folds a cache of thousands of files into one line. The events still name each file.

use std::collections::BTreeMap;

use crate::contract::{FoldedFiles, LeftFile, ScenarioResult};

/// A folder that would take more lines than this takes one.
const MAX_LINES: usize = 100;
/// So few files directly in a folded folder stay listed: they are settings and state, not the cache.
const MAX_SPARED: usize = 10;

#[derive(Default)]
struct Contents {
    own: Vec<LeftFile>,
    nested: Vec<LeftFile>,
    folded: Vec<FoldedFiles>,
}

/// A file that holds the prompt is never folded.
pub fn fold_files(result: &mut ScenarioResult) {
    if result.files.len() <= MAX_LINES {
        return;
    }
    // Deepest first, so that each folder is whole when its turn comes.
    let mut folders: BTreeMap<(usize, String), Contents> = BTreeMap::new();
    for file in std::mem::take(&mut result.files) {
        match parent(&file.path).filter(|_| !file.holds_prompt) {
            Some(folder) => folders.entry(folder).or_default().own.push(file),
            None => result.files.push(file),
        }
    }
    while let Some(((_, folder), mut contents)) = folders.pop_last() {
        if contents.is_crowded() {
            if contents.own.len() <= MAX_SPARED {
                result.files.append(&mut contents.own);
            }
            contents = Contents { folded: vec![contents.sum(&folder)], ..Contents::default() };
        }
        let (files, folded) = match parent(&folder) {
            Some(above) => {
                let above = folders.entry(above).or_default();
                (&mut above.nested, &mut above.folded)
            }
            None => (&mut result.files, &mut result.folded_files),
        };
        files.extend(contents.own.into_iter().chain(contents.nested));
        folded.extend(contents.folded);
    }
    result.files.sort_by(|left, right| left.path.cmp(&right.path));
    result.folded_files.sort_by(|left, right| left.folder.cmp(&right.folder));
}

/// The folder above, with its depth. `~` and `/tmp` have none.
fn parent(path: &str) -> Option<(usize, String)> {
    let (folder, _) = path.rsplit_once('/').filter(|(folder, _)| !folder.is_empty())?;
    Some((folder.matches('/').count(), folder.to_owned()))
}

impl Contents {
    fn is_crowded(&self) -> bool {
        let holds_only_caches = self.folded.len() > 1 && self.own.is_empty() && self.nested.is_empty();
        holds_only_caches || self.own.len() + self.nested.len() + self.folded.len() > MAX_LINES
    }

    fn sum(&self, folder: &str) -> FoldedFiles {
        let files = self.own.iter().chain(&self.nested).map(|file| (1, file.size));
        let parts = files.chain(self.folded.iter().map(|folded| (folded.count, folded.size)));
        let (count, size) = parts.fold((0, 0_u64), |sum, part| (sum.0 + part.0, sum.1.saturating_add(part.1)));
        FoldedFiles { folder: folder.to_owned(), count, size }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(paths: impl IntoIterator<Item = String>) -> Vec<String> {
        let file = |path: String| LeftFile { holds_prompt: path.ends_with("log"), path, size: 2, mode: "0644".into() };
        let mut result = ScenarioResult { files: paths.into_iter().map(file).collect(), ..ScenarioResult::default() };
        fold_files(&mut result);
        let folded = result.folded_files.iter().map(|all| format!("{} {} {}", all.folder, all.count, all.size));
        result.files.iter().map(|file| file.path.clone()).chain(folded).collect()
    }

    #[test]
    fn a_cache_of_any_shape_is_one_line_and_its_neighbours_stay() {
        for fan_out in [1, 10, 50, 3000] {
            let cache = (0..3000).map(|number| format!("~/.app/cache/{}/{number}", number % fan_out));
            let others = ["~/.app/cache/0/log", "~/.app/state.db", "/tmp/lock"].map(str::to_owned);
            let folded = if fan_out == 1 { "~/.app/cache/0 3000 6000" } else { "~/.app/cache 3000 6000" };
            assert_eq!(lines(cache.chain(others)), ["/tmp/lock", "~/.app/cache/0/log", "~/.app/state.db", folded]);
        }
    }

    #[test]
    fn a_few_files_stay_as_they_are() {
        assert_eq!(lines((0..MAX_LINES).map(|number| format!("/tmp/{number}"))).len(), MAX_LINES);
        assert_eq!(lines((0..=MAX_LINES).map(|number| format!("/tmp/{number}"))), ["/tmp 101 202"]);
    }
}
