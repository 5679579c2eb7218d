//! What a request has that the one before it in its conversation did not.

use std::collections::HashSet;

use crate::protocol::model::{Message, Request, Role, Tool};
use crate::verdict::report::counted;

/// Each change as a label and a text.
pub fn between(before: &Request, now: &Request) -> Vec<(String, String)> {
    let mut changes = Vec::new();
    let mut add = |label: &str, text: String| changes.push((label.to_owned(), text));
    let names = |of: &Request, fits: &dyn Fn(&Tool) -> bool| {
        of.tools.iter().filter(|tool| fits(tool)).map(Tool::full_name).collect::<Vec<_>>().join(", ")
    };
    let has_name = |request: &Request, tool: &Tool| request.tools.iter().any(|own| own.full_name() == tool.full_name());
    for (label, names) in [
        ("+ tools", names(now, &|tool| !has_name(before, tool))),
        ("- tools", names(before, &|tool| !has_name(now, tool))),
        ("~ tools", names(now, &|tool| has_name(before, tool) && !before.tools.contains(tool))),
    ] {
        if !names.is_empty() {
            add(label, names);
        }
    }
    if demands(now) != demands(before) {
        add("~ answer", demands(now));
    }
    let (old_system, new_system) = (system(before), system(now));
    if old_system.is_empty() && !new_system.is_empty() {
        add("+ system", new_system.join("\n"));
    } else {
        for (label, own, other) in [("- system", &old_system, &new_system), ("+ system", &new_system, &old_system)] {
            let other: HashSet<_> = other.iter().collect();
            let lines: Vec<&str> = own.iter().filter(|line| !other.contains(line)).copied().collect();
            if !lines.is_empty() {
                add(label, lines.join("\n"));
            }
        }
    }
    let (old, new) = (dialogue(before), dialogue(now));
    let shared = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    // The server has the earlier messages of a request that goes on from a stored answer.
    let shared = if now.previous_answer.is_some() { 0 } else { shared };
    if shared < old.len() && now.previous_answer.is_none() {
        add("- history", format!("the last {} of the request before", counted(old.len() - shared, "message")));
    }
    for Message { role, text, arguments, attachments, .. } in &new[shared..] {
        let attached = if attachments.is_empty() {
            String::new()
        } else {
            format!("[{}]", counted(attachments.len(), "attachment"))
        };
        let parts = [text, arguments, &attached].into_iter().filter(|part| !part.is_empty());
        add(&format!("+ {role:?}").to_lowercase(), parts.map(|part| part.trim()).collect::<Vec<_>>().join(" "));
    }
    changes
}

fn system(request: &Request) -> Vec<&str> {
    let messages = request.messages.iter().filter(|message| message.role == Role::System);
    messages.flat_map(|message| message.text.lines()).filter(|line| !line.trim().is_empty()).collect()
}

fn dialogue(request: &Request) -> Vec<&Message> {
    request.messages.iter().filter(|message| message.role != Role::System).collect()
}

fn demands(request: &Request) -> String {
    match (&request.choice.callable, request.choice.must_call, &request.wanted_json) {
        (Some(names), true, _) => format!("must call {}", names.join(" or ")),
        (None, true, _) => "must be a call".to_owned(),
        (_, false, Some(schema)) => format!("must be JSON that fits {schema}"),
        (Some(names), false, None) if names.is_empty() => "must be a text".to_owned(),
        (_, false, None) => "may be a text or a call".to_owned(),
    }
}
