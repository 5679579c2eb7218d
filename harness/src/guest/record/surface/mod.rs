//! Remembers what the model has been told, in a form that is the same in every run.

mod normalise;

use std::collections::{HashMap, HashSet};
use std::sync::{LazyLock, Mutex};

use serde_json::Value;

use super::secrets::Secrets;
use crate::contract::{SurfaceDigest, SurfaceKey, SurfaceKind};
use crate::guest::lock;
use crate::plumbing::digest;
use normalise::normalise;

/// Lists in a schema whose order means nothing, and which often come from a set.
const UNORDERED: [&str; 2] = ["required", "enum"];
/// Agents tell the model which kernel they run on.
static KERNEL: LazyLock<String> =
    LazyLock::new(|| nix::sys::utsname::uname().expect("uname cannot fail").release().to_string_lossy().into_owned());

#[derive(Default)]
pub struct SurfaceLog(Mutex<HashMap<SurfaceKey, History>>);

#[derive(Default)]
struct History {
    /// The digest of each form that the item has had.
    forms: HashSet<String>,
    /// Of all of those forms, in order.
    sha256: String,
}

impl SurfaceLog {
    /// Calls `record` for each new form of an item. The digest of its last form covers them all.
    pub fn add(
        &self,
        mut key: SurfaceKey,
        mut content: Value,
        secrets: &Secrets,
        record: impl FnOnce(SurfaceDigest, Value),
    ) {
        if key.kind == SurfaceKind::Resource {
            key.name = key.name.map(|name| steady(&name, secrets));
        }
        make_steady(&mut content, secrets);
        let form = digest::of_json(content.clone());
        let mut log = lock(&self.0);
        let history = log.entry(key.clone()).or_default();
        if history.forms.insert(form.clone()) {
            let is_first = history.forms.len() == 1;
            history.sha256 = if is_first { form } else { digest::of_bytes(format!("{}{form}", history.sha256)) };
            record(SurfaceDigest { key, sha256: history.sha256.clone() }, content);
        }
    }
}

fn make_steady(value: &mut Value, secrets: &Secrets) {
    match value {
        Value::String(text) => *text = steady(text, secrets),
        Value::Array(items) => items.iter_mut().for_each(|item| make_steady(item, secrets)),
        Value::Object(fields) => {
            for (name, field) in fields {
                make_steady(field, secrets);
                if let Some(items) = field.as_array_mut().filter(|_| UNORDERED.contains(&name.as_str())) {
                    items.sort_by_cached_key(Value::to_string);
                }
            }
        }
        _ => {}
    }
}

/// The same in every run, on any machine.
fn steady(text: &str, secrets: &Secrets) -> String {
    normalise(&secrets.mask(text).replace(KERNEL.as_str(), "[kernel]"))
}
