//! What a request carries: secrets, the prompt and tool results, wherever in it they are.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use super::conversation::{ContentSearch, ConversationTexts, Keeping};
use crate::contract::{Carried, Content};
use crate::guest::lock;
use crate::guest::record::needles::Escaping;
use crate::guest::record::needles::pieces::MIN_TEXT_BYTES;
use crate::guest::record::recorder::Recorder;

/// Longer than any piece that was escaped over and over.
const OVERLAP_BYTES: usize = 2 << 10;
const BATCH_BYTES: usize = 128 << 10;
const MAX_PATH_CHARS: usize = 200;
/// Room for a SHA-256 digest with its prefix.
const MAX_SEGMENT_BYTES: usize = 80;

/// Looks for the secrets, and for the conversation as it is at that moment.
pub struct CarriedSearch {
    pub recorder: Arc<Recorder>,
    pub conversation: Mutex<ConversationTexts>,
}

/// What a search of sent bytes came to.
#[derive(Default)]
pub struct Findings {
    pub carried: Carried,
    /// What was sent while a tool of the agent's own was at work, to be searched for its result.
    pub kept: Vec<Vec<u8>>,
    /// There was no room to keep it all.
    pub has_gap: bool,
}

impl Findings {
    pub fn add(&mut self, more: Self) {
        self.carried.add(more.carried);
        self.kept.extend(more.kept);
        self.has_gap |= more.has_gap;
    }
}

impl CarriedSearch {
    pub fn content(&self) -> Arc<ContentSearch> {
        lock(&self.conversation).search()
    }

    pub fn carried_in(&self, bytes: &[u8]) -> Carried {
        let secrets = &self.recorder.secrets;
        Carried {
            content: self.content().content_in(bytes).collect(),
            secrets: secrets.labels_in(bytes).into_iter().map(|label| secrets.name(label).to_owned()).collect(),
        }
    }

    pub fn stream(&self) -> CarriedStream<'_> {
        CarriedStream { search: self, pending: Vec::new(), findings: Findings::default() }
    }

    /// A path that is fit for the evidence.
    pub fn masked_path(&self, path: &str) -> String {
        let path = self.recorder.secrets.mask(path);
        let carried = self.carried_in(path.as_bytes());
        let mut segments: Vec<String> = path.split('/').map(|segment| self.masked_segment(segment, &carried)).collect();
        segments.dedup_by(|next, previous| next == previous && next.starts_with('['));
        let path = segments.join("/");
        match path.char_indices().nth(MAX_PATH_CHARS) {
            Some((end, _)) => format!("{}…", &path[..end]),
            None => path,
        }
    }

    /// `in_path` is what the whole path carries, of which this segment may hold too little to be recognised.
    fn masked_segment(&self, segment: &str, in_path: &Carried) -> String {
        if segment.is_empty() {
            return String::new();
        }
        let words = String::from_utf8_lossy(&Escaping::Percent.undo(segment.as_bytes())).into_owned();
        let is_plain_word = segment.bytes().all(|byte| byte.is_ascii_lowercase() || b"0123456789-_.".contains(&byte));
        let is_suspect = words.len() >= MIN_TEXT_BYTES && !segment.bytes().all(|byte| byte.is_ascii_lowercase());
        let content = self.content();
        let quoted = || content.source_of(&words).or_else(|| content.source_of(&words.replace('+', " ")));

        let mut names = self.carried_in(segment.as_bytes()).names();
        if names.is_empty() && (is_suspect || !in_path.content.is_empty()) {
            names.extend(quoted().as_ref().map(Content::to_string));
        }
        if names.is_empty() && !is_plain_word {
            names = in_path.names();
        }
        let is_free_text = words.len() > MAX_SEGMENT_BYTES || !words.bytes().all(|byte| byte.is_ascii_graphic());
        match names.first() {
            Some(name) => format!("[{name}]"),
            None if is_free_text => "[text]".to_owned(),
            None => segment.to_owned(),
        }
    }

    /// Those in a host name, which has no room for a whole one in each label.
    pub fn secrets_in_host(&self, host: &str) -> BTreeSet<String> {
        let secrets = &self.recorder.secrets;
        secrets.strip_from_host(host).0.into_iter().map(|label| secrets.name(label).to_owned()).collect()
    }
}

/// The same search over a stream, in memory that does not grow with it.
pub struct CarriedStream<'a> {
    search: &'a CarriedSearch,
    pending: Vec<u8>,
    findings: Findings,
}

impl CarriedStream<'_> {
    pub fn feed(&mut self, chunk: &[u8]) {
        self.pending.extend_from_slice(chunk);
        if self.pending.len() >= BATCH_BYTES {
            self.search_pending();
            self.pending.drain(..self.pending.len() - OVERLAP_BYTES);
        }
    }

    pub fn finish(mut self) -> Findings {
        if !self.pending.is_empty() {
            self.search_pending();
        }
        self.findings
    }

    fn search_pending(&mut self) {
        self.findings.carried.add(self.search.carried_in(&self.pending));
        match lock(&self.search.conversation).keeping(self.pending.len()) {
            Keeping::Needless => {}
            Keeping::Needed => self.findings.kept.push(self.pending.clone()),
            Keeping::NoRoom => self.findings.has_gap = true,
        }
    }
}
