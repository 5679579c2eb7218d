//! `proof list`.

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::{Exit, output};
use crate::contract::{MODEL_QUIRKS, OAUTH_QUIRKS, SERVER_QUIRKS};
use crate::host::suite::builtin::{self, Shelf};

/// List the built-in suites and agent profiles
#[derive(Args)]
pub struct List {
    /// Print them as JSON
    #[arg(long)]
    json: bool,
}

impl List {
    pub fn execute(self) -> Result<Exit> {
        match self.json {
            true => output::deliver(&format!("{:#}\n", as_json()), None)?,
            false => output::print(&as_text()),
        }
        Ok(Exit::Success)
    }
}

fn as_json() -> Value {
    let suite = |(name, about)| json!({ "name": name, "about": about });
    let profile = |(name, about)| json!({ "name": name, "about": about, "modes": builtin::modes_of(name) });
    let quirk = |name: &str, legality: &str, needs: String, about: &str| json!({ "name": name, "legality": legality, "for": needs, "about": about });
    json!({
        "suites": Value::from_iter(Shelf::Suites.list().into_iter().map(suite)),
        "profiles": Value::from_iter(Shelf::Profiles.list().into_iter().map(profile)),
        "model_quirks": Value::from_iter(MODEL_QUIRKS.iter().map(|row| quirk(row.name, row.legality.name(), row.api_names(), row.about))),
        "server_quirks": Value::from_iter(SERVER_QUIRKS.iter().map(|row| quirk(row.name, row.legality.name(), row.needs(), row.about))),
        "oauth_quirks": Value::from_iter(OAUTH_QUIRKS.iter().map(|row| quirk(row.name, row.kind.name(), row.topic.into(), row.about))),
    })
}

fn as_text() -> String {
    let suites = Shelf::Suites.list().into_iter().map(|(name, about)| line(name, about));
    let profiles = Shelf::Profiles.list().into_iter().map(|(name, about)| line(name, about) + &modes_line(name));
    let sections = [
        format!("Suites, for `proof run NAME`:\n{}", suites.collect::<String>()),
        format!("Profiles, for `--agent NAME[:MODE]` or `agent.use`:\n{}", profiles.collect::<String>()),
        model_quirks(),
        server_quirks(),
        oauth_quirks(),
    ];
    sections.join("\n")
}

fn line(name: &str, about: &str) -> String {
    format!("  {name:<18}{about}\n")
}

fn modes_line(profile: &str) -> String {
    let modes = builtin::modes_of(profile);
    if modes.is_empty() { String::new() } else { line("", &format!("  modes: {}", modes.join(", "))) }
}

fn model_quirks() -> String {
    let rows = MODEL_QUIRKS.iter().map(|row| quirk_line(row.name, row.legality.name(), &row.api_names(), row.about));
    format!("Quirks of the model, for `quirks` on `provider` or a step:\n{}", rows.collect::<String>())
}

fn server_quirks() -> String {
    let rows = SERVER_QUIRKS.iter().map(|row| quirk_line(row.name, row.legality.name(), &row.needs(), row.about));
    format!("Quirks of a scripted server, for its `quirks`:\n{}", rows.collect::<String>())
}

fn oauth_quirks() -> String {
    let rows = OAUTH_QUIRKS.iter().map(|row| quirk_line(row.name, row.kind.name(), row.topic, row.about));
    format!("Quirks of a sign-in, for a server's `oauth.quirks`:\n{}", rows.collect::<String>())
}

fn quirk_line(name: &str, kind: &str, needs: &str, about: &str) -> String {
    format!("  {name:<20}{kind:<9}{needs}: {about}\n")
}
