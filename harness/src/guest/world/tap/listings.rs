//! Each server's tools as it listed them last, put together from pages that may come on any connection.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use crate::protocol::mcp::{self, ListedTool, Page};

/// Each server's tools by name, as far as they have been listed.
pub type Listing = IndexMap<String, IndexMap<String, ListedTool>>;

#[derive(Default)]
pub struct Listings {
    pub current: Arc<Listing>,
    /// The current tools, and those that a later list left out.
    pub ever: Arc<Listing>,
    /// By server and tool.
    output_schemas: HashMap<(String, String), Value>,
    /// The names on the pages so far, by the server and the cursor of the next page.
    unfinished: HashMap<(String, String), HashSet<String>>,
}

impl Listings {
    /// Gives the names on the page.
    pub fn add(&mut self, server: &str, page: &Page) -> Vec<String> {
        let key = |name: &str| (server.to_owned(), name.to_owned());
        let [current, ever] = [&mut self.current, &mut self.ever]
            .map(|listing| Arc::make_mut(listing).entry(server.to_owned()).or_default());
        let mut names = Vec::new();
        for item in page.items {
            let tool = mcp::listed_tool(item);
            match item.get("outputSchema").filter(|schema| schema.is_object()) {
                Some(schema) => self.output_schemas.insert(key(&tool.name), schema.clone()),
                None => self.output_schemas.remove(&key(&tool.name)),
            };
            names.push(tool.name.clone());
            ever.insert(tool.name.clone(), tool.clone());
            current.insert(tool.name.clone(), tool);
        }
        // Only a list that was seen from its first page to its last shows what is gone.
        let earlier = page.cursor.map_or(Some(HashSet::new()), |cursor| self.unfinished.remove(&key(cursor)));
        if let Some(mut so_far) = earlier {
            so_far.extend(names.iter().cloned());
            match page.next_cursor {
                Some(cursor) => drop(self.unfinished.insert(key(cursor), so_far)),
                None => current.retain(|name, _| so_far.contains(name)),
            }
        }
        names
    }

    pub fn input_schema(&self, server: &str, tool: &str) -> &Value {
        self.ever.get(server).and_then(|tools| tools.get(tool)).map_or(&Value::Null, |tool| &tool.schema)
    }

    pub fn output_schema(&self, server: &str, tool: &str) -> Option<&Value> {
        self.output_schemas.get(&(server.to_owned(), tool.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::protocol::mcp::Catalogue;

    #[test]
    fn a_tool_is_gone_once_a_whole_list_lacks_it() {
        let mut listings = Listings::default();
        let mut add = |cursor, name: &str, next_cursor| {
            let items = &[json!({ "name": name })];
            listings.add("notes", &Page { catalogue: Catalogue::Tools, items, cursor, next_cursor });
            listings.current["notes"].keys().cloned().collect::<String>()
        };
        add(None, "a", Some("2"));
        assert_eq!(add(Some("2"), "b", None), "ab");
        assert_eq!(add(Some("unknown"), "c", None), "abc");
        assert_eq!(add(None, "a", Some("2")), "abc");
        assert_eq!(add(Some("2"), "d", None), "ad");
        assert_eq!(listings.ever["notes"].len(), 4);
    }
}
