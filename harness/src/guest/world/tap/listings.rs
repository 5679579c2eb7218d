//! Each server's tools, put together from pages that may come on any connection.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use crate::protocol::mcp::{self, ListedTool};

/// Each server's tools by name, as far as they have been listed.
pub type Listing = IndexMap<String, IndexMap<String, ListedTool>>;

#[derive(Default)]
pub struct Listings {
    /// Each tool in its latest form. One that a later list leaves out stays: an agent that still offers it must not
    /// have it taken for its own.
    pub ever: Arc<Listing>,
    /// By server and tool.
    output_schemas: HashMap<(String, String), Value>,
    /// The tools whose annotations say that a second call does no harm.
    repeatable: HashSet<(String, String)>,
}

impl Listings {
    /// Gives the names on the page.
    pub fn add(&mut self, server: &str, page: &[Value]) -> Vec<String> {
        let known = Arc::make_mut(&mut self.ever).entry(server.to_owned()).or_default();
        let mut names = Vec::new();
        for item in page {
            let tool = mcp::listed_tool(item);
            let key = (server.to_owned(), tool.name.clone());
            match ["readOnlyHint", "idempotentHint"].iter().any(|hint| item["annotations"][hint] == true) {
                true => self.repeatable.insert(key.clone()),
                false => self.repeatable.remove(&key),
            };
            match item.get("outputSchema").filter(|schema| schema.is_object()) {
                Some(schema) => self.output_schemas.insert(key, schema.clone()),
                None => self.output_schemas.remove(&key),
            };
            names.push(tool.name.clone());
            known.insert(tool.name.clone(), tool);
        }
        names
    }

    pub fn input_schema(&self, server: &str, tool: &str) -> &Value {
        self.ever.get(server).and_then(|tools| tools.get(tool)).map_or(&Value::Null, |tool| &tool.schema)
    }

    pub fn is_repeatable(&self, server: &str, tool: &str) -> bool {
        self.repeatable.contains(&(server.to_owned(), tool.to_owned()))
    }

    pub fn output_schema(&self, server: &str, tool: &str) -> Option<&Value> {
        self.output_schemas.get(&(server.to_owned(), tool.to_owned()))
    }
}
