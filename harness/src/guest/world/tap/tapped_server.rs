//! What the tap knows of one server across all of its connections.

use std::sync::Mutex;

use serde_json::Value;

use crate::guest::lock;
use crate::protocol::mcp::{Catalogue, Greeting};

pub struct TappedServer {
    pub name: String,
    /// Whatever is odd about such a server is the suite's doing.
    pub is_scripted: bool,
    greetings: Mutex<Greetings>,
}

/// How it has answered since it last introduced itself.
#[derive(Default)]
struct Greetings {
    refused: Option<Greeting>,
    denies_tools: bool,
}

impl TappedServer {
    pub fn new(name: &str, is_scripted: bool) -> Self {
        Self { name: name.to_owned(), is_scripted, greetings: Mutex::default() }
    }

    pub fn introduced(&self, introduction: &Value) {
        let capabilities = introduction["capabilities"].as_object();
        let denies_tools = capabilities.is_some_and(|declared| !declared.contains_key(Catalogue::Tools.capability()));
        *lock(&self.greetings) = Greetings { refused: None, denies_tools };
    }

    /// Says whether it has now refused both greetings.
    pub fn refused(&self, greeting: Greeting) -> bool {
        lock(&self.greetings).refused.replace(greeting).is_some_and(|earlier| earlier != greeting)
    }

    /// Whether its capabilities leave out tools.
    pub fn denies_tools(&self) -> bool {
        lock(&self.greetings).denies_tools
    }
}
