//! `proof init`.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use serde_json::Value;

use super::schema::Document;
use super::{Exit, import, output};
use crate::host::suite::{Choices, SUITE_NAMES, Suite};
use crate::verdict::report::inline;

const SCHEMA_FILE: &str = "proof.schema.json";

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

const FOR_IMPORTED: &str = r#"
# The sandbox has the system's programs, this folder at /suite, and no network. Bring in whatever else a server needs:
# image:
#   setup: [npm install --global --prefix /opt/subject some-server]
#   mounts: [~/some/venv]

scenarios:
  starts-offline:
    steps:
      # - call: { tool: SERVER.TOOL, args: {}, expect: { contains: some text } }
      - say: Ready.
"#;

/// Write a short suite to start from, as proof.yaml in this folder
#[derive(Args)]
#[command(after_help = "Examples:\n  proof init\n  proof init --agent hermes --from ~/.hermes/config.yaml")]
pub struct Init {
    /// The profile for the suite to use
    #[arg(long, value_name = "NAME", default_value = "direct")]
    agent: String,
    /// Take the servers from an `mcpServers` JSON file or a config.yaml with `mcp_servers`, without their secrets
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
}

impl Init {
    pub fn execute(self) -> Result<Exit> {
        if let Some(existing) = SUITE_NAMES.iter().find(|name| Path::new(name).symlink_metadata().is_ok()) {
            bail!("{existing} is already here, and `proof init` overwrites nothing");
        }
        let imported = self.from.as_deref().map(import::servers).transpose()?;
        let rest = imported.as_ref().map_or(EXAMPLE.to_owned(), |imported| imported.yaml.clone() + FOR_IMPORTED);
        let is_word = self.agent.chars().all(|character| character.is_ascii_lowercase() || character == '-');
        let profile = if is_word { self.agent.clone() } else { Value::from(self.agent.as_str()).to_string() };
        let text = format!("# yaml-language-server: $schema={SCHEMA_FILE}\n{AGENT}  use: {profile}\n{rest}");
        Suite::from_text(SUITE_NAMES[0], SUITE_NAMES[0].as_ref(), text.clone(), &Choices::default())?;

        let create =
            |name: &str, text: &str| File::create_new(name).and_then(|mut file| file.write_all(text.as_bytes()));
        create(SUITE_NAMES[0], &text).with_context(|| format!("cannot write {}", SUITE_NAMES[0]))?;
        let schema =
            create(SCHEMA_FILE, &Document::Suite.schema()).map(|()| format!(", and {SCHEMA_FILE} for your editor"));
        output::print(&format!("wrote {}{}\n", SUITE_NAMES[0], schema.unwrap_or_default()));
        imported
            .iter()
            .flat_map(|imported| &imported.remarks)
            .for_each(|remark| output::print(&format!("note: {}\n", inline(remark))));
        output::print("next: proof run\n");
        Ok(Exit::Success)
    }
}
