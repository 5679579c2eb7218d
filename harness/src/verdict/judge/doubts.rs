//! The note `model.may-refuse`: one for each reason, however many tools give that reason.

use indexmap::{IndexMap, IndexSet};

use super::case::Case;
use super::rules::Rule;
use crate::contract::{Note, NoteCode};

/// A subject can break one rule at ever more places.
const MAX_OTHER_PLACES: usize = 10;

/// By the API's rule that was broken.
#[derive(Default)]
pub struct Doubts(IndexMap<String, Doubt>);

struct Doubt {
    first_event: Option<u64>,
    first_path: String,
    /// Each is a tool's name, or else a path in the request.
    other_places: IndexSet<String>,
}

impl Doubts {
    pub fn add(&mut self, rule: &str, path: &str, case: &mut Case) {
        let new = Doubt { first_event: case.seq, first_path: path.to_owned(), other_places: IndexSet::new() };
        if !case.follows(Rule::OneNoteForEachDoubt) {
            return case.note(new.note(rule));
        }
        let doubt = self.0.entry(rule.to_owned()).or_insert(new);
        let place = tool_or_path(path);
        if place != tool_or_path(&doubt.first_path) && doubt.other_places.len() < MAX_OTHER_PLACES {
            doubt.other_places.insert(place.to_owned());
        }
    }

    pub fn note_all(&self, case: &mut Case) {
        self.0.iter().for_each(|(rule, doubt)| case.note(doubt.note(rule)));
    }
}

impl Doubt {
    fn note(&self, rule: &str) -> Note {
        let mut message = format!("the real API may refuse a request: {rule}, at {}", self.first_path);
        if !self.other_places.is_empty() {
            let others: Vec<&str> = self.other_places.iter().map(String::as_str).collect();
            message += &format!("; the same goes for {}", others.join(", "));
        }
        let note = Note::new(NoteCode::ModelMayRefuse, message);
        Note { event: self.first_event, ..note.help("`provider: { strict: true }` makes this a failure") }
    }
}

/// A path within a tool has its name in brackets, as in `tools[0].function (read_file): parameters`.
fn tool_or_path(path: &str) -> &str {
    path.split_once(" (").and_then(|(_, rest)| rest.split_once(')')).map_or(path, |(tool, _)| tool)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(format: u32) -> Vec<String> {
        let (mut doubts, mut case) = (Doubts::default(), Case::new("one", format));
        for (rule, path) in [
            ("no top", "tools[0] (read): a"),
            ("no top", "tools[1] (write): a"),
            ("no role", "messages[0]"),
            ("no top", "tools[2] (edit): a"),
        ] {
            doubts.add(rule, path, &mut case);
        }
        doubts.note_all(&mut case);
        case.result.notes.into_iter().map(|note| note.message).collect()
    }

    #[test]
    fn tools_with_the_same_reason_share_a_note() {
        let wanted = [
            "the real API may refuse a request: no top, at tools[0] (read): a; the same goes for write, edit",
            "the real API may refuse a request: no role, at messages[0]",
        ];
        assert_eq!(messages(3), wanted);
    }

    #[test]
    fn older_evidence_keeps_a_note_for_each_place() {
        assert_eq!(messages(2).len(), 4);
    }
}
