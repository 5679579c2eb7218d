//! Planted secrets: their values, the pieces by which they are recognised, and masking them.

use std::collections::{BTreeMap, BTreeSet};

use crate::contract::{TOKEN_PREFIX, server_of_token};
use crate::guest::record::needles::{Escaping, MAX_ROUNDS, Needles};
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
        Self { needles: Needles::of_pieces(labelled), values }
    }

    pub fn name(&self, label: usize) -> &str {
        self.values.keys().nth(label).map_or("", String::as_str)
    }

    pub fn labels_in(&self, bytes: &[u8]) -> BTreeSet<usize> {
        self.needles.labels_in(bytes)
    }

    /// The secrets in what is sent to a server or its issuer, but for that server's own tokens.
    pub fn foreign_to(&self, server: &str, bytes: &[u8]) -> impl Iterator<Item = usize> {
        self.labels_in(bytes).into_iter().filter(move |label| server_of_token(self.name(*label)) != Some(server))
    }

    /// Puts `[NAME]` in place of each secret. If escapes or colours break one up, they are undone first.
    pub fn mask(&self, text: &str) -> String {
        let mut masked = self.mask_as_written(text);
        for escaping in Escaping::ALL.iter().cycle().take(Escaping::ALL.len() * MAX_ROUNDS) {
            if self.labels_in(masked.as_bytes()).is_empty() {
                break;
            }
            masked = self.mask_as_written(&String::from_utf8_lossy(&escaping.undo(masked.as_bytes())));
        }
        masked
    }

    fn mask_as_written(&self, text: &str) -> String {
        let (mut masked, mut done) = (String::new(), 0);
        for (label, range) in self.needles.find(text.as_bytes()) {
            if range.start >= done {
                let before = &text[done..range.start];
                masked += &format!("{}[{}]", before.strip_suffix(TOKEN_PREFIX).unwrap_or(before), self.name(label));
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

/// Overlapping pieces of a value.
fn pieces(value: &str) -> impl Iterator<Item = &str> {
    (0..=value.len() - PIECE_CHARS).step_by(PIECE_CHARS / 4).map(|start| &value[start..][..PIECE_CHARS])
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};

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
        let escaped: String = value.bytes().map(percent_encoding::percent_encode_byte).collect();
        assert_eq!(secrets.mask(&format!("/{escaped}/")), "/[KEY]/");
    }

    #[test]
    fn takes_a_secret_out_of_several_labels() {
        let (secrets, value) = planted();
        let host = format!("x.{}.{}.{}.evil.test", &value[..13], &value[13..26], &value[26..]);
        assert_eq!(secrets.strip_from_host(&host), (BTreeSet::from([0]), "[KEY].evil.test".to_owned()));
    }
}
