//! A file as the subject was given it.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::contents::{self, FileSearch, Held};

pub struct Original {
    /// With the file's type.
    mode: u32,
    /// When it was last changed in any way, which no program can set back.
    changed_at: (i64, i64),
    pub content: Content,
}

pub enum Content {
    /// Proof wrote this.
    Text(String),
    /// A step or the image made it.
    Fixture { digest: [u8; 32], held: Held },
    /// A step changed a secret's file. For proof to read it would look like the subject's reading.
    Unread,
}

#[derive(PartialEq)]
pub enum Change {
    None,
    Mode,
    Content,
}

impl Original {
    pub fn new(metadata: &Metadata, content: Content) -> Self {
        Self { mode: metadata.mode(), changed_at: (metadata.ctime(), metadata.ctime_nsec()), content }
    }

    /// Without reading the file.
    pub fn is_untouched(&self, now: &Metadata) -> bool {
        self.changed_at == (now.ctime(), now.ctime_nsec())
    }

    /// To write the same bytes again is no change.
    pub fn change(&self, path: &Path, now: &Metadata) -> io::Result<Change> {
        let is_same_type = (self.mode ^ now.mode()) & libc::S_IFMT == 0;
        let is_same = is_same_type
            && match &self.content {
                Content::Text(text) => text.len() as u64 == now.len() && fs::read(path)? == text.as_bytes(),
                Content::Fixture { digest, .. } => *digest == contents::digest(path, now)?,
                Content::Unread => self.is_untouched(now),
            };
        Ok(match is_same {
            true if self.mode == now.mode() => Change::None,
            true => Change::Mode,
            false => Change::Content,
        })
    }

    /// What it held from the start, which the subject did not put there.
    pub fn held(&self, search: &FileSearch) -> Held {
        match &self.content {
            Content::Text(text) => search.held_in(text.as_bytes()),
            Content::Fixture { held, .. } => held.clone(),
            Content::Unread => Held::default(),
        }
    }
}
