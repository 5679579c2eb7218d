//! What one scenario told the model, as far as a snapshot can hold it.

use std::collections::{BTreeMap, btree_map};

use serde_json::Value;

use crate::contract::{SurfaceKey, surface_text};
use crate::verdict::snapshot::{MAX_BYTES, Texts};

#[derive(Default)]
pub struct Surface {
    /// Each form that an item had.
    forms: BTreeMap<SurfaceKey, Vec<Value>>,
    bytes: usize,
}

impl Surface {
    pub(super) fn add(&mut self, key: SurfaceKey, content: Value) {
        self.bytes += content.to_string().len();
        if !self.is_too_large() {
            self.forms.entry(key).or_default().push(content);
        }
    }

    pub(super) fn is_too_large(&self) -> bool {
        self.bytes > MAX_BYTES
    }

    pub(super) fn texts(&self) -> Texts {
        let mut texts = Texts::new();
        for (key, forms) in self {
            for (form, number) in forms.iter().zip(1..) {
                let later = if number == 1 { String::new() } else { format!(" (form {number})") };
                texts.insert(format!("{}{later}", key.heading()), surface_text(form));
            }
        }
        texts
    }
}

impl<'a> IntoIterator for &'a Surface {
    type Item = (&'a SurfaceKey, &'a Vec<Value>);
    type IntoIter = btree_map::Iter<'a, SurfaceKey, Vec<Value>>;

    fn into_iter(self) -> Self::IntoIter {
        self.forms.iter()
    }
}
