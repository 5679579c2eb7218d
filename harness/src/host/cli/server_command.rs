//! A server as it is given on the command line.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use axum::http::Uri;
use clap::Args;

use super::{import, options};

/// Words of a command that say nothing of which server it is.
const FILLERS: &str = "mcp server servers index main app py js mjs ts sh uv uvx run tool pipx npx npm exec bunx node deno tsx start uvicorn";

#[derive(Args, Clone)]
pub struct ServerCommand {
    /// Set an environment variable for the server; may be repeated. What looks like a key is replaced by a planted one
    #[arg(long, short, value_name = "NAME=VALUE", value_parser = options::assignment)]
    pub env: Vec<(String, String)>,
    /// The server that COMMAND starts speaks HTTP at this loopback address
    #[arg(long, value_name = "URL")]
    pub url: Option<String>,
    #[arg(trailing_var_arg = true, value_name = "COMMAND")]
    pub command: Vec<String>,
}

impl ServerCommand {
    /// What the suite calls the server.
    pub fn name(&self) -> String {
        name(&import::without_launcher(&self.command))
    }

    pub fn import(&self) -> Result<import::Imported> {
        ensure!(
            self.command.first().is_some_and(|program| !program.contains("://")),
            "the server is started inside the sandbox, so give its command after `--`\n\
             help: for a server that speaks HTTP, write `--url http://127.0.0.1:8000/mcp -- COMMAND`"
        );
        let arguments = self.command[1..].iter().map(|word| absolute_if_folder(word));
        let server = import::Server {
            command: [self.command[0].clone()].into_iter().chain(arguments).collect(),
            environment: self.env.iter().cloned().collect(),
            ..Default::default()
        };
        import::from_command_line(&self.name(), server, self.url.as_deref().map(endpoint).transpose()?)
    }
}

fn endpoint(url: &str) -> Result<import::Endpoint> {
    let is_loopback = |uri: &Uri| matches!(uri.host(), Some("127.0.0.1" | "localhost" | "0.0.0.0" | "[::1]"));
    let uri = url.parse().ok().filter(|uri: &Uri| uri.scheme_str() == Some("http") && is_loopback(uri));
    let uri = uri.context(
        "`--url` is where the server listens inside the sandbox, such as http://127.0.0.1:8000/mcp; \
         the sandbox reaches no other host",
    )?;
    Ok(import::Endpoint { url: url.replacen("//0.0.0.0", "//127.0.0.1", 1), port: uri.port_u16().unwrap_or(80) })
}

/// A server does not start in this folder, so `.` would mean another.
fn absolute_if_folder(word: &str) -> String {
    let is_folder = (word.starts_with('.') || word.contains('/')) && Path::new(word).is_dir();
    let absolute = std::path::absolute(word).ok().filter(|_| is_folder);
    absolute.map_or_else(|| word.to_owned(), |path| path.display().to_string())
}

/// `git` for `uvx mcp-server-git==1.0`.
fn name(command: &[String]) -> String {
    let is_telling = |part: &&str| {
        part.starts_with(|first: char| first.is_ascii_alphabetic())
            && !part.starts_with("python")
            && !FILLERS.split(' ').any(|filler| filler == *part)
    };
    for word in command.iter().filter(|word| !word.starts_with('-')) {
        let stem = word.rsplit('/').next().and_then(|last| last.split(['@', '=', '[']).next()).unwrap_or_default();
        let parts: Vec<&str> =
            stem.split(|character: char| !character.is_ascii_alphanumeric()).filter(is_telling).collect();
        if !parts.is_empty() {
            return parts.join("-");
        }
        // What follows the server itself is its arguments.
        if stem.contains("server") || stem.ends_with(".py") || stem.ends_with(".js") {
            break;
        }
    }
    "server".to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_server_is_named_after_what_it_serves() {
        for (command, wanted) in [
            ("uvx mcp-server-git==1.0 --repository repo", "git"),
            ("npx -y @modelcontextprotocol/server-filesystem@1 /tmp", "filesystem"),
            ("/home/me/venv/bin/python3.12 -m mcp_server_time", "time"),
            ("node dist/index.js stdio", "server"),
            ("python3 server.py 8000", "server"),
        ] {
            assert_eq!(super::name(&shlex::split(command).unwrap()), wanted);
        }
    }
}
