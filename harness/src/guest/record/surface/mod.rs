//! Records what the model is told: a digest for the evidence, and the content for a snapshot.

mod normalise;

use std::collections::{HashMap, HashSet};
use std::sync::{LazyLock, Mutex};

use serde_json::Value;

use super::recorder::Recorder;
use crate::contract::{EventKind, Frame, SurfaceDigest, SurfaceKey, SurfaceKind};
use crate::guest::lock;
use crate::plumbing::digest;
use normalise::normalise;

/// Lists in a schema whose order means nothing, and which often come from a set.
const UNORDERED: [&str; 2] = ["required", "enum"];
/// Agents tell the model which kernel they run on.
static KERNEL: LazyLock<String> =
    LazyLock::new(|| nix::sys::utsname::uname().expect("uname cannot fail").release().to_string_lossy().into_owned());

/// The recorder's memory of the surface.
#[derive(Default)]
pub struct SurfaceLog(Mutex<HashMap<SurfaceKey, History>>);

#[derive(Default)]
struct History {
    /// The digest of each form that the item has had.
    forms: HashSet<String>,
    /// Of all of those forms, in order.
    sha256: String,
}

impl Recorder {
    /// An item that changes during the scenario is recorded in each of its forms. Its last digest covers them all.
    pub fn surface(&self, mut key: SurfaceKey, mut content: Value) {
        if key.kind == SurfaceKind::Resource {
            key.name = key.name.map(|name| self.steady(&name));
        }
        self.make_steady(&mut content);
        let form = digest::of_json(content.clone());
        let mut log = lock(&self.surface_log.0);
        let history = log.entry(key.clone()).or_default();
        if history.forms.insert(form.clone()) {
            let is_first = history.forms.len() == 1;
            history.sha256 = if is_first { form } else { digest::of_bytes(format!("{}{form}", history.sha256)) };
            self.event(EventKind::Surface(SurfaceDigest { key: key.clone(), sha256: history.sha256.clone() }));
            self.frame(&Frame::Surface { key, content });
        }
    }

    fn make_steady(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.steady(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.make_steady(item)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    self.make_steady(field);
                    if let Some(items) = field.as_array_mut().filter(|_| UNORDERED.contains(&name.as_str())) {
                        items.sort_by_cached_key(Value::to_string);
                    }
                }
            }
            _ => {}
        }
    }

    /// The same in every run, on any machine.
    fn steady(&self, text: &str) -> String {
        normalise(&self.secrets.mask(text).replace(KERNEL.as_str(), "[kernel]"))
    }
}
