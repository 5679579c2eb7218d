//! The named ways in which a real provider is rougher than the plainest one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ModelQuirk {
    Fragments,
    Interleaved,
    Crlf,
    EmptyArguments,
}
