//! Undoes the escaping of JSON and of URLs in bytes that are neither known nor whole.

use std::ops::Range;

/// A surrogate pair, as in `\ud83d\ude00`.
const MAX_ESCAPE_BYTES: usize = 12;
/// How many times a text may have been escaped, as in JSON inside JSON inside a form.
const MAX_LAYERS: usize = 4;

/// Shows `bytes` as they are, and then what each round of unescaping makes of the stretches within `reach` of an escape.
pub fn each_layer(bytes: &[u8], reach: usize, look: &mut impl FnMut(&[u8])) {
    descend(bytes, reach, MAX_LAYERS, look);
}

fn descend(bytes: &[u8], reach: usize, layers: usize, look: &mut impl FnMut(&[u8])) {
    look(bytes);
    if layers > 0 {
        for stretch in escaped_stretches(bytes, reach) {
            descend(&unescaped(&bytes[stretch]), reach, layers - 1, look);
        }
    }
}

fn escaped_stretches(bytes: &[u8], reach: usize) -> Vec<Range<usize>> {
    let mut stretches: Vec<Range<usize>> = Vec::new();
    for start in memchr::memchr2_iter(b'%', b'\\', bytes).filter(|start| escape_at(&bytes[*start..]).is_some()) {
        let around = start.saturating_sub(reach)..(start + MAX_ESCAPE_BYTES + reach).min(bytes.len());
        match stretches.last_mut() {
            Some(last) if last.end >= around.start => last.end = around.end,
            _ => stretches.push(around),
        }
    }
    stretches
}

/// One round. What is no escape stays as it is.
pub fn unescaped(bytes: &[u8]) -> Vec<u8> {
    let (mut plain, mut done) = (Vec::with_capacity(bytes.len()), 0);
    for start in memchr::memchr2_iter(b'%', b'\\', bytes) {
        let Some((meaning, length)) = escape_at(&bytes[start..]).filter(|_| start >= done) else { continue };
        plain.extend_from_slice(&bytes[done..start]);
        match meaning {
            Meaning::Byte(byte) => plain.push(byte),
            Meaning::Character(character) => plain.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
        done = start + length;
    }
    plain.extend_from_slice(&bytes[done..]);
    plain
}

enum Meaning {
    Byte(u8),
    Character(char),
}

/// The escape that `bytes` start with, and its length.
fn escape_at(bytes: &[u8]) -> Option<(Meaning, usize)> {
    let byte = match *bytes {
        [b'%', ..] => return Some((Meaning::Byte(hexadecimal(bytes.get(1..3)?)? as u8), 3)),
        [b'\\', b'u', ..] => return unicode_escape_at(bytes),
        [b'\\', b'n', ..] => b'\n',
        [b'\\', b'r', ..] => b'\r',
        [b'\\', b't', ..] => b'\t',
        [b'\\', b'b', ..] => 0x08,
        [b'\\', b'f', ..] => 0x0c,
        [b'\\', itself @ (b'"' | b'\'' | b'\\' | b'/'), ..] => itself,
        _ => return None,
    };
    Some((Meaning::Byte(byte), 2))
}

fn unicode_escape_at(bytes: &[u8]) -> Option<(Meaning, usize)> {
    let unit = |start: usize| hexadecimal(bytes.get(start..start + 6)?.strip_prefix(b"\\u")?);
    let character = char::decode_utf16([unit(0)?].into_iter().chain(unit(6))).next()?.ok()?;
    Some((Meaning::Character(character), 6 * character.len_utf16()))
}

fn hexadecimal(digits: &[u8]) -> Option<u16> {
    digits.iter().try_fold(0, |number, digit| Some(number << 4 | char::from(*digit).to_digit(16)? as u16))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn undoes_one_round() {
        let text = br#"a%20b \"c\" \\n \u00e9\ud83d\ude00 100% \q %C3%A9\"#;
        assert_eq!(String::from_utf8(unescaped(text)).unwrap(), "a b \"c\" \\n é😀 100% \\q é\\");
    }

    #[test]
    fn reaches_a_text_that_was_escaped_three_times() {
        let mut layers = Vec::new();
        each_layer(b"padding padding say %5C%5C%5C%22hi padding", 4, &mut |layer| layers.push(layer.to_vec()));
        assert_eq!(layers.len(), 4);
        assert!(layers[3].starts_with(b"say \"hi"), "{layers:?}");
    }
}
