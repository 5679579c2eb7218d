//! Undoes HTTP's content codings piece by piece, in memory that does not grow with what comes out.

use std::io::{self, Write};

use brotli_decompressor::{BrotliDecompressStream, BrotliResult, BrotliState, StandardAlloc};
use flate2::write::MultiGzDecoder;
use flate2::{Decompress, FlushDecompress, Status};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

/// As many as `coding_of` looks at.
pub const MAGIC_BYTES: usize = 4;
/// Each decoder has a window of its own in memory.
const MAX_CODINGS: usize = 3;
const BUFFER_BYTES: usize = 32 << 10;
const GZIP_START: [u8; 3] = [0x1f, 0x8b, 0x08];
const ZSTD_START: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
/// The largest block, with its header and a frame's checksum.
const MAX_ZSTD_BLOCK_BYTES: usize = (128 << 10) + 7;

/// Takes what was decoded, never an empty piece. Its error stops the decoding.
pub type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> io::Result<()>;

/// The coding that the first bytes give away. Some programs compress, and do not say so.
pub fn coding_of(start: &[u8]) -> Option<&'static str> {
    let known = [(&GZIP_START[..], "gzip"), (&ZSTD_START[..], "zstd")];
    known.into_iter().find(|(magic, _)| start.starts_with(magic)).map(|(_, coding)| coding)
}

/// What zstd decodes comes out late, at the latest with `finish`. The other codings hold nothing back.
pub struct Decompressor(Vec<Box<dyn Stage + Send>>);

impl Decompressor {
    /// `codings` are in lower case, and in the order in which they were applied. With none, bytes pass as they are.
    pub fn new(codings: &[impl AsRef<str>]) -> io::Result<Self> {
        if codings.len() > MAX_CODINGS {
            return Err(io::Error::other("too many codings"));
        }
        codings.iter().rev().map(|coding| stage(coding.as_ref())).collect::<io::Result<_>>().map(Self)
    }

    pub fn feed(&mut self, piece: &[u8], sink: Sink) -> io::Result<()> {
        pass_through(&mut self.0, piece, sink)
    }

    /// An error if the data broke off, though all that could be decoded has been handed on.
    pub fn finish(mut self, sink: Sink) -> io::Result<()> {
        let mut outcome = Ok(());
        while !self.0.is_empty() {
            let finished = self.0.remove(0).finish(&mut |piece| pass_through(&mut self.0, piece, sink));
            outcome = outcome.and(finished);
        }
        outcome
    }
}

fn pass_through(stages: &mut [Box<dyn Stage + Send>], piece: &[u8], sink: Sink) -> io::Result<()> {
    match stages {
        _ if piece.is_empty() => Ok(()),
        [] => sink(piece),
        [first, rest @ ..] => first.feed(piece, &mut |piece| pass_through(rest, piece, sink)),
    }
}

trait Stage {
    fn feed(&mut self, input: &[u8], sink: Sink) -> io::Result<()>;

    fn finish(&mut self, sink: Sink) -> io::Result<()>;
}

fn stage(coding: &str) -> io::Result<Box<dyn Stage + Send>> {
    Ok(match coding {
        "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(Vec::new())),
        "deflate" => Box::<Deflate>::default(),
        "br" => {
            let state = BrotliState::new(StandardAlloc::default(), StandardAlloc::default(), StandardAlloc::default());
            Box::new(Brotli { state, has_ended: false })
        }
        "zstd" => Box::new(Zstd { frame: FrameDecoder::new(), pending: Vec::new() }),
        _ => return Err(io::Error::other("an unknown coding")),
    })
}

fn require(holds: bool, problem: &str) -> io::Result<()> {
    if holds { Ok(()) } else { Err(io::Error::other(problem)) }
}

impl Stage for MultiGzDecoder<Vec<u8>> {
    fn feed(&mut self, mut input: &[u8], sink: Sink) -> io::Result<()> {
        while !input.is_empty() {
            let taken = self.write(input).and_then(|taken| self.flush().map(|()| taken));
            sink(&std::mem::take(self.get_mut()))?;
            let taken = taken?;
            require(taken > 0, "more follows the end of the gzip data")?;
            input = &input[taken..];
        }
        Ok(())
    }

    fn finish(&mut self, sink: Sink) -> io::Result<()> {
        let finished = self.try_finish();
        sink(self.get_ref()).and(finished)
    }
}

#[derive(Default)]
struct Deflate {
    /// Until there are enough bytes to tell whether they are zlib's header.
    start: Vec<u8>,
    state: Option<Decompress>,
    has_ended: bool,
}

impl Stage for Deflate {
    fn feed(&mut self, mut input: &[u8], sink: Sink) -> io::Result<()> {
        let Some(state) = &mut self.state else {
            self.start.extend_from_slice(input);
            let [method, flags, ..] = self.start[..] else { return Ok(()) };
            // The standard asks for zlib's header, and many programs leave it out.
            let has_header = method & 0x0f == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31);
            self.state = Some(Decompress::new(has_header));
            let start = std::mem::take(&mut self.start);
            return self.feed(&start, sink);
        };
        let mut output = Vec::with_capacity(BUFFER_BYTES);
        while !self.has_ended {
            let before = state.total_in();
            output.clear();
            let status = state.decompress_vec(input, &mut output, FlushDecompress::None);
            sink(&output)?;
            self.has_ended = status? == Status::StreamEnd;
            input = &input[(state.total_in() - before) as usize..];
            if output.is_empty() && state.total_in() == before {
                break;
            }
        }
        require(input.is_empty(), "more follows the end of the deflate data")
    }

    fn finish(&mut self, _: Sink) -> io::Result<()> {
        require(self.has_ended, "the deflate data breaks off")
    }
}

struct Brotli {
    state: BrotliState<StandardAlloc, StandardAlloc, StandardAlloc>,
    has_ended: bool,
}

impl Stage for Brotli {
    fn feed(&mut self, input: &[u8], sink: Sink) -> io::Result<()> {
        let (mut left, mut taken) = (input.len(), 0);
        let mut output = vec![0; BUFFER_BYTES];
        while !self.has_ended {
            let (mut room, mut written) = (output.len(), 0);
            let state = &mut self.state;
            let result = BrotliDecompressStream(
                &mut left,
                &mut taken,
                input,
                &mut room,
                &mut written,
                &mut output,
                &mut 0,
                state,
            );
            sink(&output[..written])?;
            match result {
                BrotliResult::NeedsMoreInput if room > 0 => return Ok(()),
                BrotliResult::NeedsMoreInput | BrotliResult::NeedsMoreOutput => {}
                BrotliResult::ResultSuccess => self.has_ended = true,
                BrotliResult::ResultFailure => return Err(io::Error::other("the brotli data is broken")),
            }
        }
        require(left == 0, "more follows the end of the brotli data")
    }

    fn finish(&mut self, _: Sink) -> io::Result<()> {
        require(self.has_ended, "the brotli data breaks off")
    }
}

/// Any number of frames. The library cannot stop inside a block, so it gets none that may be incomplete.
struct Zstd {
    frame: FrameDecoder,
    pending: Vec<u8>,
}

impl Zstd {
    fn decode(&mut self, min_pending: usize, sink: Sink) -> io::Result<()> {
        let mut rest = &self.pending[..];
        while rest.len() >= min_pending {
            let step = match self.frame.is_finished() {
                true => self.frame.reset(&mut rest),
                false => self.frame.decode_blocks(&mut rest, BlockDecodingStrategy::UptoBlocks(1)).map(drop),
            };
            step.map_err(io::Error::other)?;
            sink(&self.frame.collect().unwrap_or_default())?;
        }
        self.pending = rest.to_vec();
        Ok(())
    }
}

impl Stage for Zstd {
    fn feed(&mut self, input: &[u8], sink: Sink) -> io::Result<()> {
        self.pending.extend_from_slice(input);
        if self.pending.len() < MAX_ZSTD_BLOCK_BYTES { Ok(()) } else { self.decode(MAX_ZSTD_BLOCK_BYTES, sink) }
    }

    fn finish(&mut self, sink: Sink) -> io::Result<()> {
        self.decode(1, sink)?;
        require(self.frame.is_finished(), "the zstd data breaks off")
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use flate2::Compression;
    use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::*;

    const TEXT: &[u8] = b"one two three, one two three";

    fn all(mut reader: impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        bytes
    }

    fn undone(body: &[u8], codings: &[&str], piece_bytes: usize) -> io::Result<Vec<u8>> {
        let mut plain = Vec::new();
        let mut decompressor = Decompressor::new(codings)?;
        body.chunks(piece_bytes).try_for_each(|piece| decompressor.feed(piece, &mut |piece| plain.write_all(piece)))?;
        decompressor.finish(&mut |piece| plain.write_all(piece)).map(|()| plain)
    }

    fn in_each_coding(text: &[u8]) -> [(&'static str, Vec<u8>); 4] {
        [
            ("deflate", all(ZlibEncoder::new(text, Compression::fast()))),
            ("deflate", all(DeflateEncoder::new(text, Compression::fast()))),
            ("gzip", all(GzEncoder::new(text, Compression::fast()))),
            ("zstd", compress_to_vec(text, CompressionLevel::Uncompressed)),
        ]
    }

    #[test]
    fn reads_pieces_of_any_size() {
        for (text, piece_bytes) in [(TEXT.to_vec(), 1), (TEXT.repeat(12_000), 999), (TEXT.repeat(12_000), 1 << 20)] {
            for (coding, body) in in_each_coding(&text) {
                assert!(undone(&body, &[coding], piece_bytes).unwrap() == text, "{coding} in pieces of {piece_bytes}");
            }
        }
    }

    #[test]
    fn reads_every_frame_and_stacked_codings() {
        let frames = compress_to_vec(TEXT, CompressionLevel::Fastest).repeat(2);
        assert_eq!(coding_of(&frames), Some("zstd"));
        let body = all(GzEncoder::new(&frames[..], Compression::fast()));
        assert_eq!(undone(&body, &["zstd", "gzip"], 7).unwrap(), TEXT.repeat(2));
    }

    #[test]
    fn refuses_what_it_cannot_undo_whole() {
        for codings in [&["gzip"][..], &["zstd"], &["snappy"], &["br"; 4]] {
            assert!(undone(TEXT, codings, 7).is_err(), "{codings:?}");
        }
        for (coding, body) in in_each_coding(TEXT) {
            assert!(undone(&body[..body.len() - 5], &[coding], 7).is_err(), "{coding}, cut");
            assert!(undone(&[&body, TEXT].concat(), &[coding], 7).is_err(), "{coding}, with more");
        }
    }
}
