//! Undoes a body's compression as it streams.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

/// Each decoder has a window of its own in memory.
const MAX_CODINGS: usize = 3;
const BROTLI_BUFFER_BYTES: usize = 32 << 10;
const GZIP_START: [u8; 3] = [0x1f, 0x8b, 0x08];
const ZSTD_START: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

type Reader<'a> = Box<dyn Read + 'a>;

/// The coding that a body's first bytes give away. Some clients compress, and say so only in the URL or not at all.
pub fn coding_of(start: &[u8]) -> Option<&'static str> {
    let known = [(&GZIP_START[..], "gzip"), (&ZSTD_START[..], "zstd")];
    known.into_iter().find(|(magic, _)| start.starts_with(magic)).map(|(_, coding)| coding)
}

/// Reads through `codings`, which are in the order in which they were applied.
pub fn decoded<'a>(body: impl Read + 'a, codings: &[String]) -> io::Result<Reader<'a>> {
    if codings.len() > MAX_CODINGS {
        return Err(io::Error::other("too many codings"));
    }
    codings.iter().rev().try_fold(Box::new(body) as Reader, |body, coding| undo(body, coding))
}

fn undo<'a>(body: Reader<'a>, coding: &str) -> io::Result<Reader<'a>> {
    Ok(match coding {
        "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(body)),
        "br" => Box::new(brotli_decompressor::Decompressor::new(body, BROTLI_BUFFER_BYTES)),
        "zstd" => Box::new(ZstdFrames { frame: None, rest: Some(BufReader::new(body)) }),
        // The standard asks for zlib's header, and many clients leave it out.
        "deflate" => match peek(body, 2)? {
            (start, body) if is_zlib_header(&start) => Box::new(ZlibDecoder::new(body)),
            (_, body) => Box::new(DeflateDecoder::new(body)),
        },
        _ => return Err(io::Error::other("an unknown coding")),
    })
}

/// The first bytes, and a reader that still starts with them.
pub fn peek<R: Read>(mut reader: R, count: u64) -> io::Result<(Vec<u8>, impl Read + use<R>)> {
    let mut start = Vec::new();
    reader.by_ref().take(count).read_to_end(&mut start)?;
    Ok((start.clone(), Cursor::new(start).chain(reader)))
}

fn is_zlib_header(start: &[u8]) -> bool {
    matches!(*start, [method, flags] if method & 0x0f == 8 && u16::from_be_bytes([method, flags]) % 31 == 0)
}

/// A zstd stream is any number of frames, and the library's decoder reads one.
struct ZstdFrames<R: BufRead> {
    frame: Option<StreamingDecoder<R, FrameDecoder>>,
    rest: Option<R>,
}

impl<R: BufRead> Read for ZstdFrames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(frame) = &mut self.frame {
                match frame.read(buffer)? {
                    0 if !buffer.is_empty() => self.rest = self.frame.take().map(StreamingDecoder::into_inner),
                    length => return Ok(length),
                }
            }
            let Some(mut rest) = self.rest.take() else { return Ok(0) };
            if rest.fill_buf()?.is_empty() {
                return Ok(0);
            }
            self.frame = Some(StreamingDecoder::new(rest).map_err(io::Error::other)?);
        }
    }
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::*;

    const TEXT: &[u8] = b"one two three, one two three";

    fn all(mut reader: impl Read) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).map(|_| bytes)
    }

    fn undone(body: &[u8], codings: &[&str]) -> io::Result<Vec<u8>> {
        all(decoded(body, &codings.iter().map(|coding| (*coding).to_owned()).collect::<Vec<_>>())?)
    }

    #[test]
    fn reads_deflate_with_and_without_its_header() {
        for body in
            [all(ZlibEncoder::new(TEXT, Compression::best())), all(DeflateEncoder::new(TEXT, Compression::best()))]
        {
            assert_eq!(undone(&body.unwrap(), &["deflate"]).unwrap(), TEXT);
        }
    }

    #[test]
    fn reads_every_frame_and_stacked_codings() {
        let frames = compress_to_vec(TEXT, CompressionLevel::Fastest).repeat(2);
        assert_eq!(coding_of(&frames), Some("zstd"));
        let body = all(GzEncoder::new(&frames[..], Compression::fast())).unwrap();
        assert_eq!(undone(&body, &["zstd", "gzip"]).unwrap(), TEXT.repeat(2));
    }

    #[test]
    fn refuses_what_it_cannot_undo() {
        for codings in [&["gzip"][..], &["zstd"], &["snappy"], &["br"; 4]] {
            assert!(undone(TEXT, codings).is_err(), "{codings:?}");
        }
    }
}
