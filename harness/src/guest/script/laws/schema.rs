//! The law `schema`: an offered tool tells the model all that its server does.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Broken, excerpt};
use crate::contract::Violation;
use crate::guest::script::words::Words;
use crate::protocol::mcp::ListedTool;
use crate::protocol::model::{Tool, ToolKind, schema};

/// Some APIs take no longer description, so an agent may cut one there.
const KEPT_DESCRIPTION_BYTES: usize = 1000;

/// What a schema says, wherever it keeps it. An agent may inline or reshape it.
#[derive(Default)]
struct Said<'a> {
    /// Each with its description.
    properties: Vec<(&'a str, &'a str)>,
    /// The texts that the definitions allow.
    defined_choices: Vec<&'a str>,
    dangling: Vec<&'a str>,
    followed: BTreeSet<&'a str>,
}

impl<'a> Said<'a> {
    fn of(root: &'a Value) -> Self {
        let mut said = Self::default();
        said.add(root, root, false);
        said
    }

    /// A definition counts only if something refers to it.
    fn add(&mut self, root: &'a Value, schema: &'a Value, is_defined: bool) {
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            self.properties.push((name, property["description"].as_str().unwrap_or_default()));
            self.add(root, property, is_defined);
        }
        let choices = schema["enum"].as_array().into_iter().flatten().filter(|_| is_defined);
        self.defined_choices.extend(choices.filter_map(Value::as_str));
        for inner in
            ["items", "prefixItems", "anyOf", "oneOf", "allOf"].iter().filter_map(|keyword| schema.get(keyword))
        {
            let all = inner.as_array().map_or(std::slice::from_ref(inner), Vec::as_slice);
            all.iter().for_each(|inner| self.add(root, inner, is_defined));
        }
        if let Some(reference) = schema["$ref"].as_str().filter(|to| to.starts_with('#') && self.followed.insert(to)) {
            match schema::resolve(root, reference) {
                Some(defined) => self.add(root, defined, true),
                None => self.dangling.push(reference),
            }
        }
    }
}

pub fn losses(listed: &ListedTool, offered: &Tool) -> Vec<Broken> {
    if offered.kind != ToolKind::Function {
        return Vec::new();
    }
    let (wanted, given) = (Said::of(&listed.schema), Said::of(&offered.schema));
    let all_text = Words::of_unescaped(&format!("{} {}", offered.description, offered.schema));
    let is_missing = |text: &str| {
        let kept = match text.len() > KEPT_DESCRIPTION_BYTES {
            true => text[..text.floor_char_boundary(KEPT_DESCRIPTION_BYTES / 2)]
                .rsplit_once(' ')
                .map_or("", |(start, _)| start),
            false => text,
        };
        !all_text.holds(&Words::of_unescaped(kept))
    };
    let lacks = |name: &str| given.properties.iter().all(|(own, _)| *own != name);
    let dangling = given.dangling.iter().find(|reference| !wanted.dangling.contains(reference));
    let definition = dangling.or(wanted.defined_choices.iter().find(|choice| is_missing(choice)));
    let property = wanted.properties.iter().map(|(name, _)| name).find(|name| dangling.is_none() && lacks(name));
    let of_property = wanted.properties.iter().find(|(name, description)| !lacks(name) && is_missing(description));
    let lost = [
        (Violation::DescriptionLost, Some(listed.description.as_str()).filter(|description| is_missing(description))),
        (Violation::DefinitionLost, definition.copied()),
        (Violation::PropertyLost, property.copied()),
        (Violation::PropertyDescriptionLost, of_property.map(|(_, description)| *description)),
    ];
    let detail =
        |what: &str| format!("{} lacks {}, and has the schema {}", offered.name, excerpt(what), offered.schema);
    lost.into_iter().filter_map(|(how, what)| Some((how, detail(what?)))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::protocol::mcp::listed_tool;

    #[test]
    fn a_schema_may_be_reshaped_but_not_thinned() {
        let place = json!({ "type": "string", "enum": ["cellar"] });
        let title = json!({ "type": "string", "description": "What it is called." });
        let by_reference = json!({ "title": title, "place": { "anyOf": [{ "$ref": "#/$defs/Place" }] } });
        let unused = json!({ "properties": { "unused": {} } });
        let schema = json!({ "properties": by_reference, "$defs": { "Place": place, "Unused": unused } });
        let listed = listed_tool(&json!({ "name": "find", "description": "Finds food.", "inputSchema": schema }));
        for (description, schema, wanted) in [
            ("[pantry] Finds food.", schema.clone(), vec![]),
            ("Finds food.", json!({ "properties": { "title": title, "place": place } }), vec![]),
            ("", schema, vec![Violation::DescriptionLost]),
            ("Finds food.", json!({ "properties": by_reference }), vec![Violation::DefinitionLost]),
            ("Finds food.", json!({ "properties": { "title": title, "place": {} } }), vec![Violation::DefinitionLost]),
            ("Finds food.", json!({ "title": "a", "properties": { "place": place } }), vec![Violation::PropertyLost]),
            (
                "Finds food.",
                json!({ "properties": { "title": {}, "place": place } }),
                vec![Violation::PropertyDescriptionLost],
            ),
        ] {
            let offered = Tool { description: description.to_owned(), schema, ..Tool::default() };
            let found: Vec<Violation> = losses(&listed, &offered).into_iter().map(|(how, _)| how).collect();
            assert_eq!(found, wanted, "{}", offered.schema);
        }
    }
}
