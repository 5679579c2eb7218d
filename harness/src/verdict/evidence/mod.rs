//! Writing and reading a folder of evidence.

pub mod bundle;
pub mod manifest;
pub mod scenario_writer;
pub mod signature;
pub mod statement;
pub mod writer;

use std::path::{Path, PathBuf};

pub const RESULT_FILE: &str = "result.json";
pub const MANIFEST_FILE: &str = "manifest.json";
pub const SIGNATURE_FILE: &str = "manifest.json.sig";
pub const STATEMENT_FILE: &str = "statement.json";
pub const COMPARISON_FILE: &str = "comparison.json";
pub const PYTHON_FILE: &str = "python-dependencies.txt";
pub const SCENARIOS_FOLDER: &str = "scenarios";
pub const EVENTS_FILE: &str = "events.jsonl";
pub const PACKETS_FILE: &str = "packets.pcap";

/// What a reader accepts, and so what a writer may write: in a JSON file, in one event, and in any file.
const MAX_JSON_BYTES: u64 = 256 << 20;
const MAX_EVENT_BYTES: u64 = 16 << 20;
const MAX_FILE_BYTES: u64 = 2 << 30;

/// Whether a folder is one that proof wrote evidence to.
pub fn is_bundle(folder: &Path) -> bool {
    folder.join(RESULT_FILE).is_file()
        && (folder.join(SCENARIOS_FOLDER).is_dir() || folder.join(MANIFEST_FILE).is_file())
}

/// The folders in the folder of a matrix, by name. Nothing, if it is not one.
pub fn runs_in(folder: &Path) -> Option<Vec<PathBuf>> {
    let entries = folder.read_dir().ok().filter(|_| !folder.join(RESULT_FILE).exists())?.flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut runs: Vec<PathBuf> = visible.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    runs.sort();
    runs.iter().any(|run| is_bundle(run)).then_some(runs)
}

/// A value as the bundle stores it.
pub fn to_json(value: &impl serde::Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec_pretty(value).expect("evidence types have only text keys");
    bytes.push(b'\n');
    bytes
}
