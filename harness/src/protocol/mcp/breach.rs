//! A rule that a server has broken, and the checks of an object's members that most rules are made of.

use serde_json::Value;

pub struct Breach {
    /// Otherwise some clients put up with it.
    pub is_fatal: bool,
    /// Ends a sentence that begins with the server. It holds no content.
    pub problem: String,
    pub detail: String,
}

impl Breach {
    pub fn fatal(problem: impl Into<String>, detail: impl ToString) -> Self {
        Self { is_fatal: true, problem: problem.into(), detail: detail.to_string() }
    }

    pub fn tolerated(problem: impl Into<String>, detail: impl ToString) -> Self {
        Self { is_fatal: false, ..Self::fatal(problem, detail) }
    }
}

/// The first that is fatal, or else the first.
pub fn worst(breaches: impl IntoIterator<Item = Breach>) -> Option<Breach> {
    breaches.into_iter().min_by_key(|breach| !breach.is_fatal)
}

#[derive(Clone, Copy)]
pub enum JsonType {
    Text,
    Boolean,
    List,
    Object,
}

impl JsonType {
    fn fits(self, value: &Value) -> bool {
        match self {
            Self::Text => value.is_string(),
            Self::Boolean => value.is_boolean(),
            Self::List => value.is_array(),
            Self::Object => value.is_object(),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Text => "string",
            Self::Boolean => "boolean",
            Self::List => "array",
            Self::Object => "object",
        }
    }
}

/// Holds members that may be left out to their types. `deed` is such as "listed a tool".
pub fn of_optional_members(holder: &Value, members: &[(&str, JsonType)], deed: &str) -> Option<Breach> {
    worst(members.iter().filter_map(|(key, wanted)| {
        let value = holder.get(key).filter(|value| !wanted.fits(value))?;
        // Python's client takes null for a member that is left out, and makes a boolean of what spells one.
        let is_tolerated = value.is_null() || matches!(wanted, JsonType::Boolean) && as_lax_boolean(value).is_some();
        let found = if value.is_null() { "null".to_owned() } else { format!("no {}", wanted.name()) };
        Some(Breach { is_fatal: !is_tolerated, ..Breach::fatal(format!("{deed} whose `{key}` is {found}"), holder) })
    }))
}

/// A boolean, or what Python's client takes for one.
pub fn as_lax_boolean(value: &Value) -> Option<bool> {
    let word = match value {
        Value::Bool(plain) => return Some(*plain),
        Value::String(word) => word.to_ascii_lowercase(),
        Value::Number(number) => number.as_f64()?.to_string(),
        _ => return None,
    };
    match word.as_str() {
        "true" | "t" | "yes" | "y" | "on" | "1" => Some(true),
        "false" | "f" | "no" | "n" | "off" | "0" => Some(false),
        _ => None,
    }
}
