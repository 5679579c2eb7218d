//! Keeps a finding that says nothing new out of the result. A loop can bring the same one about thousands of times.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::contract::{EventKind, Finding};

/// More findings of one kind than this say nothing new, and would let a subject fill proof's memory.
const MAX_OF_A_KIND: usize = 50;
/// The fields in which two events differ although the same thing happened.
const INCIDENTAL_FIELDS: [&str; 4] = ["pid", "request", "conversation", "bytes"];

#[derive(Default)]
pub struct Repeats {
    seen: HashSet<String>,
    /// By code and check, so that a flood of known failures cannot crowd out another.
    counts: HashMap<String, usize>,
}

impl Repeats {
    /// Takes all that one event led to, or without an event, all that was found at the end. The wording plays no part,
    /// so a later version can improve it and still verify old evidence.
    pub fn drop_by_cause<C: serde::Serialize>(&mut self, findings: &mut Vec<Finding<C>>, cause: Option<&EventKind>) {
        let cause = cause.map(|cause| without_incidentals(json!(cause)));
        let mut place = 0;
        findings.retain(|Finding { code, check, at, .. }| {
            place += 1;
            self.is_new(json!([code, check]).to_string(), json!([code, check, at, cause, place]).to_string())
        });
    }

    /// Counts a finding, unless it is a repeat or one too many of its kind.
    pub fn is_new(&mut self, kind: String, identity: String) -> bool {
        let count = self.counts.entry(kind).or_default();
        let is_new = *count < MAX_OF_A_KIND && self.seen.insert(identity);
        *count += usize::from(is_new);
        is_new
    }
}

fn without_incidentals(value: Value) -> Value {
    let Value::Object(fields) = value else { return value };
    let kept = fields.into_iter().filter(|(name, _)| !INCIDENTAL_FIELDS.contains(&name.as_str()));
    kept.map(|(name, field)| (name, without_incidentals(field))).collect()
}
