//! `proof list`.

use super::{Exit, output};
use crate::contract::{Legality, MODEL_QUIRKS, SERVER_QUIRKS};
use crate::host::suite::builtin::Shelf;

pub fn execute() -> Exit {
    let section = |title: &str, shelf: Shelf| {
        shelf
            .list()
            .into_iter()
            .fold(format!("{title}\n"), |text, (name, about)| format!("{text}  {name:<15}{about}\n"))
    };
    let sections = [
        section("Suites, for `proof run NAME`:", Shelf::Suites),
        section("Profiles, for `--agent NAME` or `agent.use`:", Shelf::Profiles),
        model_quirks(),
        server_quirks(),
    ];
    output::print(&sections.join("\n"));
    Exit::Success
}

fn model_quirks() -> String {
    let rows = MODEL_QUIRKS.iter().map(|row| quirk_line(row.name, row.legality, &row.api_names(), row.about));
    format!("Quirks of the model, for `quirks` on `provider` or a step:\n{}", rows.collect::<String>())
}

fn server_quirks() -> String {
    let rows = SERVER_QUIRKS.iter().map(|row| quirk_line(row.name, row.legality, &row.needs(), row.about));
    format!("Quirks of a scripted server, for its `quirks`:\n{}", rows.collect::<String>())
}

fn quirk_line(name: &str, legality: Legality, needs: &str, about: &str) -> String {
    format!("  {name:<20}{:<9}{needs}: {about}\n", legality.name())
}
