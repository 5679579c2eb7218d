//! The evidence format: its types, and writing and reading a bundle.

/// Gives plain enums the same spelling in messages as in JSON.
macro_rules! display_as_serialized {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, formatter)
            }
        }
    )*};
}

pub mod bundle;
mod code;
mod comparison;
mod event;
pub mod manifest;
mod outline;
mod result;
pub mod signature;
pub mod statement;
pub mod writer;

pub use code::Code;
pub use comparison::*;
pub use event::*;
pub use outline::*;
pub use result::*;

use std::path::Path;

pub const RESULT_FILE: &str = "result.json";
pub const MANIFEST_FILE: &str = "manifest.json";
pub const SIGNATURE_FILE: &str = "manifest.json.sig";
pub const STATEMENT_FILE: &str = "statement.json";
pub const COMPARISON_FILE: &str = "comparison.json";
pub const PYTHON_FILE: &str = "python-dependencies.txt";
pub const SCENARIOS_FOLDER: &str = "scenarios";
pub const EVENTS_FILE: &str = "events.jsonl";
pub const PACKETS_FILE: &str = "packets.pcap";

/// Whether a folder is one that proof wrote evidence to.
pub fn is_bundle(folder: &Path) -> bool {
    folder.join(RESULT_FILE).is_file()
        && (folder.join(SCENARIOS_FOLDER).is_dir() || folder.join(MANIFEST_FILE).is_file())
}

/// Scenario names become folder names, so nothing else is allowed in them.
pub fn is_scenario_name(name: &str) -> bool {
    let allowed = |character: char| character.is_alphanumeric() || "-_.".contains(character);
    name.len() <= 200 && name.chars().all(allowed) && !name.trim_matches('.').is_empty()
}

/// A value as the bundle stores it.
pub fn to_json(value: &impl serde::Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec_pretty(value).expect("evidence types have only text keys");
    bytes.push(b'\n');
    bytes
}
