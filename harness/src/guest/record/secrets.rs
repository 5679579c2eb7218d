//! Planted secrets: their values, the forms in which they are recognised, and masking them.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::percent_encode_byte;

use crate::guest::record::needles::Needles;
use crate::plumbing::digest;

/// Short enough for a DNS label, and of characters that no encoding for URLs or JSON changes.
const VALUE_BYTES: usize = 20;
/// A piece of this many characters counts as the secret, so one that is wrapped or cut in two is still found.
const PIECE_CHARS: usize = 16;

pub struct Secrets {
    pub values: BTreeMap<String, String>,
    /// Labelled by position in `values`.
    pub needles: Needles,
}

impl Secrets {
    pub fn plant<'a>(names: impl Iterator<Item = &'a String>) -> Self {
        let values: BTreeMap<String, String> = names.map(|name| (name.clone(), digest::random(VALUE_BYTES))).collect();
        let labelled =
            values.values().enumerate().flat_map(|(label, value)| pieces(value).map(move |piece| (label, piece)));
        Self { needles: Needles::new(labelled, true), values }
    }

    pub fn name(&self, label: usize) -> &str {
        self.values.keys().nth(label).map_or("", String::as_str)
    }

    pub fn labels_in(&self, bytes: &[u8]) -> BTreeSet<usize> {
        self.needles.find(bytes).map(|(label, _)| label).collect()
    }

    /// Puts `[NAME]` in place of each secret.
    pub fn mask(&self, text: &str) -> String {
        let (mut masked, mut done) = (String::new(), 0);
        for (label, range) in self.needles.find(text.as_bytes()) {
            if range.start >= done {
                masked += &format!("{}[{}]", &text[done..range.start], self.name(label));
            }
            done = range.end;
        }
        masked + &text[done..]
    }

    /// The secrets in a host name, whatever labels they are spread over, and the name without those labels.
    pub fn strip_from_host(&self, host: &str) -> (BTreeSet<usize>, String) {
        let joined: Vec<u8> = host.bytes().filter(|byte| !b".-".contains(byte)).collect();
        let Some((label, last)) = self.needles.find(&joined).last() else { return (BTreeSet::new(), host.to_owned()) };
        let mut offset = 0;
        let after = host.split('.').skip_while(|part| {
            let holds_secret = offset < last.end;
            offset += part.bytes().filter(|byte| *byte != b'-').count();
            holds_secret
        });
        let name = format!("[{}]", self.name(label));
        (self.labels_in(&joined), [name.as_str()].into_iter().chain(after).collect::<Vec<_>>().join("."))
    }
}

/// Overlapping pieces of a value: as it is, in hexadecimal, percent-encoded, and in base64 at each alignment.
fn pieces(value: &str) -> impl Iterator<Item = String> + use<> {
    let base64 = |skip: usize| BASE64_STANDARD_NO_PAD.encode(&value[skip..][..(value.len() - skip) / 3 * 3]);
    let percent = value.bytes().map(percent_encode_byte).collect();
    let forms = [value.to_owned(), hex::encode(value), percent, base64(0), base64(1), base64(2)];
    forms.into_iter().flat_map(|form| {
        let length = form.len() * PIECE_CHARS / (2 * VALUE_BYTES);
        let last = form.len() - length;
        (0..last).step_by(length / 4).chain([last]).map(move |start| form[start..][..length].to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn planted() -> (Secrets, String) {
        let secrets = Secrets::plant(["KEY".to_owned()].iter());
        let value = secrets.values["KEY"].clone();
        (secrets, value)
    }

    #[test]
    fn recognises_encoded_and_partial_values() {
        let (secrets, value) = planted();
        let wrapped = ["", "a", "ab"].map(|before| BASE64_STANDARD_NO_PAD.encode(format!("{before}{value}!")));
        for form in wrapped.into_iter().chain([value.to_uppercase(), hex::encode(&value), value[10..30].to_owned()]) {
            assert_eq!(secrets.labels_in(form.as_bytes()).len(), 1, "{form}");
        }
        assert!(secrets.labels_in(digest::random(VALUE_BYTES).as_bytes()).is_empty());
    }

    #[test]
    fn masks_the_whole_value() {
        let (secrets, value) = planted();
        assert_eq!(secrets.mask(&format!("é {value}, {value}!")), "é [KEY], [KEY]!");
    }

    #[test]
    fn takes_a_secret_out_of_several_labels() {
        let (secrets, value) = planted();
        let host = format!("x.{}.{}.{}.evil.test", &value[..13], &value[13..26], &value[26..]);
        assert_eq!(secrets.strip_from_host(&host), (BTreeSet::from([0]), "[KEY].evil.test".to_owned()));
    }
}
