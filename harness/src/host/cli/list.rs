//! `proof list`.

use super::{Exit, output};
use crate::contract::MODEL_QUIRKS;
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
    ];
    output::print(&sections.join("\n"));
    Exit::Success
}

fn model_quirks() -> String {
    let rows = MODEL_QUIRKS
        .iter()
        .map(|row| format!("  {:<20}{:<9}{}: {}\n", row.name, row.legality.name(), row.api_names(), row.about));
    format!("Quirks of the model, for `quirks` on `provider` or a step:\n{}", rows.collect::<String>())
}
