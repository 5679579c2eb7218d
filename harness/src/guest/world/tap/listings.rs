//! Each server's tools, put together from pages that may come on any connection.

use std::sync::Arc;

use serde_json::Value;

use crate::protocol::mcp::{self, ListedTool, Listing};

#[derive(Default)]
pub struct Listings {
    /// Each tool in its latest form. One that a later list leaves out stays: an agent that still offers it must not
    /// have it taken for its own.
    pub ever: Arc<Listing>,
}

impl Listings {
    /// Gives the names on the page.
    pub fn add(&mut self, server: &str, page: &[Value]) -> Vec<String> {
        let known = Arc::make_mut(&mut self.ever).entry(server.to_owned()).or_default();
        let mut names = Vec::new();
        for item in page {
            let tool = mcp::listed_tool(item);
            names.push(tool.name.clone());
            known.insert(tool.name.clone(), tool);
        }
        names
    }

    fn tool(&self, server: &str, name: &str) -> Option<&ListedTool> {
        self.ever.get(server)?.get(name)
    }

    pub fn input_schema(&self, server: &str, tool: &str) -> &Value {
        self.tool(server, tool).map_or(&Value::Null, |tool| &tool.schema)
    }

    pub fn is_repeatable(&self, server: &str, tool: &str) -> bool {
        self.tool(server, tool).is_some_and(|tool| tool.is_repeatable)
    }

    pub fn output_schema(&self, server: &str, tool: &str) -> Option<&Value> {
        self.tool(server, tool)?.output_schema.as_ref()
    }
}
