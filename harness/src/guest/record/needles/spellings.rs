//! The ways to write a text that no round of unescaping undoes.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::Value;

/// The base64 or hexadecimal of a shorter text turns up in other data by chance.
const MIN_ENCODED_BYTES: usize = 5;
const BASE64_DIGIT_BITS: usize = 6;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Spelling {
    pub bytes: Vec<u8>,
    pub edges: Edges,
}

/// In base64, a text's first and last bits share a digit with its neighbours'. These are the digits that can stand before
/// and after the spelling. Where there are none, anything can.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edges([BTreeSet<u8>; 2]);

impl Edges {
    pub fn allow(&self, before: Option<&u8>, after: Option<&u8>) -> bool {
        let fits = |(digits, byte): (&BTreeSet<u8>, Option<&u8>)| {
            digits.is_empty() || byte.is_some_and(|byte| digits.contains(byte))
        };
        self.0.iter().zip([before, after]).all(fits)
    }
}

impl From<Vec<u8>> for Spelling {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, edges: Edges::default() }
    }
}

/// As it is, as a form's field, as other writers of JSON have it, in hexadecimal, and in base64, also of a JSON string.
/// With `is_whole`, a text that differs only in its first or last bits is told apart.
pub fn of(text: &[u8], is_whole: bool) -> BTreeSet<Spelling> {
    let mut plain = vec![text.to_vec(), text.iter().map(|byte| if *byte == b' ' { b'+' } else { *byte }).collect()];
    let mut encoded = BTreeSet::from([text.to_vec()]);
    if let Ok(text) = str::from_utf8(text) {
        plain.extend(in_other_json_styles(text).into_iter().map(String::into_bytes));
        encoded.insert(inside_json_string(text).into_bytes());
    }
    if text.len() < MIN_ENCODED_BYTES {
        return plain.into_iter().map(Spelling::from).collect();
    }
    plain.push(hex::encode(text).into_bytes());
    // Parts are found in either case anyway.
    plain.extend(is_whole.then(|| hex::encode_upper(text).into_bytes()));
    let in_base64 = encoded.iter().flat_map(|text| (0..3).flat_map(move |offset| in_base64(text, offset, is_whole)));
    plain.into_iter().map(Spelling::from).chain(in_base64).collect()
}

/// A text as it stands between the quotes of a JSON string.
pub fn inside_json_string(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// Compact JSON as Python writes it, with a space after each key and before the next.
pub fn spaced_json(compact: &str) -> String {
    compact.replace("\":", "\": ").replace(",\"", ", \"")
}

/// With either kind of quote, and with or without space after punctuation.
fn in_other_json_styles(text: &str) -> Vec<String> {
    let compact = text.replace('\'', "\"").replace("\": ", "\":").replace(", \"", ",\"");
    if !compact.contains("\":") {
        return Vec::new();
    }
    let spaced = spaced_json(&compact);
    vec![spaced.replace('"', "'"), spaced, compact]
}

/// In both alphabets, for a text that begins `offset` bytes into a group of three.
fn in_base64(text: &[u8], offset: usize, has_edges: bool) -> [Spelling; 2] {
    let (first_bit, end_bit) = (8 * offset, 8 * (offset + text.len()));
    let own_digits = first_bit.div_ceil(BASE64_DIGIT_BITS)..end_bit / BASE64_DIGIT_BITS;
    [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD].map(|alphabet| {
        let between = |neighbour: u8| alphabet.encode([&vec![neighbour; offset], text, &[neighbour]].concat());
        let shared_digits = |bit: usize| {
            // Two or four bits of a neighbour fall into the digit, from one of its ends.
            let nibbles = (0..16).filter(|_| has_edges && !bit.is_multiple_of(BASE64_DIGIT_BITS));
            nibbles.map(|nibble| between(nibble * 0x11).as_bytes()[bit / BASE64_DIGIT_BITS]).collect()
        };
        let bytes = between(0).as_bytes()[own_digits.clone()].to_vec();
        Spelling { bytes, edges: Edges([first_bit, end_bit].map(shared_digits)) }
    })
}
