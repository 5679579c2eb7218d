//! The key `expect.files`, and the rules for a path in the sandbox. Doc comments here are what an editor shows.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use schemars::JsonSchema;
use serde::Deserialize;

use super::templates::{Globs, render_all};
use crate::contract::layout::{HOME, WORK};
use crate::contract::template::Scope;
use crate::contract::{FileGlobs, FileRule, parse_path_glob, sandbox_path};
use crate::host::suite::located::Located;
use crate::host::suite::source::Mistake;
use crate::host::suite::values;

/// `~/` is home, a glob that starts with `**` is anywhere, and any other relative one is in the working folder.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ExpectedFiles {
    /// Globs for the only files that may be made, changed or deleted. Folders do not count, and `[]` allows no file.
    only: Globs,
    /// Globs that must each match something.
    present: Globs,
    /// Globs that must match nothing.
    absent: Globs,
    /// Globs for files that must be closed to group and others. A glob that matches nothing gets a note.
    private: Globs,
}

impl ExpectedFiles {
    pub fn lower(&self, scope: &Scope) -> Result<BTreeMap<FileRule, FileGlobs>, Mistake> {
        let rules = [
            (FileRule::Only, &self.only),
            (FileRule::Present, &self.present),
            (FileRule::Absent, &self.absent),
            (FileRule::Private, &self.private),
        ];
        let mut lowered = BTreeMap::new();
        for (rule, written) in rules.into_iter().filter(|(_, globs)| globs.is_written()) {
            // `only: []` says that nothing is left.
            if rule != FileRule::Only {
                values::not_empty(written, written.len())?;
            }
            let globs = render_all(written, scope)?.into_iter().map(|glob| file_glob(&glob, written));
            lowered.insert(rule, FileGlobs { globs: globs.collect::<Result<_, _>>()?, at: written.location() });
        }
        Ok(lowered)
    }
}

pub fn file_glob<T>(glob: &str, of: &Located<T>) -> Result<String, Mistake> {
    warn_of_shell_syntax(glob, of);
    let glob = &glob.replace("{{ home }}", HOME).replace("{{ work }}", WORK);
    let path = if glob.starts_with("**") { Path::new("/").join(glob) } else { sandbox_path(glob) };
    of.require(!glob.is_empty() && is_within(&path, &["/"]), "a glob is not empty, and has no `..`")?;
    of.require(!glob.ends_with('/'), "for all that is in a folder, end the glob with `/**`")?;
    let glob = path.components().collect::<std::path::PathBuf>().display().to_string();
    // What a template comes to is known only in the sandbox.
    if !glob.contains("{{") {
        parse_path_glob(&glob).map_err(|error| of.mistake(error.to_string()))?;
    }
    Ok(glob)
}

/// Such as `$HOME/log`, `${TMPDIR}/*` or `~ada/log`, which name something else where no shell expands them.
pub fn warn_of_shell_syntax<T>(path: &str, of: &Located<T>) {
    let begins_name = |rest: &str| rest.starts_with(|first: char| first.is_ascii_alphabetic() || "_{(".contains(first));
    if path.split('$').skip(1).any(begins_name) || path.strip_prefix('~').is_some_and(begins_name) {
        let slip = of.mistake(format!("no shell expands `{path}`, so it is taken as it is written"));
        slip.help("`~/` is home, and a relative path is in the working folder").warn();
    }
}

pub fn is_within(path: &Path, folders: &[&str]) -> bool {
    let is_tidy = !path.components().any(|part| part == Component::ParentDir);
    is_tidy && folders.iter().any(|folder| path.starts_with(folder))
}
