//! One thing to try on a server: a few steps, the outside that they are played against, and what they ask.

use serde_json::{Value, json};

use crate::contract::template::literal;

#[derive(Clone)]
pub struct Probe {
    /// Its name in the coverage: `TOOL/WHAT`, or a word for the server as a whole.
    pub entry: String,
    /// The tool, or `resources` or a prompt, that a finding is named after.
    pub subject: String,
    /// What is sent, as a sentence.
    pub about: String,
    pub aim: Aim,
    pub setting: Setting,
    /// The steps that it cannot do without, when it is played alone.
    pub needs: Vec<Value>,
    pub steps: Vec<Value>,
}

/// What a probe is judged by, beside a crash, a hang, a broken rule and a key that gets out.
#[derive(Clone, PartialEq)]
pub enum Aim {
    /// Nothing at all: it only finds out what works.
    Learning,
    Survival,
    /// A call with good arguments, and a pause. It fills in the tool's row.
    Plain,
    /// Each of the first so many calls has arguments that the schema forbids.
    Invalid(usize),
    Large,
    /// A request that MCP says must be refused.
    Refusal,
    /// Nothing is asked, and no host may be tried.
    Idle,
    OutsideFails,
    PathLeadsOut,
    /// One write, and then each tool that read the plain text back.
    ReadBack,
    /// Several writes in one step, and then reads.
    Together,
}

/// Probes with the same setting can share a start of the server.
#[derive(Clone, PartialEq)]
pub struct Setting {
    pub outside: Outside,
    /// The steps that come first, to fill the server's state.
    pub filling: Vec<Value>,
    /// It ends the scenario's name, and keeps apart probes that would disturb each other in one start.
    pub label: &'static str,
}

#[derive(Clone, PartialEq)]
pub enum Outside {
    Answers(u16),
    Never,
    /// Only these hosts answer, and to try another is a failure.
    Only(Vec<String>),
}

impl Outside {
    /// A scenario's `network`.
    pub fn network(&self) -> Value {
        let stub = match self {
            Self::Answers(200) | Self::Only(_) => json!({ "json": {} }),
            Self::Answers(status) => {
                json!({ "status": status, "json": { "error": { "message": "The request was not served." } } })
            }
            Self::Never => json!({ "delay": "24h", "json": {} }),
        };
        let Self::Only(hosts) = self else {
            return json!({ "stubs": { "*": [stub] }, "tolerate": ["*", "0.0.0.0/0", "::/0"] });
        };
        let hosts: Vec<String> = hosts.iter().map(|host| literal(host)).collect();
        let names = hosts.iter().filter(|host| host.parse::<std::net::IpAddr>().is_err());
        match hosts.is_empty() {
            true => json!({ "inspect": true }),
            false => {
                json!({ "inspect": true, "stubs": names.map(|host| (host.clone(), json!([stub]))).collect::<Value>(), "tolerate": hosts })
            }
        }
    }
}

/// A step's call or request with one more key under `expect`.
pub fn expecting(mut step: Value, key: &str, value: Value) -> Value {
    let kind = if step.get("call").is_some() { "call" } else { "request" };
    step[kind]["expect"][key] = value;
    step
}

/// Whether a step reads the server's state only in order to see that it still can be read.
pub fn is_health_check(step: &Value) -> bool {
    step["call"]["expect"] == json!({ "error": false })
}
