//! What Gemini refuses.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::fields::{declarations, field};
use crate::protocol::model::breach::{Breach, Breaches};
use crate::protocol::model::issued::Issued;
use crate::protocol::model::json::{is_name, one_or_many, text};
use crate::protocol::model::schema;

const MAX_DECLARATIONS: usize = 512;
const NOT_IN_PARAMETERS: [&str; 5] = ["$schema", "additionalProperties", "const", "propertyNames", "exclusiveMinimum"];
const PART_DATA: [&str; 10] = [
    "text",
    "functionCall",
    "functionResponse",
    "inlineData",
    "fileData",
    "thoughtSignature",
    "executableCode",
    "codeExecutionResult",
    "toolCall",
    "toolResponse",
];
/// Google documents these for a call whose signature a client does not have.
const STAND_IN_SIGNATURES: [&str; 2] = ["skip_thought_signature_validator", "context_engineering_is_the_way_to_go"];

/// The model's contents that follow each other are one turn, as clients keep each event of a stream apart.
struct Turn<'a> {
    /// Of its first content.
    index: usize,
    is_from_model: bool,
    parts: Vec<&'a Value>,
}

impl Turn<'_> {
    fn count(&self, key: &str) -> usize {
        self.parts.iter().filter(|part| !field(part, key).is_null()).count()
    }
}

fn turns(body: &Value) -> Vec<Turn<'_>> {
    let mut turns: Vec<Turn> = Vec::new();
    for (index, content) in one_or_many(&body["contents"]).iter().enumerate() {
        let (is_from_model, parts) = (content["role"] == "model", one_or_many(&content["parts"]));
        match turns.last_mut() {
            Some(last) if last.is_from_model && is_from_model => last.parts.extend(parts),
            _ => turns.push(Turn { index, is_from_model, parts: parts.iter().collect() }),
        }
    }
    turns
}

pub fn breaches(body: &Value) -> Vec<Breach> {
    let (mut breaches, contents) = (Breaches::default(), one_or_many(&body["contents"]));
    check_declarations(body, &mut breaches);
    breaches.require(!contents.is_empty(), "there must be a turn", format_args!("contents"));
    contents.iter().enumerate().for_each(|(index, content)| check_content(content, index, &mut breaches));
    check_pairs(&turns(body), &mut breaches);
    breaches.0
}

/// In each answer since the user last spoke, the first call must come back with its signature.
pub fn check_signatures(body: &Value, issued: &Issued, breaches: &mut Breaches) {
    let turns = turns(body);
    let is_prompt = |turn: &Turn| !turn.is_from_model && turn.count("functionResponse") == 0;
    for turn in &turns[turns.iter().rposition(is_prompt).unwrap_or(0)..] {
        let Some(part) = turn.parts.iter().find(|part| field(part, "functionCall").is_object()) else { continue };
        let (call, signature) = (field(part, "functionCall"), field(part, "thoughtSignature"));
        let stands_in = |words: &&str| signature == words || *signature == BASE64_STANDARD.encode(words);
        let has_lost = issued.has_lost(
            text(&call["id"]),
            text(&call["name"]),
            || Some(call["args"].clone()),
            |signatures| signatures.values.contains(signature) || STAND_IN_SIGNATURES.iter().any(stands_in),
        );
        let path = format_args!("contents[{}]", turn.index);
        breaches.require(
            !has_lost,
            "a call that the model reasoned about must keep its `thoughtSignature` unchanged",
            path,
        );
        let rule = "from Gemini 3 on, a call must come back with its `thoughtSignature`";
        breaches.advise(has_lost || signature.is_string(), rule, path);
    }
}

fn check_declarations(body: &Value, breaches: &mut Breaches) {
    let mut names = HashSet::new();
    breaches.require(
        declarations(body).count() <= MAX_DECLARATIONS,
        "there may be at most 512 function declarations",
        format_args!("tools"),
    );
    for (index, declaration) in declarations(body).enumerate() {
        let name = text(&declaration["name"]);
        let path = format!("function_declarations[{index}] ({name})");
        let is_valid =
            is_name(name, ".:-", 128) && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
        let rule = "a function's name must start with a letter or `_`, and have only letters, digits, `_`, `.`, `:` and `-`, up to 128";
        breaches.require(is_valid, rule, format_args!("{path}"));
        breaches.advise_tool(declaration.get("inputSchema").is_none(), format_args!("{path}"));
        breaches.require(names.insert(name), "function names must be unique", format_args!("{path}"));
        schema::check_soundness(
            field(declaration, "parametersJsonSchema"),
            &format!("{path}: parametersJsonSchema"),
            breaches,
        );
        schema::walk(&declaration["parameters"], &format!("{path}: parameters"), &mut |schema, path| {
            let is = |kind: &str| text(&schema["type"]).eq_ignore_ascii_case(kind);
            let rule = "`parameters` takes no $schema, additionalProperties, const, propertyNames or exclusiveMinimum";
            breaches.advise(
                NOT_IN_PARAMETERS.iter().all(|key| schema.get(key).is_none()),
                rule,
                format_args!("{path}"),
            );
            breaches.advise(!schema["type"].is_array(), "in `parameters`, `type` is one name", format_args!("{path}"));
            breaches.advise(
                !is("array") || schema.get("items").is_some(),
                "an array schema must have `items`",
                format_args!("{path}"),
            );
            breaches.advise(
                is("string") || schema.get("enum").is_none(),
                "in `parameters`, only a string has `enum`",
                format_args!("{path}"),
            );
        });
    }
}

fn check_content(content: &Value, index: usize, breaches: &mut Breaches) {
    let parts = one_or_many(&content["parts"]);
    let has_data = |part: &Value| part.as_object().is_some_and(|fields| !fields.is_empty());
    let rule = "a turn must have parts, and each part data";
    breaches.require(!parts.is_empty() && parts.iter().all(has_data), rule, format_args!("contents[{index}]"));
    if !content["role"].is_null() {
        let roles = ["user", "model", "function", "tool"];
        breaches.advise_role(&content["role"], &roles, format_args!("contents[{index}].role"));
    }
    for (place, part) in parts.iter().enumerate().filter(|(_, part)| has_data(part)) {
        let (path, inline) = (format_args!("contents[{index}].parts[{place}]"), field(part, "inlineData"));
        breaches
            .advise_part(part.get("type").is_none() && PART_DATA.iter().any(|key| !field(part, key).is_null()), path);
        if text(field(inline, "mimeType")).starts_with("image/") {
            breaches.advise_image(text(&inline["data"]), path);
        }
    }
}

fn check_pairs(turns: &[Turn], breaches: &mut Breaches) {
    let count = |place: usize, key| turns.get(place).map_or(0, |turn| turn.count(key));
    for (place, turn) in turns.iter().enumerate() {
        let (calls, results) = (turn.count("functionCall"), turn.count("functionResponse"));
        let rules = [
            ("a function call turn must come after a user or a function response turn", calls == 0 || place > 0),
            (
                "the next turn must have one function response for each call",
                calls == 0 || calls == count(place + 1, "functionResponse"),
            ),
            (
                "a function response turn must come right after a function call turn",
                results == 0 || count(place.wrapping_sub(1), "functionCall") > 0,
            ),
        ];
        let path = format_args!("contents[{}]", turn.index);
        rules.into_iter().for_each(|(rule, holds)| breaches.require(holds, rule, path));
    }
}
