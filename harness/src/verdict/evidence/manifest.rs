//! `manifest.json`: the SHA-256 of every other file, bar its own signature.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{MANIFEST_FILE, MAX_FILE_BYTES, SIGNATURE_FILE};
use crate::plumbing::digest;

const MAX_FILES: usize = 100_000;

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub format: u32,
    /// SHA-256 by path.
    pub files: BTreeMap<String, String>,
}

impl Manifest {
    /// Hashes what is in a folder now. Paths come from the folder alone, never from a stored manifest.
    pub fn of_folder(folder: &Path, format: u32) -> Result<Self> {
        let mut files = BTreeMap::new();
        for name in plain_files(folder)? {
            if name != MANIFEST_FILE && name != SIGNATURE_FILE {
                let hash = digest::of_file(&folder.join(&name)).with_context(|| format!("cannot read {name}"))?;
                files.insert(name, hash);
            }
        }
        Ok(Self { format, files })
    }

    /// How `actual` departs from this manifest.
    pub fn differences(&self, actual: &Self) -> Vec<String> {
        let listed = self.files.iter().filter_map(|(name, hash)| match actual.files.get(name) {
            None => Some(format!("{name} is missing")),
            Some(other) if other != hash => Some(format!("{name} was changed")),
            Some(_) => None,
        });
        let extra = actual.files.keys().filter(|name| !self.files.contains_key(*name));
        listed.chain(extra.map(|name| format!("{name} is not in the manifest"))).collect()
    }
}

/// The files of a bundle. A link or a device could lead a reader anywhere, so either is an error.
pub fn plain_files(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for (count, entry) in WalkDir::new(folder).min_depth(1).into_iter().enumerate() {
        let entry = entry?;
        let name = entry.path().strip_prefix(folder)?.to_string_lossy().into_owned();
        ensure!(count < MAX_FILES, "the folder has more than {MAX_FILES} entries, the limit for evidence");
        if !entry.file_type().is_dir() {
            ensure!(entry.file_type().is_file(), "{name} is a link or a special file, which evidence never holds");
            ensure!(entry.metadata()?.len() <= MAX_FILE_BYTES, "{name} is over 2 GiB, the limit for evidence");
            names.push(name);
        }
    }
    Ok(names)
}
