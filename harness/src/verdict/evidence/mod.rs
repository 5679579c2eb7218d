//! Writing and reading a folder of evidence.

pub mod bundle;
pub mod manifest;
pub mod signature;
pub mod statement;
pub mod writer;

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

/// A value as the bundle stores it.
pub fn to_json(value: &impl serde::Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec_pretty(value).expect("evidence types have only text keys");
    bytes.push(b'\n');
    bytes
}
