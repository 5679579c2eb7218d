//! `proof schema`.

use clap::{Args, ValueEnum};
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::{Exit, output};
use crate::contract::{Comparison, Event, RunResult};
use crate::host::suite::examples;
use crate::host::suite::file::SuiteFile;
use crate::host::suite::scenario::Scenario;
use crate::verdict::evidence::manifest::Manifest;

/// Print the JSON Schema of the suite file, or of a file in the evidence
#[derive(Args)]
#[command(after_help = "Example:\n  proof schema suite > proof.schema.json")]
pub struct Schema {
    #[arg(value_enum)]
    of: Document,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Document {
    Suite,
    Result,
    Event,
    Manifest,
    Comparison,
}

impl Schema {
    pub fn execute(self) -> Exit {
        output::print(&self.of.schema());
        Exit::Success
    }
}

impl Document {
    pub fn schema(self) -> String {
        // Editors' YAML support goes no further than this draft.
        let generator = SchemaSettings::draft07().into_generator();
        let schema = match self {
            Self::Suite => {
                let mut schema = generator.into_root_schema_for::<SuiteFile<Scenario>>().to_value();
                loosen(&mut schema);
                examples::add_to(&mut schema);
                schema
            }
            Self::Result => generator.into_root_schema_for::<RunResult>().to_value(),
            Self::Event => generator.into_root_schema_for::<Event>().to_value(),
            Self::Manifest => generator.into_root_schema_for::<Manifest>().to_value(),
            Self::Comparison => generator.into_root_schema_for::<Comparison>().to_value(),
        };
        format!("{schema:#}\n")
    }
}

/// Allows what the loader does and the types do not show: a number for a text, one item for a list, and null to delete.
fn loosen(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.shift_remove("default");
    if let Some(Value::Array(variants)) = keywords.get_mut("oneOf") {
        variants.iter_mut().for_each(describe_key_of_variant);
    }
    for (keyword, inner) in keywords.iter_mut() {
        match (keyword.as_str(), inner) {
            ("properties", Value::Object(members)) => members.values_mut().for_each(loosen_member),
            ("additionalProperties", member @ Value::Object(_)) => loosen_member(member),
            ("definitions", Value::Object(schemas)) => schemas.values_mut().for_each(loosen),
            ("anyOf" | "oneOf" | "allOf", Value::Array(schemas)) => schemas.iter_mut().for_each(loosen),
            ("items", item) => loosen(item),
            _ => {}
        }
    }
    let has_type = |name: &str| {
        schema["type"] == name || schema["type"].as_array().is_some_and(|types| types.contains(&name.into()))
    };
    if has_type("string") && schema.get("enum").or(schema.get("const")).is_none() {
        schema["type"] = json!(["string", "number", "boolean"]);
    } else if has_type("array") {
        *schema = json!({ "description": schema["description"].as_str().unwrap_or_default(), "anyOf": [schema, schema["items"]] });
    }
}

/// A variant such as the step `call` is written as a key, so that is where an editor looks for its description.
fn describe_key_of_variant(variant: &mut Value) {
    let Some(key) = variant["required"][0].as_str().map(str::to_owned) else { return };
    if let Some(description) = variant.as_object_mut().and_then(|keywords| keywords.shift_remove("description")) {
        variant["properties"][key]["description"] = description;
    }
}

fn loosen_member(member: &mut Value) {
    loosen(member);
    let description = member.as_object_mut().and_then(|keywords| keywords.shift_remove("description"));
    *member = json!({ "anyOf": [member, { "type": "null" }] });
    if let Some(description) = description.filter(|description| description != "") {
        member["description"] = description;
    }
}
