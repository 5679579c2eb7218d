//! Values that a suite spells in more than one way.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::ExpectedExit;

const MAX_SPAN: Duration = Duration::from_secs(3650 * 24 * 3600);

/// Makes a type that is read from text and written as text.
macro_rules! textual {
    ($name:ident, $schema:tt) => {
        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

/// A length of time: `120`, `120s`, `2m`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Span(pub Duration);

textual!(Span, { "description": "Seconds, or a number with a unit: 500ms, 90s, 2m, 1h", "type": ["string", "number"] });

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let with_unit = if text.parse::<f64>().is_ok() { format!("{text}s") } else { text.to_owned() };
        let days_as_hours = jiff::SpanRelativeTo::days_are_24_hours();
        let duration = with_unit.parse::<jiff::Span>().and_then(|span| span.to_duration(days_as_hours));
        match duration.ok().and_then(|signed| Duration::try_from(signed).ok()) {
            Some(duration) if duration > MAX_SPAN => Err(format!("`{text}` is over the limit of ten years")),
            Some(duration) if !duration.is_zero() => Ok(Self(duration)),
            _ => Err(format!("`{text}` is not a length of time above zero, such as 120, 120s or 2m")),
        }
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        format!("{}ms", span.0.as_millis().max(1))
    }
}

/// How many times a call is made.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Repeat(pub Option<u64>);

textual!(Repeat, { "anyOf": [{ "type": "integer", "minimum": 1 }, { "const": "forever" }] });

impl Default for Repeat {
    fn default() -> Self {
        Self(Some(1))
    }
}

impl FromStr for Repeat {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(times @ 1..) => Ok(Self(Some(times))),
            _ if text == "forever" => Ok(Self(None)),
            _ => Err(format!("`repeat` is a number from 1, or `forever`, not `{text}`")),
        }
    }
}

impl From<Repeat> for String {
    fn from(repeat: Repeat) -> Self {
        repeat.0.map_or("forever".into(), |times| times.to_string())
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Exit(pub ExpectedExit);

textual!(Exit, { "anyOf": [{ "type": "integer", "minimum": 0, "maximum": 255 }, { "enum": ["nonzero", "any"] }] });

impl FromStr for Exit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (text, text.parse()) {
            ("nonzero", _) => Ok(Self(ExpectedExit::Nonzero)),
            ("any", _) => Ok(Self(ExpectedExit::Any)),
            (_, Ok(code)) => Ok(Self(ExpectedExit::Code(code))),
            _ => Err(format!("`exit` is a number up to 255, `nonzero` or `any`, not `{text}`")),
        }
    }
}

impl From<Exit> for String {
    fn from(exit: Exit) -> Self {
        match exit.0 {
            ExpectedExit::Code(code) => code.to_string(),
            ExpectedExit::Nonzero => "nonzero".into(),
            ExpectedExit::Any => "any".into(),
        }
    }
}

/// A program and its arguments. No shell is involved.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CommandLine(pub Vec<String>);

/// Environment variables. `null` removes one.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct EnvChanges(pub BTreeMap<String, Option<String>>);

/// Any JSON object.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct FreeForm(pub serde_json::Map<String, serde_json::Value>);
