//! The reasoning that the provider has given out, which some APIs demand back.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::draft::Draft;
use crate::contract::Finish;
use crate::plumbing::digest;

#[derive(Default)]
pub struct Issued {
    /// For each call, in the order in which they were made.
    signatures: Vec<Signatures>,
    by_id: HashMap<String, usize>,
    /// For an agent that drops or rewrites ids.
    by_name_and_arguments: HashMap<String, Vec<usize>>,
    pub is_anything_demanded: bool,
    /// The answers of Responses that began with reasoning, by `Form::id`, and whether an item followed it.
    pub reasoned_answers: HashMap<String, bool>,
}

/// What came with a call as proof of the reasoning before it.
#[derive(Clone, Default)]
pub struct Signatures {
    pub values: Vec<Value>,
    pub are_demanded: bool,
    /// The request had turned thinking on, so a later one may turn it off.
    pub were_asked_for: bool,
}

fn name_and_arguments(name: &str, arguments: &Value) -> String {
    digest::of_json(json!([name, if arguments.is_null() { json!({}) } else { arguments.clone() }]))
}

impl Issued {
    /// The signatures belong to the draft's first call.
    pub fn add(&mut self, draft: &Draft, values: Vec<Value>, are_demanded: bool) {
        let are_demanded = are_demanded && !values.is_empty();
        self.is_anything_demanded |= are_demanded;
        let mut first = Signatures { values, are_demanded, were_asked_for: draft.form.with_thinking };
        for call in draft.calls() {
            // An agent asks again after a broken answer, with an earlier call that may be just like this one.
            if draft.is_finished && draft.finish == Finish::Stop {
                let alike = name_and_arguments(&call.tool.name, &call.arguments_object());
                self.by_name_and_arguments.entry(alike).or_default().push(self.signatures.len());
            }
            self.by_id.insert(call.id.clone(), self.signatures.len());
            self.signatures.push(std::mem::take(&mut first));
        }
    }

    /// Whether a call comes back without signatures that were demanded. `is_kept` looks for some in the request.
    /// Without `arguments`, the call is known only by its id.
    pub fn has_lost(
        &self,
        id: &str,
        name: &str,
        arguments: impl FnOnce() -> Option<Value>,
        is_kept: impl Fn(&Signatures) -> bool,
    ) -> bool {
        if !self.is_anything_demanded {
            return false;
        }
        let by_likeness =
            || self.by_name_and_arguments.get(&name_and_arguments(name, &arguments()?)).map(Vec::as_slice);
        // Without its id, a call may be any of those that were like it.
        let candidates = self.by_id.get(id).map(std::slice::from_ref).or_else(by_likeness).unwrap_or_default();
        let mut candidates = candidates.iter().rev().map(|index| &self.signatures[*index]).peekable();
        candidates.peek().is_some_and(|latest| latest.are_demanded)
            && !candidates.any(|signatures| !signatures.values.is_empty() && is_kept(signatures))
    }
}
