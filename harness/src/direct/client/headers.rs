//! The headers in which stateless HTTP repeats parts of a request, for whatever routes it.

use anyhow::{Context, Result, ensure};
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::protocol::mcp::REVISION_KEY;

const MARK: &str = "x-mcp-header";

/// An argument that also goes in a header.
pub struct Mirrored<'a> {
    path: Vec<&'a str>,
    header: HeaderName,
}

pub fn of_message(message: &Value) -> Result<HeaderMap> {
    let (params, mut headers) = (&message["params"], HeaderMap::new());
    if params["_meta"].get(REVISION_KEY).is_some() {
        for (name, value) in [
            ("mcp-method", &message["method"]),
            ("mcp-name", params.get("name").or(params.get("uri")).unwrap_or(&params["taskId"])),
        ] {
            if let Some(value) = value.as_str() {
                headers.insert(name, encode(value)?);
            }
        }
    }
    Ok(headers)
}

pub fn of_arguments(schema: &Value, arguments: &Value) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for Mirrored { path, header } in mirrored(schema)? {
        let text = match path.iter().fold(arguments, |value, key| &value[key]) {
            Value::String(text) => text.clone(),
            plain @ (Value::Bool(_) | Value::Number(_)) => plain.to_string(),
            _ => continue,
        };
        headers.insert(header, encode(&text)?);
    }
    Ok(headers)
}

/// The marked arguments, or the rule that a mark breaks.
pub fn mirrored(schema: &Value) -> Result<Vec<Mirrored<'_>>> {
    let mut found = Vec::new();
    collect(schema, &[], &mut found)?;
    Ok(found)
}

fn collect<'a>(schema: &'a Value, path: &[&'a str], found: &mut Vec<Mirrored<'a>>) -> Result<()> {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let path = [path, &[name]].concat();
        if let Some(mark) = property.get(MARK) {
            let header = mark.as_str().filter(|mark| !mark.is_empty());
            let header = header.and_then(|header| format!("mcp-param-{header}").parse::<HeaderName>().ok());
            let header = header.with_context(|| format!("the {MARK} of `{name}` is no header's name"))?;
            ensure!(found.iter().all(|other| other.header != header), "two arguments have the {MARK} {mark}");
            ensure!(
                matches!(property["type"].as_str(), Some("string" | "integer" | "boolean")),
                "`{name}` has an {MARK}, and is no string, integer or boolean"
            );
            found.push(Mirrored { path: path.clone(), header });
        }
        collect(property, &path, found)?;
    }
    Ok(())
}

fn encode(text: &str) -> Result<HeaderValue> {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.trim() == text;
    let looks_encoded = text.starts_with("=?base64?") && text.ends_with("?=");
    Ok(match is_plain && !looks_encoded {
        true => text.parse()?,
        false => format!("=?base64?{}?=", BASE64_STANDARD.encode(text)).parse()?,
    })
}
