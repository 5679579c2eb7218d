//! The files that proof puts in the sandbox, and those that the subject leaves there.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, chown};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use nix::unistd::{Whence, lseek};
use walkdir::WalkDir;

use crate::contract::layout::{HOME, SCRATCH, SUBJECT_ID, WORK};
use crate::contract::{EventKind, LeftFile, OutsideEvent, Place};
use crate::guest::record::needles::Needles;
use crate::guest::record::recorder::{Recorder, escaped};

/// What proof wrote. Unless the subject changes such a file, it is not the subject's residue.
#[derive(Default)]
pub struct Planted(HashMap<PathBuf, String>);

/// `~/` is home, and a relative path is in the working folder.
pub fn resolve(path: &str) -> PathBuf {
    Path::new(path).strip_prefix("~").map_or_else(|_| Path::new(WORK).join(path), |rest| Path::new(HOME).join(rest))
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
        self.0.insert(path, text);
        Ok(())
    }

    fn is_unchanged(&self, path: &Path, metadata: &Metadata) -> bool {
        let same = |text: &String| {
            text.len() as u64 == metadata.len() && fs::read(path).is_ok_and(|now| now == text.as_bytes())
        };
        self.0.get(path).is_some_and(same)
    }

    /// Records every file that the subject left, and looks in each for the secrets and the prompt.
    pub fn survey(&self, folders: &[PathBuf], prompt: &str, recorder: &Recorder) -> Result<()> {
        let prompt = Needles::new(prompt_forms(prompt).map(|form| (0, form)), false);
        let (mut by_inode, started) = (HashMap::new(), SystemTime::now() - recorder.started.elapsed());
        for entry in folders.iter().flat_map(|folder| WalkDir::new(folder).same_file_system(true).sort_by_file_name()) {
            let entry = entry?;
            let (path, metadata) = (entry.path(), entry.path().symlink_metadata()?);
            let shown = path.strip_prefix(HOME).map_or_else(|_| path.to_owned(), |rest| Path::new("~").join(rest));
            let shown = shown.display().to_string();
            recorder.look_for_secrets(entry.file_name().as_bytes(), Place::Files, &shown);
            if metadata.is_symlink() {
                recorder.look_for_secrets(path.read_link()?.as_os_str().as_bytes(), Place::Files, &shown);
            }
            // An image's volume starts out with files of the image's.
            let is_images = !SCRATCH.iter().any(|folder| path.starts_with(folder)) && metadata.modified()? < started;
            if !metadata.is_file() || is_images || self.is_unchanged(path, &metadata) {
                continue;
            }
            let inode = (metadata.dev(), metadata.ino());
            let (secrets, holds_prompt) = match by_inode.remove(&inode) {
                Some(known) => known,
                None => {
                    search(path, &recorder.secrets.needles, &prompt).with_context(|| format!("cannot read {shown}"))?
                }
            };
            recorder.secrets_seen(secrets.iter().copied(), Place::Files, &shown);
            let mode = format!("{:04o}", metadata.mode() & 0o7777);
            recorder.event(EventKind::FileLeft {
                file: LeftFile { path: shown, size: metadata.len(), mode, holds_prompt },
            });
            if metadata.nlink() > 1 {
                by_inode.insert(inode, (secrets, holds_prompt));
            }
        }
        recorder.event(EventKind::Outside(OutsideEvent::FilesSurveyed));
        Ok(())
    }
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
