//! Plain values that mean the same in a suite and in a plan.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($schema)
            }
        }
    };
}
pub(crate) use textual;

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

/// A program and its arguments. No shell is involved.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CommandLine(pub Vec<String>);

/// Environment variables. `null` removes one.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct EnvChanges(pub BTreeMap<String, Option<String>>);

/// Any JSON object.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct FreeForm(pub serde_json::Map<String, serde_json::Value>);

/// JSONPath expressions, by the name that later templates use.
pub type Captures = BTreeMap<String, String>;
