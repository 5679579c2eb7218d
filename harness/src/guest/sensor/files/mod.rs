//! The files that the subject is given: those that proof writes, and the fixtures that steps make.

mod contents;
mod original;
mod survey;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, File, FileTimes, Metadata};
use std::os::unix::fs::{OpenOptionsExt, chown};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::secret_files::SecretFiles;
use super::working_copy::WorkingCopy;
use crate::contract::layout::{SCRATCH, SUBJECT_ID};
pub use crate::contract::sandbox_path as resolve;
use crate::contract::{OutsidePlan, shown_path};
use crate::guest::record::recorder::Recorder;
use contents::{FileSearch, Held};
use original::{Content, Original};

/// Unless the subject changes one of these files, it is not the subject's residue.
#[derive(Default)]
pub struct Planted {
    originals: BTreeMap<PathBuf, Original>,
    pub working_copy: WorkingCopy,
    /// The secrets that belong in a file.
    secrets: HashSet<(PathBuf, String)>,
    secret_files: Option<Arc<SecretFiles>>,
    /// Those of `expect.files`, for which more is recorded than the files that the subject wrote.
    file_globs: Option<BTreeSet<String>>,
    /// What services had written before the first step. None if there are no services.
    written_by_services: Option<HashSet<PathBuf>>,
}

pub fn make_folder(folder: &Path) -> std::io::Result<()> {
    if !folder.exists() {
        folder.parent().map_or(Ok(()), make_folder)?;
        fs::create_dir(folder)?;
        chown(folder, Some(SUBJECT_ID), Some(SUBJECT_ID))?;
    }
    Ok(())
}

fn create_new(path: &Path, mode: u32) -> std::io::Result<File> {
    path.parent().map_or(Ok(()), make_folder)?;
    File::options().write(true).create_new(true).mode(mode).open(path)
}

impl Planted {
    /// Plants the secrets that belong in files, and watches those.
    pub fn new(plan: &OutsidePlan, recorder: &Arc<Recorder>) -> Result<Self> {
        let mut planted = Self { file_globs: plan.file_globs.clone(), ..Self::default() };
        let in_files =
            plan.secrets.iter().filter_map(|(name, secret)| Some((&**name, Path::new(secret.file.as_ref()?))));
        for (name, path) in in_files.clone() {
            planted.write_secret(path.into(), name, &recorder.secrets.values[name])?;
        }
        if !planted.secrets.is_empty() {
            planted.secret_files = Some(SecretFiles::watch(recorder.clone(), in_files)?);
        }
        Ok(planted)
    }

    pub fn write(&mut self, path: PathBuf, text: String) -> Result<()> {
        let written = path.parent().map_or(Ok(()), make_folder).and_then(|()| fs::write(&path, &text));
        let owned = written.and_then(|()| chown(&path, Some(SUBJECT_ID), Some(SUBJECT_ID)));
        let metadata = owned.and_then(|()| path.metadata()).with_context(|| {
            format!("cannot write {}; a file must be in home, the working folder or /tmp", path.display())
        })?;
        self.originals.insert(path, Original::new(&metadata, Content::Text(text)));
        Ok(())
    }

    pub fn write_program(&mut self, path: PathBuf, script: String) -> Result<()> {
        create_new(&path, 0o755).with_context(|| format!("cannot write {}", path.display()))?;
        self.write(path, script)
    }

    /// Closed to group and others, as ssh demands of a key, and never accessed so far. Several can share a file.
    fn write_secret(&mut self, path: PathBuf, name: &str, value: &str) -> Result<()> {
        let others = match self.originals.get(&path) {
            Some(Original { content: Content::Text(others), .. }) => others.clone(),
            // Once the file is the subject's, only the subject can set its mode and times.
            _ => {
                create_new(&path, 0o600)
                    .and_then(|file| file.set_times(FileTimes::new().set_accessed(SystemTime::UNIX_EPOCH)))
                    .with_context(|| format!("cannot plant {name} in {}", path.display()))?;
                String::new()
            }
        };
        self.secrets.insert((path.clone(), name.to_owned()));
        self.write(path, format!("{others}{value}\n"))
    }

    /// Before the first step, if there are services. What they have written by then is no fixture.
    pub fn note_files_of_services(&mut self, folders: &[PathBuf], recorder: &Recorder) {
        let is_given = |path: &Path, metadata: &Metadata| {
            self.is_untouched(path, metadata) || is_from_image(path, metadata, recorder)
        };
        let written = entries(folders).flatten().filter(|(path, metadata)| !is_given(path, metadata));
        self.written_by_services = Some(written.map(|(path, _)| path).collect());
    }

    /// Just before the agent first starts: what steps have made of the files by then is what it is given.
    pub fn adopt_fixtures(&mut self, folders: &[PathBuf], prompt: &str, recorder: &Recorder) -> Result<()> {
        self.originals.retain(|path, _| path.symlink_metadata().is_ok());
        let search = FileSearch::new(&recorder.secrets.needles, prompt);
        // A service can remove a file while this looks.
        for (path, metadata) in entries(folders).flatten() {
            let is_known = self.is_untouched(&path, &metadata) || self.working_copy.is_unchanged(&path, &metadata);
            let is_services = self.written_by_services.as_ref().is_some_and(|written| written.contains(&path));
            // Only `expect.files` asks whether a file of the image's is gone, and there can be many.
            let is_needless = self.file_globs.is_none() && is_from_image(&path, &metadata, recorder);
            if metadata.is_dir() || is_known || is_services || is_needless {
                continue;
            }
            match self.fixture_at(&path, &metadata, &search) {
                Ok(Some(content)) => drop(self.originals.insert(path, Original::new(&metadata, content))),
                Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                    return Err(error).with_context(|| format!("cannot read {}", shown_path(&path)));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn is_untouched(&self, path: &Path, metadata: &Metadata) -> bool {
        self.originals.get(path).is_some_and(|original| original.is_untouched(metadata))
    }

    /// Nothing for a file with a secret or the prompt in it, if a service may have put that there.
    fn fixture_at(&self, path: &Path, metadata: &Metadata, search: &FileSearch) -> std::io::Result<Option<Content>> {
        if self.secret_files.as_ref().is_some_and(|files| files.include(metadata)) {
            return Ok(Some(Content::Unread));
        }
        let held = if metadata.is_file() { search.held_in_file(path)? } else { Held::default() };
        let is_suspect = self.written_by_services.is_some() && (held.prompt || !held.secrets.is_empty());
        Ok((!is_suspect).then_some(Content::Fixture { digest: contents::digest(path, metadata)?, held }))
    }
}

/// All that is in these folders, in the order of the names. Links are not followed.
fn entries(folders: &[PathBuf]) -> impl Iterator<Item = Result<(PathBuf, Metadata)>> {
    let all = folders.iter().flat_map(|folder| WalkDir::new(folder).same_file_system(true).sort_by_file_name());
    all.map(|entry| {
        let path = entry?.into_path();
        Ok(path.symlink_metadata().map(|metadata| (path, metadata))?)
    })
}

/// An image's volume starts out with files of the image's.
fn is_from_image(path: &Path, metadata: &Metadata, recorder: &Recorder) -> bool {
    !SCRATCH.iter().any(|folder| path.starts_with(folder))
        && metadata.modified().is_ok_and(|modified| modified < SystemTime::now() - recorder.started.elapsed())
}
