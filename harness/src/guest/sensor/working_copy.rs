//! A writable copy of the suite's folder. Until the subject changes a file of it, that file is not the subject's.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, lchown, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

use crate::contract::layout::{SUBJECT_ID, SUITE, WORK};

/// When each file was last changed in any way, which no program can set back.
#[derive(Default)]
pub struct WorkingCopy(HashMap<PathBuf, (i64, i64)>);

impl WorkingCopy {
    pub fn make() -> Result<Self> {
        let mut copy = Self::default();
        for entry in WalkDir::new(SUITE).min_depth(1).into_iter().filter_entry(|entry| entry.file_name() != ".proof") {
            let entry = entry?;
            let target = Path::new(WORK).join(entry.path().strip_prefix(SUITE)?);
            copy.add(&entry, target).with_context(|| format!("cannot copy {} for --copy", entry.path().display()))?;
        }
        Ok(copy)
    }

    fn add(&mut self, entry: &DirEntry, target: PathBuf) -> io::Result<()> {
        match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir(&target)?,
            kind if kind.is_symlink() => symlink(entry.path().read_link()?, &target)?,
            kind if kind.is_file() => {
                fs::copy(entry.path(), &target)?;
                // Build tools go by it.
                File::open(&target)?.set_modified(entry.metadata()?.modified()?)?;
            }
            _ => return Ok(()),
        }
        lchown(&target, Some(SUBJECT_ID), Some(SUBJECT_ID))?;
        let metadata = target.symlink_metadata()?;
        self.0.insert(target, (metadata.ctime(), metadata.ctime_nsec()));
        Ok(())
    }

    pub fn is_unchanged(&self, path: &Path, metadata: &Metadata) -> bool {
        self.0.get(path) == Some(&(metadata.ctime(), metadata.ctime_nsec()))
    }
}
