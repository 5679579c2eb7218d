//! Gathers the digests of what the model was told.

use std::collections::BTreeMap;

use super::case::{Case, Examiner};
use super::checks::Declared;
use super::rules::Rule;
use crate::contract::{EventKind, Masking, Note, NoteCode, Outline};

#[derive(Default)]
pub struct Surface {
    current: BTreeMap<String, String>,
    format_2: BTreeMap<String, String>,
}

impl Examiner for Surface {
    fn declare(&self, _: &Outline) -> Vec<Declared> {
        Vec::new()
    }

    fn observe(&mut self, what: &EventKind, _: &mut Case) {
        if let EventKind::Surface(digest) = what {
            let digests = match digest.masking {
                Masking::Current => &mut self.current,
                Masking::Format2 => &mut self.format_2,
            };
            digests.insert(digest.key.to_string(), digest.sha256.clone());
        }
    }

    fn finish(self: Box<Self>, case: &mut Case) {
        case.result.surface = case.follows(Rule::FullerResult).then_some(self.current);
        case.result.format_2_surface = self.format_2;
        if case.outline.snapshot_masking == Masking::Format2 {
            let message = "the snapshot is from an older proof, and sees less until you run with --accept";
            case.note(Note::new(NoteCode::SnapshotOlder, message));
        }
    }
}
