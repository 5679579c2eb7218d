//! What `proof vet` adds to an exploration: what each tool declares, and what it was seen to use.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct VettedServer {
    /// Its name in the suite, which is also its mode in `coverage`.
    pub name: String,
    /// The package that was installed and its version, or else what the server calls itself.
    pub package: String,
    pub tools: Vec<VettedTool>,
    /// The hosts that it tried while nothing was asked of it.
    pub unasked_hosts: BTreeSet<String>,
    /// What is unsure or minor, each with the tools that it is true of.
    pub notes: BTreeMap<String, BTreeSet<String>>,
}

/// What was used is from the plain calls, and the ten seconds after each.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct VettedTool {
    pub name: String,
    /// Its annotations in words, such as `read-only`.
    pub declares: Vec<String>,
    /// False if no call got past its validation, so that nothing is known of what it does.
    pub is_tried: bool,
    pub hosts: BTreeSet<String>,
    pub keys: BTreeSet<String>,
    /// Those that it made, changed or deleted.
    pub files: BTreeSet<String>,
    pub programs: BTreeSet<String>,
}
