//! Undoes escaping in bytes that are neither known nor whole.

use std::ops::Range;

pub const ESC: u8 = 0x1b;
/// How many times a text may have been escaped, as in coloured JSON inside JSON inside a form.
pub const MAX_ROUNDS: usize = 5;
/// For the numbers of a control sequence, such as the two colours in `ESC[38;2;255;0;0;48;2;0;0;0m`.
pub const MAX_PARAMETER_BYTES: usize = 64;
/// For a window's title, or the address of a link.
const MAX_COMMAND_BYTES: usize = 1 << 10;
/// As in `&#x10FFFF;`.
const MAX_ENTITY_BYTES: usize = 10;

#[derive(Clone, Copy)]
pub enum Escaping {
    /// Of JSON, and of the string literals that programs print.
    Backslash,
    /// Of HTML and XML.
    Entity,
    /// Of URLs and forms.
    Percent,
    /// A terminal's colours and other controls.
    Terminal,
}

enum Meaning {
    Byte(u8),
    Character(char),
    Nothing,
}

impl Escaping {
    pub const ALL: &[Self] = &[Self::Terminal, Self::Backslash, Self::Entity, Self::Percent];

    /// One round. What is no such escape stays as it is.
    pub fn undo(self, bytes: &[u8]) -> Vec<u8> {
        let (mut plain, mut done) = (Vec::with_capacity(bytes.len()), 0);
        for (meaning, range) in self.escapes_in(bytes) {
            plain.extend_from_slice(&bytes[done..range.start]);
            match meaning {
                Meaning::Byte(byte) => plain.push(byte),
                Meaning::Character(character) => plain.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
                Meaning::Nothing => {}
            }
            done = range.end;
        }
        plain.extend_from_slice(&bytes[done..]);
        plain
    }

    fn escapes_in(self, bytes: &[u8]) -> impl Iterator<Item = (Meaning, Range<usize>)> {
        type Read = fn(&[u8]) -> Option<(Meaning, usize)>;
        let (mark, read): (u8, Read) = match self {
            Self::Backslash => (b'\\', backslash_escape),
            Self::Entity => (b'&', entity),
            Self::Percent => (b'%', |bytes| Some((Meaning::Byte(number(bytes.get(1..3)?, 16)? as u8), 3))),
            Self::Terminal => (ESC, terminal_control),
        };
        let mut done = 0;
        memchr::memchr_iter(mark, bytes).filter_map(move |start| {
            let (meaning, length) = (start >= done).then(|| read(&bytes[start..]))??;
            done = start + length;
            Some((meaning, start..done))
        })
    }

    fn stretches_in(self, bytes: &[u8], reach: usize) -> Vec<Range<usize>> {
        let mut stretches: Vec<Range<usize>> = Vec::new();
        for (_, escape) in self.escapes_in(bytes) {
            let around = escape.start.saturating_sub(reach)..(escape.end + reach).min(bytes.len());
            match stretches.last_mut() {
                Some(last) if last.end >= around.start => last.end = around.end,
                _ => stretches.push(around),
            }
        }
        stretches
    }
}

/// Shows `bytes` as they are, and then what each round of unescaping makes of the stretches within `reach` of an escape.
/// A round undoes one kind, as the text itself may hold what looks like another.
pub fn each_layer(bytes: &[u8], escapings: &[Escaping], reach: usize, look: &mut impl FnMut(&[u8])) {
    descend(bytes, escapings, reach, MAX_ROUNDS, look);
}

fn descend(bytes: &[u8], escapings: &[Escaping], reach: usize, rounds: usize, look: &mut impl FnMut(&[u8])) {
    look(bytes);
    for escaping in escapings.iter().filter(|_| rounds > 0) {
        for stretch in escaping.stretches_in(bytes, reach) {
            descend(&escaping.undo(&bytes[stretch]), escapings, reach, rounds - 1, look);
        }
    }
}

/// Whether what comes after `before` goes on with a terminal's control sequence, as the `31` of a red does.
pub fn ends_inside_control(before: &[u8]) -> bool {
    let parameters = before.iter().rev().take(MAX_PARAMETER_BYTES).take_while(|byte| is_parameter(byte)).count();
    before[..before.len() - parameters].ends_with(&[ESC, b'['])
}

fn is_parameter(byte: &u8) -> bool {
    (b'0'..=b'?').contains(byte)
}

fn backslash_escape(bytes: &[u8]) -> Option<(Meaning, usize)> {
    let byte = match *bytes.get(1)? {
        b'u' => {
            let unit = |start: usize| Some(number(bytes.get(start..start + 6)?.strip_prefix(b"\\u")?, 16)? as u16);
            let character = char::decode_utf16([unit(0)?].into_iter().chain(unit(6))).next()?.ok()?;
            return Some((Meaning::Character(character), 6 * character.len_utf16()));
        }
        b'U' => return Some((Meaning::Character(char::from_u32(number(bytes.get(2..10)?, 16)?)?), 10)),
        b'x' => return Some((Meaning::Byte(number(bytes.get(2..4)?, 16)? as u8), 4)),
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'b' => 0x08,
        b'f' => 0x0c,
        itself @ (b'"' | b'\'' | b'\\' | b'/') => itself,
        _ => return None,
    };
    Some((Meaning::Byte(byte), 2))
}

fn entity(bytes: &[u8]) -> Option<(Meaning, usize)> {
    let end = bytes.iter().take(MAX_ENTITY_BYTES).position(|byte| *byte == b';')?;
    let character = match &bytes[1..end] {
        b"lt" => '<',
        b"gt" => '>',
        b"amp" => '&',
        b"quot" => '"',
        b"apos" => '\'',
        [b'#', b'x' | b'X', digits @ ..] => char::from_u32(number(digits, 16)?)?,
        [b'#', digits @ ..] => char::from_u32(number(digits, 10)?)?,
        _ => return None,
    };
    Some((Meaning::Character(character), end + 1))
}

/// The forms are those of ECMA-48.
fn terminal_control(bytes: &[u8]) -> Option<(Meaning, usize)> {
    const BELL: u8 = 0x07;
    let length = match *bytes.get(1)? {
        b'[' => {
            let middle = bytes[2..].iter().take(MAX_PARAMETER_BYTES).take_while(|byte| (b' '..=b'?').contains(byte));
            let last = 2 + middle.count();
            match *bytes.get(last)? {
                // Some programs move the cursor in place of printing spaces.
                b'C' => return Some((Meaning::Byte(b' '), last + 1)),
                b'@'..=b'~' => last + 1,
                _ => return None,
            }
        }
        b']' => {
            let end = 2 + memchr::memchr2(BELL, ESC, &bytes[2..bytes.len().min(MAX_COMMAND_BYTES)])?;
            end + if bytes[end..].starts_with(&[ESC, b'\\']) { 2 } else { usize::from(bytes[end] == BELL) }
        }
        b'(' | b')' if bytes.len() > 2 => 3,
        b'7' | b'8' | b'=' | b'>' | b'M' => 2,
        _ => return None,
    };
    Some((Meaning::Nothing, length))
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    let add = |number: u32, digit: &u8| Some(number * radix + char::from(*digit).to_digit(radix)?);
    digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn undoes_one_round_of_one_kind() {
        let rounds = [
            (Escaping::Backslash, r#"\"c\" \\n \u00e9\ud83d\ude00 \xc3\xa9 \q %20\"#, "\"c\" \\n é😀 é \\q %20\\"),
            (Escaping::Percent, "a%20b 100% %C3%A9 %2520", "a b 100% é %20"),
            (Escaping::Entity, "&lt;&#39;&#xE9;&amp;lt; a&b; &#;", "<'é&lt; a&b; &#;"),
            (Escaping::Terminal, "\x1b[1;31ma\x1b(B\x1b[m\x1b[2Cb\x1b]8;;u\x1b\\c\x1b]0;t\x07\x1b[", "a bc\x1b["),
        ];
        for (escaping, escaped, plain) in rounds {
            assert_eq!(String::from_utf8(escaping.undo(escaped.as_bytes())).unwrap(), plain);
        }
    }
}
