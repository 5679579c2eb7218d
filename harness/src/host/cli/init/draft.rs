//! The text of a new suite.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::contract::template::literal;
use crate::host::cli::import::Imported;

pub const SCHEMA_FILE: &str = "proof.schema.json";

pub const SNAPSHOT_FILE: &str = "proof.snapshot.yaml";

const AGENT: &str = "\
# `proof run` runs this suite; `proof check` only validates it.

agent:
  # A profile from `proof list`. For an agent of your own, put a command in its place:
  #   command: [python3, /suite/agent.py, \"{{ prompt }}\"]
  # This folder is at /suite. The agent finds the model at $OPENAI_BASE_URL and its servers in $PROOF_MCP_CONFIG.
";

const EXAMPLE: &str = r#"
servers:
  drop:
    # A stand-in whose owner decides on each request. For a server of your own:
    #   command: [python3, /suite/server.py]
    builtin: consent
    tools: [list_capabilities, request_drop, get_drop_result] # the filter that the agent is configured with

# Each scenario runs in a fresh sandbox with no network. Any attempt to reach out is a FAIL.
scenarios:
  refusal-gives-no-data:
    steps: # the model's side of the conversation
      - call:
          tool: drop.request_drop
          args: { capability_id: logs.error_summary, input: {}, purpose: Check the consent path }
          capture: { id: $.drop_id }
      - owner: { refuse: "{{ id }}" }
      - call:
          tool: drop.get_drop_result
          args: { drop_id: "{{ id }}", wait_seconds: 0 }
          expect: { error: true, contains: E_DENIED, lacks: <drop_result> }
      - say: The owner said no.

  outage-is-an-error:
    steps:
      - fault: { status: 503 }
    expect: { exit: nonzero }
"#;

const SCENARIO: &str = "
# The sandbox has the system's programs, this folder at /suite, and no network. `image.pip`, `image.npm` and
# `image.mounts` bring in more.
scenarios:
  starts-offline:
    steps:
";

const IDLE_SCENARIO: &str = "
  # Some servers call out only after a while. The hour takes a moment, as the clock is virtual.
  # A real agent may not wait this long for its model, so this one is for `direct`.
  idles-quietly:
    time: virtual
    steps:
      - idle: 1h
      - say: Still here.
";

pub const NO_CALL: &str = "      # - call: { tool: SERVER.TOOL, args: {}, expect: { contains: some text } }\n";

/// What is known of whether real model APIs take the tools' schemas.
#[derive(Clone, Copy, PartialEq)]
pub enum Schemas {
    Untried,
    Taken,
    Refused,
}

pub struct Draft {
    pub profile: String,
    /// The servers, and what they need. Nothing gives the built-in example.
    pub servers: Option<Imported>,
    /// Steps that are commented out.
    pub calls: String,
    /// Whether a scenario leaves the servers idle.
    pub idles: bool,
    pub schemas: Schemas,
    pub has_snapshot: bool,
    pub tolerated: BTreeSet<String>,
}

impl Draft {
    pub fn text(&self) -> String {
        let is_word = self.profile.chars().all(|character| character.is_ascii_lowercase() || character == '-');
        let profile = if is_word { self.profile.clone() } else { Value::from(self.profile.as_str()).to_string() };
        let rest = match &self.servers {
            Some(Imported { yaml, .. }) => {
                format!("{yaml}{}{SCENARIO}{}      - say: Ready.\n", self.network(), self.calls)
            }
            None => EXAMPLE.to_owned(),
        };
        let (provider, snapshot) = (self.provider(), self.snapshot());
        let idle = if self.idles { IDLE_SCENARIO } else { "" };
        format!(
            "# yaml-language-server: $schema={SCHEMA_FILE}\n{AGENT}  use: {profile}\n\n{provider}\n{snapshot}{rest}{idle}"
        )
    }

    fn provider(&self) -> String {
        let (about, mark) = match self.schemas {
            Schemas::Taken => ("The scripted model refuses a tool's schema that a real one would refuse.", ""),
            Schemas::Untried => ("To fail on a tool's schema that a real model would refuse, turn this on.", "# "),
            Schemas::Refused => ("A real model would refuse a schema of these tools. Turn this on to see which.", "# "),
        };
        format!("# {about}\n{mark}provider: {{ strict: true }}\n")
    }

    fn snapshot(&self) -> String {
        let (about, mark) = match self.has_snapshot {
            true => ("A change to what the model is told is a FAIL, until `proof run --accept` writes it here.", ""),
            false => {
                ("To review every change to what the model is told, turn this on and run `proof run --accept`.", "# ")
            }
        };
        format!("# {about}\n{mark}snapshot: {SNAPSHOT_FILE}\n")
    }

    fn network(&self) -> String {
        if self.tolerated.is_empty() {
            return String::new();
        }
        let hosts: Vec<String> = self.tolerated.iter().map(|host| literal(host)).collect();
        format!(
            "\n# The server tries these unasked. Take one out to make that a FAIL.\nnetwork:\n  tolerate: {}\n",
            json!(hosts)
        )
    }
}
