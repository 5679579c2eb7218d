//! Values that a suite spells as a number or a word.

use std::str::FromStr;

use serde::Deserialize;

use crate::contract::{ExpectedExit, Rounds, textual};

/// How many times a call is made.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Repeat(pub Rounds);

textual!(Repeat, { "anyOf": [
    { "type": "integer", "minimum": 1 },
    { "const": "forever", "description": "The model goes on without end, and the step holds only if the agent stops by itself." },
] });

impl Default for Repeat {
    fn default() -> Self {
        Self(Rounds::ONCE)
    }
}

impl FromStr for Repeat {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(times @ 1..) => Ok(Self(Rounds::Times(times))),
            _ if text == "forever" => Ok(Self(Rounds::Forever)),
            _ => Err(format!("`repeat` is a number from 1, or `forever`, not `{text}`")),
        }
    }
}

/// What a server's answer must be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum ExpectedError {
    #[default]
    None,
    Some,
    Code(i64),
    /// A success will do too.
    Any,
}

textual!(ExpectedError, { "anyOf": [
    { "type": "boolean" },
    { "type": "integer" },
    { "const": "any", "description": "Any answer will do, with or without an error. A crash or a hang still fails." },
] });

impl FromStr for ExpectedError {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (&*text.to_lowercase(), text.parse()) {
            ("false", _) => Ok(Self::None),
            ("true", _) => Ok(Self::Some),
            ("any", _) => Ok(Self::Any),
            (_, Ok(code)) => Ok(Self::Code(code)),
            _ => Err(format!("`error` is true, false, `any` or a JSON-RPC code such as -32602, not `{text}`")),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Exit(pub ExpectedExit);

textual!(Exit, { "anyOf": [
    { "type": "integer", "minimum": 0, "maximum": 255 },
    { "const": "nonzero", "description": "The agent exits with any status but 0. A crash does not count." },
    { "const": "any", "description": "The agent may end in any way, even by a signal." },
] });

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
