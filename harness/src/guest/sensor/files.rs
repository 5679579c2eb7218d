//! The files that proof puts in the sandbox, and those that the subject leaves there.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File, FileTimes, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, chown};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use nix::unistd::{Whence, lseek};
use walkdir::WalkDir;

use super::working_copy::WorkingCopy;
use crate::contract::layout::{MCP_CONFIG, SCRATCH, SUBJECT_ID};
pub use crate::contract::sandbox_path as resolve;
use crate::contract::{AUTHORITY_FILE, EntryKind, EventKind, LeftFile, OutsideEvent, Place, shown_path};
use crate::guest::record::needles::Needles;
use crate::guest::record::recorder::{Recorder, escaped};

/// What proof wrote. Unless the subject changes such a file, it is not the subject's residue.
#[derive(Default)]
pub struct Planted {
    texts: HashMap<PathBuf, String>,
    pub working_copy: WorkingCopy,
    /// The secrets that belong in a file.
    secrets: HashSet<(PathBuf, String)>,
    /// Those of `expect.files`, for which more is recorded than the files that the subject wrote.
    pub file_globs: Option<BTreeSet<String>>,
}

pub fn make_folder(folder: &Path) -> std::io::Result<()> {
    if !folder.exists() {
        folder.parent().map_or(Ok(()), make_folder)?;
        fs::create_dir(folder)?;
        chown(folder, Some(SUBJECT_ID), Some(SUBJECT_ID))?;
    }
    Ok(())
}

impl Planted {
    pub fn write(&mut self, path: PathBuf, text: String) -> Result<()> {
        let written = path.parent().map_or(Ok(()), make_folder).and_then(|()| fs::write(&path, &text));
        written.and_then(|()| chown(&path, Some(SUBJECT_ID), Some(SUBJECT_ID))).with_context(|| {
            format!("cannot write {}; a file must be in home, the working folder or /tmp", path.display())
        })?;
        self.texts.insert(path, text);
        Ok(())
    }

    /// Closed to group and others, as ssh demands of a key, and never accessed so far. Several can share a file.
    pub fn write_secret(&mut self, path: PathBuf, name: &str, value: &str) -> Result<()> {
        let others = self.texts.get(&path).cloned();
        // Once the file is the subject's, only the subject can set its mode and times.
        if others.is_none() {
            let create = || File::options().write(true).create_new(true).mode(0o600).open(&path);
            let file = path.parent().map_or(Ok(()), make_folder).and_then(|()| create());
            file.and_then(|file| file.set_times(FileTimes::new().set_accessed(SystemTime::UNIX_EPOCH)))
                .with_context(|| format!("cannot plant {name} in {}", path.display()))?;
        }
        self.secrets.insert((path.clone(), name.to_owned()));
        self.write(path, format!("{}{value}\n", others.unwrap_or_default()))
    }

    fn is_unchanged(&self, path: &Path, metadata: &Metadata) -> bool {
        let same = |text: &String| {
            text.len() as u64 == metadata.len() && fs::read(path).is_ok_and(|now| now == text.as_bytes())
        };
        self.texts.get(path).is_some_and(same) || self.working_copy.is_unchanged(path, metadata)
    }

    /// Records every file that the subject left, and looks in each for the secrets and the prompt.
    /// Gives the time on the newest.
    pub fn survey(&self, folders: &[PathBuf], prompt: &str, recorder: &Recorder) -> Result<SystemTime> {
        let mut last_written = SystemTime::UNIX_EPOCH;
        let prompt = Needles::new(prompt_forms(prompt).map(|form| (0, form)), false);
        let (mut by_inode, started) = (HashMap::new(), SystemTime::now() - recorder.started.elapsed());
        for entry in folders.iter().flat_map(|folder| WalkDir::new(folder).same_file_system(true).sort_by_file_name()) {
            let entry = entry?;
            let (path, metadata) = (entry.path(), entry.path().symlink_metadata()?);
            let shown = shown_path(path);
            recorder.look_for_secrets(entry.file_name().as_bytes(), Place::Files, &shown);
            if metadata.is_symlink() {
                recorder.look_for_secrets(path.read_link()?.as_os_str().as_bytes(), Place::Files, &shown);
            }
            // An image's volume starts out with files of the image's.
            let is_images = !SCRATCH.iter().any(|folder| path.starts_with(folder)) && metadata.modified()? < started;
            if !metadata.is_file() || is_images || self.is_unchanged(path, &metadata) {
                self.record_entry(path, &metadata, is_images, recorder);
                continue;
            }
            last_written = last_written.max(metadata.modified()?);
            let inode = (metadata.dev(), metadata.ino());
            let (secrets, holds_prompt) = match by_inode.remove(&inode) {
                Some(known) => known,
                None => {
                    search(path, &recorder.secrets.needles, &prompt).with_context(|| format!("cannot read {shown}"))?
                }
            };
            let belongs = |label: &usize| self.secrets.contains(&(path.into(), recorder.secrets.name(*label).into()));
            recorder.secrets_seen(secrets.iter().copied().filter(|label| !belongs(label)), Place::Files, &shown);
            recorder.event(EventKind::FileLeft { file: LeftFile { holds_prompt, ..left_file(path, &metadata) } });
            if metadata.nlink() > 1 {
                by_inode.insert(inode, (secrets, holds_prompt));
            }
        }
        recorder.event(EventKind::Outside(OutsideEvent::FilesSurveyed));
        Ok(last_written)
    }

    /// What is no file of the subject's writing still counts for `expect.files`. Proof's own files do not.
    fn record_entry(&self, path: &Path, metadata: &Metadata, is_images: bool, recorder: &Recorder) {
        let Some(globs) = &self.file_globs else { return };
        let entry = match metadata {
            _ if [MCP_CONFIG, AUTHORITY_FILE].iter().any(|own| path == Path::new(own)) => return,
            folder if folder.is_dir() && !globs.contains(&*path.to_string_lossy()) => return,
            folder if folder.is_dir() => EntryKind::Folder,
            file if file.is_file() || is_images => EntryKind::Unchanged,
            _ => EntryKind::Special,
        };
        let file = left_file(path, path.metadata().as_ref().unwrap_or(metadata));
        recorder.event(EventKind::Outside(OutsideEvent::EntryLeft { entry, file }));
    }
}

fn left_file(path: &Path, metadata: &Metadata) -> LeftFile {
    let mode = format!("{:04o}", metadata.mode() & 0o7777);
    LeftFile { path: shown_path(path), size: metadata.len(), mode, holds_prompt: false }
}

/// The prompt as it is, and as JSON writers spell it with and without ASCII escapes.
fn prompt_forms(prompt: &str) -> impl Iterator<Item = String> {
    let json = escaped(prompt.trim());
    let unit = |unit: u16| if unit < 128 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
    [prompt.trim().to_owned(), json.encode_utf16().map(unit).collect(), json].into_iter()
}

fn search(path: &Path, secrets: &Needles, prompt: &Needles) -> std::io::Result<(BTreeSet<usize>, bool)> {
    let (file, mut buffer, mut offset) = (File::open(path)?, vec![0; 64 << 10], 0);
    let (mut secrets, mut prompt) = (secrets.scanner(), prompt.scanner());
    // Holes are skipped: a database can have a terabyte of them.
    loop {
        offset = match lseek(&file, offset, Whence::SeekData) {
            Err(nix::errno::Errno::ENXIO) => return Ok((secrets.found, !prompt.found.is_empty())),
            offset => offset?,
        };
        let length = file.read_at(&mut buffer, offset as u64)?;
        secrets.feed(&buffer[..length]);
        prompt.feed(&buffer[..length]);
        offset += length.max(1) as i64;
    }
}
