//! The ids of an answer's items, and the stand-in for its encrypted reasoning.

use crate::plumbing::digest;

pub fn item_id(kind: &str, answer_id: &str, index: usize) -> String {
    format!("{kind}_{answer_id}{index:02}")
}

/// The `Form::id` in the id of the item at this index of its answer.
pub fn answer_id(item_id: &str, index: usize) -> Option<&str> {
    item_id.split_once('_')?.1.strip_suffix(&format!("{index:02}"))
}

pub fn encrypted(item_id: &str) -> String {
    format!("{item_id}.{}", digest::of_bytes(item_id))
}

/// The item that an encrypted content is of, even if its end is missing.
pub fn item_of(encrypted: &str) -> &str {
    encrypted.split('.').next().unwrap_or_default()
}
