//! The pieces by which a text is recognised although only a part of it is there.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use serde_json::Value;

/// A shorter text turns up in other data by chance.
pub const MIN_TEXT_BYTES: usize = 8;
/// The same, for one string of a JSON result.
const MIN_FIELD_BYTES: usize = 16;
pub const PIECE_BYTES: usize = 24;
/// With pieces this far apart, any run of 32 bytes holds one.
const STRIDE_BYTES: usize = 8;
const MAX_PIECES_OF_A_TEXT: usize = 256;

/// Those that matter most come first. There are none if the text cannot be told from other data.
pub fn of(text: &str) -> Vec<Vec<u8>> {
    let text = text.trim();
    let mut lists = vec![spread_over(text.as_bytes())];
    // An agent may parse a result, and send it written anew or only a field of it.
    if let Ok(document) = serde_json::from_str::<Value>(text) {
        lists.push(spread_over(document.to_string().as_bytes()));
        lists.push(fields(&document));
    }
    let in_turn = (0..MAX_PIECES_OF_A_TEXT).flat_map(|rank| lists.iter().filter_map(move |list| list.get(rank)));
    let distinct: IndexSet<&Vec<u8>> = in_turn.filter(|piece| is_distinctive(piece)).collect();
    distinct.into_iter().take(2 * MAX_PIECES_OF_A_TEXT).cloned().collect()
}

/// The first and the last piece, then in turn one from the start and one from further on, ever closer together.
fn spread_over(text: &[u8]) -> Vec<Vec<u8>> {
    let last = text.len().saturating_sub(PIECE_BYTES);
    let count = last / STRIDE_BYTES + 1;
    let spread = |rank: usize| (usize::from((rank as u8).reverse_bits()) * count) >> u8::BITS;
    let strides = (1..MAX_PIECES_OF_A_TEXT).flat_map(|rank| [rank.min(count - 1), spread(rank)]);
    let starts: IndexSet<usize> = [0, last].into_iter().chain(strides.map(|stride| stride * STRIDE_BYTES)).collect();
    let piece = |start: usize| text[start..text.len().min(start + PIECE_BYTES)].to_vec();
    starts.into_iter().take(MAX_PIECES_OF_A_TEXT).map(piece).collect()
}

/// The start of each string in a document, but for media types, paths and dates, which other data has too.
fn fields(document: &Value) -> Vec<Vec<u8>> {
    let (mut found, mut pending) = (Vec::new(), vec![document]);
    while let Some(value) = pending.pop().filter(|_| found.len() < MAX_PIECES_OF_A_TEXT) {
        match value {
            Value::Array(items) => pending.extend(items.iter().rev()),
            Value::Object(map) => pending.extend(map.values().rev()),
            Value::String(text) if text.len() >= MIN_FIELD_BYTES => {
                let is_path = text.contains('/') && !text.contains(' ');
                if !is_path && text.parse::<jiff::civil::Date>().is_err() && text.parse::<jiff::Timestamp>().is_err() {
                    found.push(text.as_bytes()[..text.len().min(PIECE_BYTES)].to_vec());
                }
            }
            _ => {}
        }
    }
    found
}

/// Not mostly indentation, a ruled line or zeros.
fn is_distinctive(piece: &[u8]) -> bool {
    const MIN_DIFFERENT_BYTES: usize = 5;
    piece.len() >= MIN_TEXT_BYTES && piece.iter().collect::<BTreeSet<_>>().len() >= MIN_DIFFERENT_BYTES
}

#[cfg(test)]
mod tests {
    use super::super::Needles;
    use super::*;

    fn needles_of(text: &str) -> Needles {
        Needles::of_pieces(of(text).into_iter().map(|piece| (0, piece)))
    }

    #[test]
    fn finds_any_run_of_32_bytes() {
        let text: String = (0..300).map(|number| format!("w{:03}ab", number * 7)).collect();
        let needles = needles_of(&text);
        assert!(text.as_bytes().windows(32).all(|run| needles.occur_in(run)));
        assert!(!needles.occur_in(&text.as_bytes()[..PIECE_BYTES - 1]));
    }

    #[test]
    fn finds_both_ends_and_any_large_part_of_a_long_text() {
        let text: String = (0..100_000).map(|number| format!("line {number}, ")).collect();
        let (needles, bytes) = (needles_of(&text), text.as_bytes());
        assert!(needles.occur_in(&bytes[..30]) && needles.occur_in(&bytes[bytes.len() - 30..]));
        assert!(bytes.chunks_exact(bytes.len() / 50).all(|part| needles.occur_in(part)));
    }

    #[test]
    fn finds_a_field_but_not_what_all_data_has() {
        let needles =
            needles_of(r#"{"owner": "Margaret Hamilton", "type": "application/json", "at": "2026-01-02T03:04:05Z"}"#);
        assert!(needles.occur_in(b"name=Margaret+Hamilton"));
        assert!(!needles.occur_in(b"application/json 2026-01-02T03:04:05Z"));
        assert!(!needles_of("OK.").occur_in(b"OK."));
    }
}
