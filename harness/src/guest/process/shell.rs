//! Puts a shell in the agent's place, for `proof shell`.

use anyhow::Result;

use super::launcher::Launch;
use crate::guest::sensor::files::Planted;

const BIN: &str = "/sandbox/bin";

/// The shell has the agent's environment and folder, and the command `start-agent`.
pub fn in_place_of(agent: Launch, command: &[String], terminal: bool, planted: &mut Planted) -> Result<Launch> {
    let agents = shlex::try_join(agent.command.iter().map(String::as_str))?;
    planted.write(format!("{BIN}/start-agent").into(), format!("#!/bin/sh\nexec {agents} \"$@\"\n"))?;
    // Only the subject can change the mode of its own file.
    let prelude = format!(
        r#"chmod +x {BIN}/start-agent; export PATH="$PATH:{BIN}" TERM=xterm
        [ $# != 0 ] || set -- "$(command -v bash || echo sh)"; exec "$@""#
    );
    let command = ["sh", "-c", &prelude, "sh"].map(str::to_owned).into_iter().chain(command.iter().cloned()).collect();
    Ok(Launch { command, terminal, ..agent })
}
