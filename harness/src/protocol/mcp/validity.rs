//! Whether a value meets every keyword of a JSON Schema. As in MCP, the default draft is 2020-12.

use boon::{Compiler, Draft, SchemaIndex, Schemas, SchemeUrlLoader};
use serde_json::Value;

const LOCATION: &str = "https://schema.invalid/";

pub struct Validator {
    schemas: Schemas,
    root: SchemaIndex,
}

impl Validator {
    /// Nothing for a schema that is not valid itself, refers to another document, or has OpenAPI's `nullable`.
    pub fn new(schema: &Value) -> Option<Self> {
        if schema.to_string().contains(r#""nullable":true"#) {
            return None;
        }
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        compiler.set_default_draft(Draft::V2020_12);
        // The usual loader would read a `file:` reference.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        compiler.add_resource(LOCATION, without_formats(schema)).ok()?;
        let root = compiler.compile(LOCATION, &mut schemas).ok()?;
        Some(Self { schemas, root })
    }

    /// Says where the value does not fit, and how.
    pub fn misfit(&self, value: &Value) -> Option<String> {
        let mut error = &self.schemas.validate(value, self.root).err()?;
        while let Some(cause) = error.causes.first() {
            error = cause;
        }
        Some(format!("${}: {}", error.instance_location, error.kind))
    }
}

/// Drafts and clients differ on whether a `format` binds.
fn without_formats(schema: &Value) -> Value {
    match schema {
        Value::Object(members) => {
            let kept = members
                .iter()
                .filter(|(key, value)| *key != "format" || !value.is_string() || !members.contains_key("type"));
            kept.map(|(key, value)| (key.clone(), without_formats(value))).collect()
        }
        Value::Array(items) => items.iter().map(without_formats).collect(),
        other => other.clone(),
    }
}
