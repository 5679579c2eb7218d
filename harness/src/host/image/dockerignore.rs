//! `.dockerignore`. Unlike git's, a pattern is anchored at the top, and `!` can bring back a file from an excluded folder.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use regex::Regex;

pub struct Ignore(Vec<Rule>);

struct Rule {
    /// Matches a path, and everything under it.
    pattern: Regex,
    is_exception: bool,
}

impl Ignore {
    pub fn new(text: &str) -> Result<Self> {
        let lines = text.trim_start_matches('\u{feff}').lines().filter(|line| !line.starts_with('#')).map(str::trim);
        let rule = |line: &str| {
            let pattern =
                Regex::new(&format!("^{}(/|$)", translate(&cleaned(line.strip_prefix('!').unwrap_or(line).trim()))));
            Ok(Rule {
                pattern: pattern.with_context(|| format!("`{line}` in .dockerignore is not a pattern"))?,
                is_exception: line.starts_with('!'),
            })
        };
        lines.filter(|line| !line.is_empty()).map(rule).collect::<Result<_>>().map(Self)
    }

    pub fn excludes(&self, path: &Path) -> bool {
        self.0
            .iter()
            .rfind(|rule| rule.pattern.is_match(&path.to_string_lossy()))
            .is_some_and(|rule| !rule.is_exception)
    }

    /// Whether a folder has to be looked into.
    pub fn may_keep_under(&self, folder: &Path) -> bool {
        !self.excludes(folder) || self.0.iter().any(|rule| rule.is_exception)
    }
}

fn cleaned(pattern: &str) -> String {
    let mut path = PathBuf::new();
    for part in Path::new(pattern).components() {
        match part {
            Component::ParentDir if path.pop() => {}
            Component::RootDir | Component::CurDir => {}
            part => path.push(part),
        }
    }
    path.display().to_string()
}

fn translate(pattern: &str) -> String {
    let (mut regex, mut rest) = (String::new(), pattern);
    while let Some(first) = rest.chars().next() {
        let literal = |text: &str| regex::escape(text);
        let (piece, length) = match first {
            '*' if rest.starts_with("**/") => ("(.*/)?".to_owned(), 3),
            '*' if rest.starts_with("**") => (".*".to_owned(), 2),
            '*' => ("[^/]*".to_owned(), 1),
            '?' => ("[^/]".to_owned(), 1),
            '[' => rest.find(']').map_or((rest.to_owned(), rest.len()), |end| (rest[..=end].to_owned(), end + 1)),
            '\\' => (literal(&rest[1..rest.ceil_char_boundary(2)]), rest.ceil_char_boundary(2)),
            other => (literal(&rest[..other.len_utf8()]), other.len_utf8()),
        };
        regex += &piece;
        rest = &rest[length..];
    }
    regex
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_dockers_rules() {
        let ignore =
            Ignore::new("\u{feff}# note\r\n*.md\r\n!README.md\n/build/\n!build/keep\n**/*.py[cod]\n./a/../tmp?\n{x}\n")
                .unwrap();
        for path in ["notes.md", "build", "build/deep/file", "x.pyc", "a/b/x.pyo", "tmp1/file", "{x}"] {
            assert!(ignore.excludes(path.as_ref()), "{path}");
        }
        for path in
            ["README.md", "docs/notes.md", "build/keep", "build/keep/file", "sub/build", "x.py", "tmp12", "x", "# note"]
        {
            assert!(!ignore.excludes(path.as_ref()), "{path}");
        }
    }
}
