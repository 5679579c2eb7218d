//! Lets `proof check` take a profile in place of a suite.

use std::path::Path;

use serde_json::json;

use super::builtin::{self, Shelf};
use super::profile::mode_names;
use super::yaml;
use crate::contract::DEFAULT_MODE;

/// A suite beside the profile that reads all of its keys. Nothing, if `name` is a suite or no file.
pub fn trial_suite(name: &str) -> Option<String> {
    let path = Path::new(name);
    let is_built_in =
        Shelf::Profiles.names().contains(&name) && !Shelf::Suites.names().contains(&name) && !path.exists();
    let file = if is_built_in { builtin::profile(name) } else { yaml::read(path, name.to_owned()).ok()? };
    let has = |keys: &[&str]| keys.iter().any(|key| file.entry(key).is_some());
    if has(&["scenarios", "extends"]) || !has(&["command", "serve", "probe", "modes"]) {
        return None;
    }
    let of_mode = |mode: String| (mode.clone(), json!({ "mode": mode }));
    let mut scenarios: serde_json::Map<_, _> =
        [DEFAULT_MODE.to_owned()].into_iter().chain(mode_names(&file)).map(of_mode).collect();
    scenarios.extend(has(&["interactive"]).then(|| ("default.interactive".to_owned(), json!({ "interactive": true }))));
    Some(json!({ "agent": { "use": path.file_name()?.to_str()? }, "scenarios": scenarios }).to_string())
}
