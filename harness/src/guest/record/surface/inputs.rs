//! What a sandbox was given before the run began. A value that is written there was not made by the run.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use aho_corasick::{AhoCorasick, MatchKind};
use serde_json::json;
use walkdir::{DirEntry, WalkDir};

use super::tidy::rewrite_texts;
use crate::contract::layout::SUBJECT;
use crate::contract::{Plan, Sandbox};
use crate::verdict::evidence::is_bundle;
use crate::verdict::evidence::writer::DEFAULT_ROOT;

/// How much of each folder is searched. Files are taken in a fixed order, so each run sees the same ones.
const MAX_FILES: usize = 200_000;
const MAX_BYTES: u64 = 1 << 30;
const CHUNK_BYTES: u64 = 1 << 20;
/// Transcripts and logs hold what earlier runs made.
const RECORDS: [&str; 4] = ["jsonl", "har", "cast", "log"];
/// A shorter text counts only as a whole word. A longer one may touch the next, as in a compiled program.
const DISTINCT_BYTES: usize = 16;

/// A text to look for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Clue {
    /// In the scenario and the vars.
    InSuite(String),
    /// There, or in a file of the suite, a mount or the image.
    Anywhere(String),
}

pub struct Inputs {
    /// The texts of the scenario and the vars, each on its own lines.
    pub suite: String,
    pub folders: Vec<PathBuf>,
}

impl Inputs {
    pub fn of(plan: &Plan, sandbox: &Sandbox) -> Self {
        let mut suite = String::new();
        rewrite_texts(&mut json!([plan.vars, plan.scenario]), &mut |text| {
            suite.extend([text, "\n"]);
            String::new()
        });
        // No walk leaves its file system, so that of `/` is of a Docker image, and never of what the subject wrote.
        let folders = sandbox.shared.iter().cloned().chain([SUBJECT, "/"].map(PathBuf::from));
        // `exec` and `shell` have no snapshot, and run in a folder of any size.
        Self { suite, folders: folders.filter(|_| plan.attachment.is_none()).collect() }
    }

    /// Takes the clues of each value, and finds at least one of them if any is there.
    pub fn search(&self, values: Vec<Vec<Clue>>) -> HashSet<Clue> {
        let mut search = Search { open: values, found: HashSet::new(), patterns: None };
        search.look_in(self.suite.as_bytes(), true, true);
        for clues in &mut search.open {
            clues.retain(|clue| matches!(clue, Clue::Anywhere(_)));
        }
        search.open.retain(|clues| !clues.is_empty());
        search.patterns = None;
        for (index, folder) in self.folders.iter().enumerate() {
            let mut files = files_in(folder, &self.folders[..index]);
            while !search.open.is_empty()
                && let Some(file) = files.next()
            {
                if let Err(error) = search.look_in_file(file.path()) {
                    log::debug!("cannot search {}: {error}", file.path().display());
                }
            }
        }
        search.found
    }
}

fn files_in(folder: &Path, searched: &[PathBuf]) -> impl Iterator<Item = DirEntry> {
    let is_input = |entry: &DirEntry| match entry.path() {
        path if searched.iter().any(|folder| folder == path) => false,
        _ if entry.depth() == 0 => true,
        path if entry.file_type().is_dir() => {
            !path.ends_with(".git") && !path.ends_with(DEFAULT_ROOT) && !is_bundle(path)
        }
        path => !RECORDS.iter().any(|ending| path.extension().is_some_and(|own| own == *ending)),
    };
    let entries = WalkDir::new(folder).same_file_system(true).sort_by_file_name().into_iter().filter_entry(is_input);
    // A listing calls a device such as /dev/zero a file if it is mounted on one. Its metadata does not.
    let device = folder.metadata().map(|metadata| metadata.dev()).ok();
    let files = entries.flatten().filter_map(move |entry| {
        let metadata = entry.path().symlink_metadata().ok()?;
        (metadata.is_file() && Some(metadata.dev()) == device).then_some((entry, metadata.len()))
    });
    files.take(MAX_FILES).scan(0, |bytes, (file, size)| {
        *bytes += size;
        (*bytes <= MAX_BYTES).then_some(file)
    })
}

impl Clue {
    fn bytes(&self) -> &[u8] {
        let (Self::InSuite(text) | Self::Anywhere(text)) = self;
        text.as_bytes()
    }
}

struct Search {
    /// The clues of each value of which none has been found.
    open: Vec<Vec<Clue>>,
    found: HashSet<Clue>,
    /// Finds where a clue of `open` begins.
    patterns: Option<AhoCorasick>,
}

impl Search {
    fn look_in_file(&mut self, path: &Path) -> io::Result<()> {
        let overlap = self.open.iter().flatten().map(|clue| clue.bytes().len() + 2).max().unwrap_or(0);
        let mut file = File::open(path)?;
        let mut bytes = Vec::with_capacity(CHUNK_BYTES as usize + overlap);
        loop {
            let is_first = bytes.is_empty();
            let is_last = (file.by_ref().take(CHUNK_BYTES).read_to_end(&mut bytes)? as u64) < CHUNK_BYTES;
            self.look_in(&bytes, is_first, is_last);
            if is_last {
                return Ok(());
            }
            bytes.drain(..bytes.len() - overlap);
        }
    }

    /// A clue at an edge where the file goes on is left to the chunk that has its neighbours.
    fn look_in(&mut self, bytes: &[u8], is_first: bool, is_last: bool) {
        let mut from = usize::from(!is_first);
        while !self.open.is_empty() {
            let patterns = self.patterns.get_or_insert_with(|| {
                let clues = self.open.iter().flatten().map(Clue::bytes);
                AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(clues).expect("clues are short")
            });
            let Some(start) = patterns.find(&bytes[from..]).map(|found| from + found.start()) else { return };
            let stands_here = |clue: &&Clue| {
                (is_last || start + clue.bytes().len() < bytes.len()) && stands_at(clue.bytes(), bytes, start)
            };
            self.open.retain(|clues| {
                let found = clues.iter().find(stands_here);
                self.found.extend(found.cloned());
                found.is_none()
            });
            from = start + 1;
        }
    }
}

fn stands_at(clue: &[u8], bytes: &[u8], start: usize) -> bool {
    let Some(after) = bytes[start..].strip_prefix(clue) else { return false };
    let joins = |edge: Option<&u8>, neighbour: Option<&u8>| {
        let both = |is: fn(&u8) -> bool| edge.is_some_and(is) && neighbour.is_some_and(is);
        both(u8::is_ascii_digit) || clue.len() < DISTINCT_BYTES && both(u8::is_ascii_alphanumeric)
    };
    let before = Some(&bytes[..start]).filter(|before| !before.ends_with(br"\n")).and_then(<[u8]>::last);
    !joins(clue.first(), before) && !joins(clue.last(), after.first())
}
