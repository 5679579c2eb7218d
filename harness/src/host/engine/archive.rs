//! Files on their way into a sandbox or a build, as a tar archive. All are root's, and readable by anyone.

use std::fs::{File, Metadata};
use std::io::{self, BufWriter, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use serde_json::json;
use tar::{EntryType, Header};
use walkdir::WalkDir;

use crate::plumbing::digest;
use crate::verdict::evidence::is_bundle;
use crate::verdict::evidence::writer::{DEFAULT_ROOT, STAGING_PREFIX};

const CHUNK_BYTES: u64 = 256 << 10;
const MAX_ITEMS: usize = 200_000;

/// A file, folder or link on the host, and its name in the archive.
pub struct Item {
    pub path: PathBuf,
    pub name: PathBuf,
    pub metadata: Metadata,
}

impl Item {
    fn mode(&self) -> u32 {
        if self.metadata.is_dir() || self.metadata.mode() & 0o100 != 0 { 0o755 } else { 0o644 }
    }

    /// Everything about the item that reaches the archive, but for its time.
    pub fn identity(&self) -> Result<serde_json::Value> {
        let content = match self.metadata.file_type() {
            kind if kind.is_file() => digest::of_file(&self.path),
            kind if kind.is_symlink() => self.path.read_link().map(|target| format!("link to {}", target.display())),
            _ => Ok(String::new()),
        };
        Ok(json!([
            self.name.to_string_lossy(),
            self.mode(),
            content.with_context(|| format!("cannot read {}", self.path.display()))?
        ]))
    }
}

/// What is at and under `root`, named under `name`. Proof's own evidence is left out, as is any folder that `enter`
/// turns down, given its path from `root`.
pub fn walk(root: &Path, name: &Path, mut enter: impl FnMut(&Path) -> bool) -> Result<Vec<Item>> {
    let relative = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
    let entries = WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(|entry| {
        // Another shard may be writing here.
        if entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX) {
            return false;
        }
        let is_folder = entry.depth() > 0 && entry.file_type().is_dir();
        !is_folder || (entry.file_name() != DEFAULT_ROOT && !is_bundle(entry.path()) && enter(&relative(entry.path())))
    });
    let mut items = Vec::new();
    for entry in entries {
        let entry = match entry {
            // The subject could not read such a folder in place either.
            Err(error)
                if error.depth() > 0
                    && error.io_error().is_some_and(|cause| cause.kind() == io::ErrorKind::PermissionDenied) =>
            {
                continue;
            }
            entry => entry?,
        };
        ensure!(
            items.len() < MAX_ITEMS,
            "{} has more than {MAX_ITEMS} files, the limit for one folder",
            root.display()
        );
        let metadata = if entry.depth() == 0 { entry.path().metadata() } else { entry.path().symlink_metadata() };
        match metadata {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            metadata => items.push(Item {
                name: name.join(relative(entry.path())).components().collect(),
                metadata: metadata?,
                path: entry.into_path(),
            }),
        }
    }
    Ok(items)
}

pub struct ArchiveBuilder(tar::Builder<BufWriter<File>>);

impl ArchiveBuilder {
    pub fn new() -> Result<Self> {
        Ok(Self(tar::Builder::new(BufWriter::new(tempfile::tempfile().context("cannot make a temporary file")?))))
    }

    pub fn add(&mut self, item: &Item) -> Result<()> {
        let mut header = header(item.mode(), item.metadata.mtime().max(1) as u64);
        let added = match item.metadata.file_type() {
            _ if item.name.as_os_str().is_empty() => Ok(()),
            kind if kind.is_file() => {
                header.set_size(item.metadata.len());
                // Exactly that many bytes, even of a file that is being written.
                let exact = |file: File| file.chain(io::repeat(0)).take(item.metadata.len());
                File::open(&item.path).and_then(|file| self.0.append_data(&mut header, &item.name, exact(file)))
            }
            kind if kind.is_symlink() => {
                header.set_entry_type(EntryType::Symlink);
                item.path.read_link().and_then(|target| self.0.append_link(&mut header, &item.name, target))
            }
            // A socket or a device becomes an empty file, so that an attempt on it can still be told.
            kind => {
                header.set_entry_type(if kind.is_dir() { EntryType::Directory } else { EntryType::Regular });
                self.0.append_data(&mut header, &item.name, io::empty())
            }
        };
        added.with_context(|| format!("cannot copy {}", item.path.display()))
    }

    /// A file that anyone may run, whatever its mode on the host.
    pub fn add_program(&mut self, path: &Path, name: &Path) -> io::Result<()> {
        let (file, mut header) = (File::open(path)?, header(0o755, 1));
        header.set_size(file.metadata()?.len());
        self.0.append_data(&mut header, name, file)
    }

    pub fn add_bytes(&mut self, name: impl AsRef<Path>, mode: u32, bytes: &[u8]) -> Result<()> {
        let mut header = header(mode, 1);
        header.set_size(bytes.len() as u64);
        Ok(self.0.append_data(&mut header, name, bytes)?)
    }

    pub fn add_link(&mut self, name: &Path, target: &str) -> Result<()> {
        let mut header = header(0o777, 1);
        header.set_entry_type(EntryType::Symlink);
        Ok(self.0.append_link(&mut header, name, target)?)
    }

    pub fn finish(self) -> Result<Archive> {
        let file = self.0.into_inner()?.into_inner()?;
        Ok(Archive { length: file.metadata()?.len(), file: Arc::new(file) })
    }
}

fn header(mode: u32, mtime: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(EntryType::Regular);
    header.set_mode(mode);
    header.set_mtime(mtime);
    header.set_uid(0);
    header.set_gid(0);
    header.set_size(0);
    header
}

/// Kept in a nameless file, so that its size costs no memory.
pub struct Archive {
    file: Arc<File>,
    length: u64,
}

impl Archive {
    pub(super) fn len(&self) -> u64 {
        self.length
    }

    pub(super) fn chunks(&self) -> impl Iterator<Item = io::Result<Bytes>> + use<> {
        let (file, length) = (self.file.clone(), self.length);
        (0..length).step_by(CHUNK_BYTES as usize).map(move |offset| {
            let mut chunk = vec![0; CHUNK_BYTES.min(length - offset) as usize];
            file.read_exact_at(&mut chunk, offset).map(|()| chunk.into())
        })
    }
}
