//! The Docker client's own settings.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn folder() -> PathBuf {
    variable("DOCKER_CONFIG").map_or_else(|| std::env::home_dir().unwrap_or_default().join(".docker"), PathBuf::from)
}

/// `config.json`. The client too goes on without one that it cannot read.
pub fn read() -> Value {
    read_json(&folder().join("config.json")).unwrap_or_default()
}

pub fn read_json(path: &Path) -> Result<Value> {
    Ok(serde_json::from_slice(&std::fs::read(path)?)?)
}
