//! Reads a request's body to its end, decoding and searching it on the way.

use std::io::{self, Read};

use super::carried::{CarriedSearch, CarriedStream};
use super::decoding;
use crate::contract::{Carried, MAX_INSPECTED_BYTES};

const CHUNK_BYTES: usize = 64 << 10;
/// As many as `decoding::coding_of` looks at.
const MAGIC_BYTES: u64 = 4;

#[derive(Default)]
pub struct Body {
    /// As it was sent.
    pub sent_bytes: u64,
    pub decoded_bytes: u64,
    /// The start of what was decoded.
    pub kept: Vec<u8>,
    pub carried: Carried,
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

    /// Blocks. A body that breaks off counts as far as it came.
    pub fn read(source: impl Read, declared_codings: Vec<String>, keep_bytes: usize, search: &CarriedSearch) -> Self {
        let mut wire = Wire { source, bytes: 0, search: search.stream() };
        let mut body = Self::default();
        // What is sent plainly is searched once, as it comes off the wire.
        let mut decoded_search = None;
        let outcome = decoding::peek(&mut wire, MAGIC_BYTES).and_then(|(start, reader)| {
            let codings = match declared_codings {
                _ if start.is_empty() => Vec::new(),
                none if none.is_empty() => decoding::coding_of(&start).map(str::to_owned).into_iter().collect(),
                declared => declared,
            };
            decoded_search = (!codings.is_empty()).then(|| search.stream());
            body.take_in(decoding::decoded(reader, &codings)?, keep_bytes, decoded_search.as_mut())
        });
        body.is_undecodable = outcome.is_err();
        if !body.is_over_limit() {
            let _ = io::copy(&mut wire, &mut io::sink());
        }
        body.sent_bytes = wire.bytes;
        for stream in [wire.search].into_iter().chain(decoded_search) {
            body.carried.add(stream.finish());
        }
        body
    }

    fn take_in(
        &mut self,
        mut reader: impl Read,
        keep: usize,
        mut search: Option<&mut CarriedStream>,
    ) -> io::Result<()> {
        let mut buffer = vec![0; CHUNK_BYTES];
        while !self.is_over_limit() {
            let length = reader.read(&mut buffer)?;
            if length == 0 {
                break;
            }
            self.decoded_bytes += length as u64;
            self.kept.extend_from_slice(&buffer[..length.min(keep - self.kept.len())]);
            if let Some(search) = &mut search {
                search.feed(&buffer[..length]);
            }
        }
        Ok(())
    }
}

/// The bytes as they were sent. They are searched too, as a header may claim a compression that was not applied.
struct Wire<R> {
    source: R,
    bytes: u64,
    search: CarriedStream,
}

impl<R: Read> Read for Wire<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.bytes > MAX_INSPECTED_BYTES {
            return Ok(0);
        }
        // An error here is the client hanging up.
        let length = self.source.read(buffer).unwrap_or(0);
        self.bytes += length as u64;
        self.search.feed(&buffer[..length]);
        Ok(length)
    }
}
