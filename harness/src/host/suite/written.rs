//! A suite's keys as they are written, for a command that makes suites of its own from them.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::layers::Layers;
use super::node::{Kind, Node};
use super::source::{Mistake, Source};
use super::{copies, yaml};

/// With what the suite extends and the files that it copies, but without its profile. Also gives its folder.
pub fn of_suite(name: &str) -> Result<(Value, PathBuf), Mistake> {
    let mut layers = Layers::default();
    let own = layers.open(name, Path::new(""))?;
    let folder = Path::new(".").join(own.at.source.path.with_file_name(""));
    let mut root = layers.extend(own, 0)?;
    copies::inline(&mut root)?;
    Ok((as_texts(&root), folder))
}

pub fn of_text(text: String) -> Result<Value, Mistake> {
    Ok(as_texts(&yaml::parse(Source { name: String::new(), path: PathBuf::new(), text })?))
}

/// Every scalar stays a text, so that `0.20` does not become `0.2`.
fn as_texts(node: &Node) -> Value {
    match &node.kind {
        Kind::Blank | Kind::Null => Value::Null,
        Kind::Scalar { text, .. } => text.as_str().into(),
        Kind::List(items) => items.iter().map(as_texts).collect(),
        Kind::Map(entries) => entries.iter().map(|entry| (entry.key.clone(), as_texts(&entry.value))).collect(),
    }
}
