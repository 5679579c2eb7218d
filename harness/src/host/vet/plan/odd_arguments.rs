//! Calls with arguments that are awkward, wrong or large. Any answer will do, as long as one comes.

use serde_json::{Value, json};

use super::{Planner, with_value};
use crate::contract::template::literal;
use crate::host::vet::arguments::{NAME, Slot, as_template, varied};
use crate::host::vet::listing::{Role, Tool};
use crate::host::vet::probe::{Aim, Probe, expecting};
use crate::host::vet::recipes::{Working, has_worked};
use crate::protocol::mcp::validity::Validator;

const AWKWARD_TEXTS: [&str; 3] = ["", "Zoë's \"größe\" 日本語 😀\u{2028}\n\t\\ %s {0} $& <b> ([*?", "nul\0here"];
/// Past the buffers of 64 KiB and 1 MiB that readers of lines often have.
const LARGE_TEXT: &str = "{{ 'large text ' * 100000 }}";
const MAX_SLOTS: usize = 6;
const MAX_CHOICES: usize = 6;
/// For such a number, 0 or -1 can mean "for ever".
const TIME_WORDS: [&str; 8] = ["timeout", "wait", "seconds", "ms", "duration", "delay", "interval", "pid"];

impl<'a> Planner<'a> {
    pub fn odd_arguments(&self) -> Vec<Probe> {
        let (setting, for_large) = (self.filled("odd"), self.filled("large"));
        let mut probes = Vec::new();
        for tool in self.tools() {
            let (recipe, mut slots) = self.with_every_slot(tool);
            slots.truncate(MAX_SLOTS);
            let steps = |all: &[Value]| -> Vec<Value> {
                let calls =
                    all.iter().map(|arguments| self.book.call_with(&recipe, arguments, self.next_variant(tool)));
                calls.chain(self.health_check(tool)).collect()
            };
            let each = |values: fn(&Slot) -> Vec<Value>| -> Vec<Value> {
                slots
                    .iter()
                    .flat_map(|(slot, own)| values(slot).into_iter().map(move |value| with_value(own, slot, value)))
                    .collect()
            };

            if tool.role != Role::Reads {
                let about = format!("{} is called twice with the same arguments.", tool.name);
                let calls = vec![self.book.call(&recipe, self.next_variant(tool)); 2];
                probes.push(self.probe(&recipe, "twice", about, Aim::Survival, &setting, calls));
            }

            let lists = recipe.arguments.value.as_object().into_iter().flatten().filter(|(_, value)| value.is_array());
            let awkward: Vec<Value> = each(awkward_values)
                .into_iter()
                .chain(lists.map(|(name, _)| changed(&recipe.arguments.value, name, Some(json!([])))))
                .collect();
            if !awkward.is_empty() {
                let about =
                    format!("{} is called with an awkward value, such as an empty or a foreign text.", tool.name);
                probes.push(self.probe(&recipe, "awkward", about, Aim::Survival, &setting, steps(&awkward)));
            }

            let validator = Validator::new(tool.schema());
            let is_forbidden =
                |arguments: &Value| validator.as_ref().is_some_and(|own| own.misfit(&varied(arguments, 0)).is_some());
            let mut wrong: Vec<Value> =
                each(wrong_values).into_iter().chain(misshapen(&recipe.arguments.value)).collect();
            wrong.sort_by_cached_key(|arguments| !is_forbidden(arguments));
            let forbidden =
                if recipe.links.is_empty() { wrong.iter().take_while(|own| is_forbidden(own)).count() } else { 0 };
            let about =
                format!("{} is called with an argument that is missing, unknown or of the wrong type.", tool.name);
            probes.push(self.probe(&recipe, "wrong", about, Aim::Invalid(forbidden), &setting, steps(&wrong)));

            let texts = slots.iter().filter(|(slot, _)| slot.is_free_text());
            if let Some((slot, own)) = texts.min_by_key(|(slot, _)| !slot.is_prose()) {
                // As a request, it does not stay in the conversation.
                let arguments = varied(&with_value(own, slot, json!(LARGE_TEXT)), self.next_variant(tool));
                let call = self.request("tools/call", json!({ "name": literal(&tool.name), "arguments": arguments }));
                let about = format!("{} is called with a text of 1.1 MB.", tool.name);
                probes.push(self.probe(&recipe, "large", about, Aim::Large, &for_large, vec![call]));
            }
        }
        probes
    }

    /// Arguments that each turn one switch on, or make another choice.
    pub(super) fn with_each_option(&self, tool: &'a Tool) -> Vec<Value> {
        let (recipe, slots) = self.with_every_slot(tool);
        let options = slots.iter().filter(|(slot, _)| slot.kind() == "boolean" || slot.schema["enum"].is_array());
        let each = options
            .flat_map(|(slot, own)| awkward_values(slot).into_iter().map(move |value| with_value(own, slot, value)));
        each.filter(|arguments| *arguments != recipe.arguments.value).take(MAX_CHOICES).collect()
    }

    /// After a tool that may write: a call that has no arguments and worked before, and so must still work.
    pub(super) fn health_check(&self, after: &Tool) -> Option<Value> {
        let is_listing = |Working { recipe, seen, .. }: &&Working| {
            recipe.tool.role == Role::Reads
                && recipe.arguments.value == json!({})
                && has_worked(seen)
                && seen.requests.is_empty()
                && seen.breakdowns.is_empty()
        };
        let mut listings: Vec<_> = self.working().filter(is_listing).collect();
        // One that shows what was stored is the likeliest to read all of it.
        listings.sort_by_key(|own| !own.seen.result.text.contains(NAME));
        let reader = listings.first().filter(|_| matches!(after.role, Role::Makes | Role::Changes))?;
        Some(expecting(self.book.call(&reader.recipe, 0), "error", json!(false)))
    }
}

fn awkward_values(slot: &Slot) -> Vec<Value> {
    match (slot.kind(), slot.schema["enum"].as_array()) {
        (_, Some(choices)) => choices.iter().take(MAX_CHOICES).map(as_template).collect(),
        ("string", _) => AWKWARD_TEXTS.map(Value::from).into(),
        ("boolean", _) => vec![json!(true)],
        _ if slot.has_word(&TIME_WORDS) => Vec::new(),
        _ => vec![json!(0), json!(-1), json!(50)],
    }
}

fn wrong_values(slot: &Slot) -> Vec<Value> {
    vec![if slot.kind() == "string" { json!(7) } else { json!("seven") }, json!({ "a": [1] }), Value::Null]
}

/// Without each argument, with a text in place of each list or object, and with one argument too many.
fn misshapen(arguments: &Value) -> Vec<Value> {
    let members = arguments.as_object().into_iter().flatten().take(MAX_SLOTS);
    let flattened = members.clone().filter(|(_, value)| value.is_array() || value.is_object());
    let without = members.map(|(name, _)| changed(arguments, name, None));
    let flattened = flattened.map(|(name, _)| changed(arguments, name, Some(json!("seven"))));
    without.chain(flattened).chain([changed(arguments, "unheard_of", Some(json!(1)))]).collect()
}

fn changed(arguments: &Value, name: &str, value: Option<Value>) -> Value {
    let mut members = arguments.as_object().cloned().unwrap_or_default();
    match value {
        Some(value) => members.insert(name.to_owned(), value),
        None => members.shift_remove(name),
    };
    members.into()
}
