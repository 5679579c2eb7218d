//! `proof list`.

use super::{Exit, output};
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
    ];
    output::print(&sections.join("\n"));
    Exit::Success
}
