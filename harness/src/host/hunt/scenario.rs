//! A scenario as it is written into a suite, to be played or to be saved.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::contract::{Bug, PLAIN_ENTRY};
use crate::verdict::report::inline;

#[derive(Clone, Serialize, Deserialize)]
pub struct WrittenScenario {
    pub name: String,
    /// It stands above the scenario.
    pub comment: String,
    pub keys: Map<String, Value>,
}

impl WrittenScenario {
    pub fn without_comment(name: &str, keys: Map<String, Value>) -> Self {
        Self { name: name.to_owned(), comment: String::new(), keys }
    }

    pub fn of_finding(bug: &Bug, keys: Map<String, Value>) -> Self {
        let comment = format!("Sent: {}\nSeen: {}.", inline(&bug.sent.replace('\n', " ")), inline(&bug.did));
        Self { name: bug.id.clone(), comment, keys }
    }

    /// The one scenario of a suite that is saved without findings.
    pub fn of_no_findings(keys: Map<String, Value>) -> Self {
        Self { name: PLAIN_ENTRY.to_owned(), comment: "Nothing was found.".to_owned(), keys }
    }
}
