//! What a file holds of the secrets and the prompt.

use std::collections::BTreeSet;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::OnceLock;

use nix::unistd::{Whence, lseek};
use sha2::{Digest, Sha256};

use crate::contract::MAX_INSPECTED_BYTES;
use crate::guest::record::needles::{Needles, Scanner, pieces};
use crate::plumbing::decompression::{self, Decompressor};

const READ_BYTES: usize = 64 << 10;

#[derive(Clone, Default)]
pub struct Held {
    /// By label.
    pub secrets: BTreeSet<usize>,
    pub prompt: bool,
}

pub struct FileSearch<'a> {
    secrets: &'a Needles,
    prompt: &'a str,
    /// Made when it is needed, as many scenarios leave no file.
    prompt_needles: OnceLock<Needles>,
}

impl<'a> FileSearch<'a> {
    pub fn new(secrets: &'a Needles, prompt: &'a str) -> Self {
        Self { secrets, prompt: prompt.trim(), prompt_needles: OnceLock::new() }
    }

    /// A prompt that is too short for pieces is sought whole.
    fn prompt(&self) -> &Needles {
        self.prompt_needles.get_or_init(|| match pieces::of(self.prompt) {
            none if none.is_empty() => Needles::of_text(self.prompt),
            pieces => Needles::of_pieces(pieces.into_iter().map(|piece| (0, piece))),
        })
    }

    pub fn held_in(&self, bytes: &[u8]) -> Held {
        Held { secrets: self.secrets.labels_in(bytes), prompt: self.prompt().occur_in(bytes) }
    }

    /// A file that is compressed is searched both ways.
    pub fn held_in_file(&self, path: &Path) -> io::Result<Held> {
        let scanners = || [self.secrets.scanner(), self.prompt().scanner()];
        let feed = |scanners: &mut [Scanner], bytes: &[u8]| scanners.iter_mut().for_each(|one| drop(one.feed(bytes)));
        let (mut plain, mut decoded, mut decoded_bytes) = (scanners(), scanners(), 0);
        let mut take_decoded = |piece: &[u8]| {
            feed(&mut decoded, piece);
            decoded_bytes += piece.len() as u64;
            if decoded_bytes > MAX_INSPECTED_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(()) }
        };
        let mut decompressor = None;
        each_read(path, |offset, bytes| {
            feed(&mut plain, bytes);
            if offset == 0 {
                decompressor = decompression::coding_of(bytes).and_then(|coding| Decompressor::new(&[coding]).ok());
            }
            decompressor.take_if(|decompressor| decompressor.feed(bytes, &mut take_decoded).is_err());
        })?;
        // A file that breaks off counts as far as it goes.
        let _ = decompressor.map(|decompressor| decompressor.finish(&mut take_decoded));
        let found = |index: usize| &plain[index].found | &decoded[index].found;
        Ok(Held { secrets: found(0), prompt: !found(1).is_empty() })
    }
}

/// Of a file's bytes, or of where a link leads.
pub fn digest(path: &Path, metadata: &Metadata) -> io::Result<[u8; 32]> {
    let mut hasher = Sha256::new();
    if metadata.is_symlink() {
        hasher.update(path.read_link()?.as_os_str().as_bytes());
    } else if metadata.is_file() {
        hasher.update(metadata.len().to_le_bytes());
        each_read(path, |offset, bytes| [&offset.to_le_bytes(), bytes].iter().for_each(|part| hasher.update(part)))?;
    }
    Ok(hasher.finalize().into())
}

/// Holes are skipped: a database can have a terabyte of them.
fn each_read(path: &Path, mut take: impl FnMut(i64, &[u8])) -> io::Result<()> {
    let (file, mut buffer, mut offset) = (File::open(path)?, vec![0; READ_BYTES], 0);
    loop {
        offset = match lseek(&file, offset, Whence::SeekData) {
            Err(nix::errno::Errno::ENXIO) => return Ok(()),
            offset => offset?,
        };
        let length = file.read_at(&mut buffer, offset as u64)?;
        take(offset, &buffer[..length]);
        offset += length.max(1) as i64;
    }
}
