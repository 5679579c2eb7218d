//! One server, whichever client's words it is declared in. A setting is either taken, or named as left out.

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::file::is_empty;

#[derive(Default)]
pub struct Server {
    pub command: Vec<String>,
    pub folder: Option<String>,
    /// Whether the image has its program, whatever the host has of that name.
    pub is_installed: bool,
    pub environment: IndexMap<String, String>,
    pub url: Option<String>,
    pub headers: IndexMap<String, String>,
    /// The only tools that the client offers.
    pub included: Option<Vec<String>>,
    /// Tools that the client hides, where it does not list the others.
    pub excluded: Vec<String>,
    pub is_off: bool,
    /// The names of the settings that a suite has no place for.
    pub left_out: Vec<String>,
}

/// What has not been taken yet.
struct Settings(Map<String, Value>);

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// One word can stand for a list.
fn words(value: &Value) -> Option<Vec<String>> {
    value.as_array().map_or_else(|| Some(vec![value.as_str()?.to_owned()]), |list| list.iter().map(text).collect())
}

fn texts_by_name(value: &Value) -> Option<IndexMap<String, String>> {
    let set = value.as_object()?.iter().filter(|(_, value)| !value.is_null());
    set.map(|(name, value)| Some((name.clone(), text(value)?))).collect()
}

/// Stands for a value that the client takes from its own environment.
fn from_variable(name: &str) -> String {
    format!("${{{name}}}")
}

impl Settings {
    /// The first of `keys` that `read` understands.
    fn take<T>(&mut self, keys: &[&str], read: impl Fn(&Value) -> Option<T>) -> Option<T> {
        keys.iter().find_map(|key| {
            let taken = read(self.0.get(*key)?)?;
            self.0.shift_remove(*key);
            Some(taken)
        })
    }
}

impl Server {
    pub fn read(declared: Value) -> Self {
        let mut settings = Settings(if let Value::Object(settings) = declared { settings } else { Map::new() });
        let mut server = Self { url: settings.take(&["httpUrl", "url", "serverUrl"], text), ..Self::default() };
        if server.url.is_some() {
            server.read_headers(&mut settings);
        } else {
            server.read_program(&mut settings);
        }
        server.read_filter(&mut settings);
        server.is_off = (settings.take(&["disabled"], Value::as_bool) == Some(true))
            | (settings.take(&["enabled"], Value::as_bool) == Some(false));
        // Whether there is a URL says as much.
        let is_implied = |kind: &str| ["stdio", "local", "http", "streamable-http", "remote"].contains(&kind);
        settings.take(&["type", "transport"], |kind| is_implied(kind.as_str()?).then_some(()));
        server.left_out = settings.0.into_iter().filter(|(_, value)| !is_empty(value)).map(|(key, _)| key).collect();
        server
    }

    fn read_program(&mut self, settings: &mut Settings) {
        let Some(command) = settings.take(&["command"], words) else { return };
        self.command = [command, settings.take(&["args"], words).unwrap_or_default()].concat();
        self.folder = settings.take(&["cwd"], text);
        self.environment = settings.take(&["env", "environment"], texts_by_name).unwrap_or_default();
        for name in settings.take(&["env_vars"], words).unwrap_or_default() {
            self.environment.entry(name.clone()).or_insert_with(|| from_variable(&name));
        }
    }

    fn read_headers(&mut self, settings: &mut Settings) {
        self.headers = settings.take(&["headers", "http_headers"], texts_by_name).unwrap_or_default();
        for (header, variable) in settings.take(&["env_http_headers"], texts_by_name).unwrap_or_default() {
            self.headers.insert(header, from_variable(&variable));
        }
        if let Some(variable) = settings.take(&["bearer_token_env_var"], text) {
            self.headers.insert("Authorization".to_owned(), format!("Bearer {}", from_variable(&variable)));
        }
    }

    fn read_filter(&mut self, settings: &mut Settings) {
        // Hermes has its filter one level down.
        for (key, value) in settings.take(&["tools"], |tools| tools.as_object().cloned()).unwrap_or_default() {
            settings.0.insert(format!("tools.{key}"), value);
        }
        let included = settings.take(&["tools.include", "tools", "enabled_tools", "includeTools"], words);
        self.included = included.filter(|names| names != &["*"]);
        self.excluded = settings.take(&["disabled_tools", "excludeTools", "disabledTools"], words).unwrap_or_default();
        match &mut self.included {
            // Hermes's `exclude` counts only where there is no `include`. The other clients apply both.
            None => self.excluded.extend(settings.take(&["tools.exclude"], words).unwrap_or_default()),
            Some(included) => {
                let excluded = std::mem::take(&mut self.excluded);
                included.retain(|name| !excluded.contains(name));
            }
        }
    }
}
