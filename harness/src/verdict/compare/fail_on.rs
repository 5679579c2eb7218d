//! Which changes count as a regression.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use crate::contract::{Direction, Topic};

const DEFAULT_REGRESSIONS: [(Topic, Direction); 6] = [
    (Topic::Failure, Direction::Added),
    (Topic::Finding, Direction::Added),
    (Topic::Scenario, Direction::Removed),
    (Topic::Host, Direction::Added),
    (Topic::Carried, Direction::Added),
    (Topic::Tool, Direction::Added),
];

#[derive(Clone)]
pub struct FailOn {
    /// `None` is every topic, in every direction.
    topics: Option<BTreeSet<Topic>>,
}

impl Default for FailOn {
    fn default() -> Self {
        Self { topics: Some(DEFAULT_REGRESSIONS.map(|(topic, _)| topic).into()) }
    }
}

impl FromStr for FailOn {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let mut topics = BTreeSet::new();
        for word in list.split(',').map(str::trim) {
            match (word, serde_json::from_value::<Topic>(word.trim_end_matches('s').into())) {
                ("any", _) => return Ok(Self { topics: None }),
                ("none", _) => {}
                ("default", _) => topics.extend(DEFAULT_REGRESSIONS.map(|(topic, _)| topic)),
                (_, Ok(topic)) => drop(topics.insert(topic)),
                (_, Err(error)) => return Err(format!("{error}, or `default`, `any` or `none`")),
            }
        }
        Ok(Self { topics: Some(topics) })
    }
}

impl fmt::Display for FailOn {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.topics {
            None => formatter.write_str("any"),
            Some(topics) if topics.is_empty() => formatter.write_str("none"),
            Some(topics) => formatter.write_str(&topics.iter().map(Topic::to_string).collect::<Vec<_>>().join(",")),
        }
    }
}

impl FailOn {
    /// For an exploration, where a list of other topics must not turn off the gate on findings. Only `none` does.
    pub fn and_findings(mut self) -> Self {
        if let Some(topics) = self.topics.as_mut().filter(|topics| !topics.is_empty()) {
            topics.insert(Topic::Finding);
        }
        self
    }

    pub(super) fn covers(&self, topic: Topic, direction: Direction) -> bool {
        let is_worse = DEFAULT_REGRESSIONS.iter().all(|worse| worse.0 != topic || worse.1 == direction);
        self.topics.as_ref().is_none_or(|topics| topics.contains(&topic) && is_worse)
    }
}
