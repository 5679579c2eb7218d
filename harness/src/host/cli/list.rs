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
    json!({
        "suites": Value::from_iter(Shelf::Suites.list().into_iter().map(suite)),
        "profiles": Value::from_iter(Shelf::Profiles.list().into_iter().map(profile)),
        "model_quirks": Value::from_iter(model_quirks().map(Quirk::into_json)),
        "server_quirks": Value::from_iter(server_quirks().map(Quirk::into_json)),
        "oauth_quirks": Value::from_iter(oauth_quirks().map(Quirk::into_json)),
    })
}

fn as_text() -> String {
    let suites = Shelf::Suites.list().into_iter().map(|(name, about)| line(name, about));
    let profiles = Shelf::Profiles.list().into_iter().map(|(name, about)| line(name, about) + &modes_line(name));
    let sections = [
        format!("Suites, for `proof run NAME`:\n{}", suites.collect::<String>()),
        format!("Profiles, for `--agent NAME[:MODE]` or `agent.use`:\n{}", profiles.collect::<String>()),
        quirk_section("Quirks of the model, for `quirks` on `provider` or a step", model_quirks()),
        quirk_section("Quirks of a scripted server, for its `quirks`", server_quirks()),
        quirk_section("Quirks of a sign-in, for a server's `oauth.quirks`", oauth_quirks()),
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

fn quirk_section(title: &str, quirks: impl Iterator<Item = Quirk>) -> String {
    let lines = quirks
        .map(|Quirk { name, legality, applies_to, about }| format!("  {name:<20}{legality:<9}{applies_to}: {about}\n"));
    format!("{title}:\n{}", lines.collect::<String>())
}

/// A row of any of the three tables of quirks.
struct Quirk {
    name: &'static str,
    legality: &'static str,
    applies_to: String,
    about: &'static str,
}

impl Quirk {
    fn into_json(self) -> Value {
        json!({ "name": self.name, "legality": self.legality, "for": self.applies_to, "about": self.about })
    }
}

fn model_quirks() -> impl Iterator<Item = Quirk> {
    MODEL_QUIRKS.iter().map(|row| Quirk {
        name: row.name,
        legality: row.legality.name(),
        applies_to: row.api_names(),
        about: row.about,
    })
}

fn server_quirks() -> impl Iterator<Item = Quirk> {
    SERVER_QUIRKS.iter().map(|row| Quirk {
        name: row.name,
        legality: row.legality.name(),
        applies_to: row.needs(),
        about: row.about,
    })
}

fn oauth_quirks() -> impl Iterator<Item = Quirk> {
    OAUTH_QUIRKS.iter().map(|row| Quirk {
        name: row.name,
        legality: row.kind.name(),
        applies_to: row.topic.into(),
        about: row.about,
    })
}
