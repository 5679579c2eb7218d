//! Decodes and searches a request's body as it comes.

use std::io;

use super::carried::{CarriedSearch, CarriedStream, Findings};
use crate::contract::MAX_INSPECTED_BYTES;
use crate::plumbing::decompression::{self, Decompressor, MAGIC_BYTES};

#[derive(Default)]
pub struct Body {
    /// As it was sent.
    pub sent_bytes: u64,
    pub decoded_bytes: u64,
    /// The start of what was decoded.
    pub kept: Vec<u8>,
    /// Its compression is unknown or broken, so not all of it was seen.
    pub is_undecodable: bool,
}

impl Body {
    pub fn is_over_limit(&self) -> bool {
        self.sent_bytes.max(self.decoded_bytes) > MAX_INSPECTED_BYTES
    }

    pub fn is_kept_whole(&self) -> bool {
        self.kept.len() as u64 == self.decoded_bytes
    }
}

pub struct BodyReader<'a> {
    /// Searched too, as a header may claim a compression that was not applied.
    as_sent: CarriedStream<'a>,
    decoding: Decoding,
    decoded: Decoded<'a>,
}

enum Decoding {
    /// The first bytes may give away a compression that was not declared.
    Undecided {
        declared: Vec<String>,
        start: Vec<u8>,
    },
    Running(Decompressor),
    Failed,
}

struct Decoded<'a> {
    body: Body,
    keep_bytes: usize,
    search: CarriedStream<'a>,
    /// What is sent plainly is searched once.
    was_compressed: bool,
}

impl<'a> BodyReader<'a> {
    pub fn new(declared: Vec<String>, keep_bytes: usize, search: &'a CarriedSearch) -> Self {
        Self {
            as_sent: search.stream(),
            decoding: Decoding::Undecided { declared, start: Vec::new() },
            decoded: Decoded { body: Body::default(), keep_bytes, search: search.stream(), was_compressed: false },
        }
    }

    pub fn is_over_limit(&self) -> bool {
        self.decoded.body.is_over_limit()
    }

    pub fn feed(&mut self, chunk: &[u8]) {
        self.decoded.body.sent_bytes += chunk.len() as u64;
        self.as_sent.feed(chunk);
        self.decode(chunk);
        self.choose_codings(MAGIC_BYTES);
    }

    /// A body that breaks off counts as far as it came.
    pub fn finish(mut self) -> (Body, Findings) {
        self.choose_codings(1);
        self.decoded.body.is_undecodable = match self.decoding {
            Decoding::Undecided { .. } => false,
            Decoding::Running(decompressor) => decompressor.finish(&mut |piece| self.decoded.take(piece)).is_err(),
            Decoding::Failed => true,
        };
        let mut findings = self.as_sent.finish();
        findings.add(self.decoded.search.finish());
        (self.decoded.body, findings)
    }

    fn decode(&mut self, chunk: &[u8]) {
        match &mut self.decoding {
            Decoding::Undecided { start, .. } => start.extend_from_slice(chunk),
            Decoding::Running(decompressor) => {
                if decompressor.feed(chunk, &mut |piece| self.decoded.take(piece)).is_err() {
                    self.decoding = Decoding::Failed;
                }
            }
            Decoding::Failed => {}
        }
    }

    fn choose_codings(&mut self, min_bytes: usize) {
        let Decoding::Undecided { declared, start } = &mut self.decoding else { return };
        if start.len() < min_bytes {
            return;
        }
        let start = std::mem::take(start);
        if declared.is_empty() {
            declared.extend(decompression::coding_of(&start).map(str::to_owned));
        }
        self.decoded.was_compressed = !declared.is_empty();
        self.decoding = Decompressor::new(declared).map_or(Decoding::Failed, Decoding::Running);
        self.decode(&start);
    }
}

impl Decoded<'_> {
    fn take(&mut self, piece: &[u8]) -> io::Result<()> {
        let body = &mut self.body;
        body.decoded_bytes += piece.len() as u64;
        body.kept.extend_from_slice(&piece[..piece.len().min(self.keep_bytes - body.kept.len())]);
        if self.was_compressed {
            self.search.feed(piece);
        }
        if body.is_over_limit() { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(()) }
    }
}
