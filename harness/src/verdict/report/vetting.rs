//! What `proof vet` saw of a server, as a table and sentences for each kind of report.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{counted, seconds};
use crate::contract::{VettedServer, VettedTool};
use crate::verdict::findings::Explored;

pub const HEADINGS: [&str; 7] = ["Tool", "Declares", "Result", "Hosts", "Keys", "Files written", "Programs"];
const MAX_IN_A_CELL: usize = 4;

#[derive(Serialize)]
pub struct ServerTable {
    /// As in `notes (notes-server 1.2.0)`.
    pub title: String,
    pub headings: [&'static str; 7],
    pub rows: Vec<ToolRow>,
    /// The hosts that were tried unasked, and then the notes.
    pub remarks: Vec<String>,
}

#[derive(Serialize)]
pub struct ToolRow {
    pub cells: [String; 7],
    pub has_finding: bool,
    pub is_tried: bool,
}

fn some_of(names: &BTreeSet<String>, max: usize) -> String {
    let shown: Vec<&str> = names.iter().take(max).map(String::as_str).collect();
    let more = (names.len() > shown.len()).then(|| format!(" and {} more", names.len() - shown.len()));
    shown.join(", ") + &more.unwrap_or_default()
}

/// With long lists cut short, for where there is little room.
pub fn tables(explored: Explored) -> Vec<ServerTable> {
    tables_up_to(explored, MAX_IN_A_CELL)
}

pub fn whole_tables(explored: Explored) -> Vec<ServerTable> {
    tables_up_to(explored, usize::MAX)
}

fn tables_up_to(explored: Explored, max_names: usize) -> Vec<ServerTable> {
    let table = |server: &VettedServer| {
        let unasked = &server.unasked_hosts;
        let unasked = (!unasked.is_empty()).then(|| format!("Unasked, it tried {}.", some_of(unasked, max_names)));
        let notes = server.notes.iter().map(|(note, tools)| match tools.is_empty() {
            true => format!("Note: {note}."),
            false => format!("Note: {note} ({}).", some_of(tools, max_names)),
        });
        ServerTable {
            title: title(server),
            headings: HEADINGS,
            rows: server.tools.iter().map(|tool| row(explored, &server.name, tool, max_names)).collect(),
            remarks: unasked.into_iter().chain(notes).collect(),
        }
    };
    explored.exploration.servers.iter().map(table).collect()
}

pub fn title(VettedServer { name, package, .. }: &VettedServer) -> String {
    if package.is_empty() { name.clone() } else { format!("{name} ({package})") }
}

fn row(explored: Explored, server: &str, tool: &VettedTool, max_names: usize) -> ToolRow {
    let is_its = |entry: &String| entry.rsplit_once('/').is_some_and(|(own, _)| own == tool.name);
    let findings =
        explored.bugs.iter().filter(|bug| bug.modes.contains(server) && bug.entries.iter().any(is_its)).count();
    let result = match findings {
        0 if tool.is_tried && !explored.result.complete => "unfinished".to_owned(),
        0 if tool.is_tried => "no finding".to_owned(),
        0 => "untried".to_owned(),
        count => counted(count, "finding"),
    };
    let [hosts, keys, files, programs] =
        [&tool.hosts, &tool.keys, &tool.files, &tool.programs].map(|names| some_of(names, max_names));
    let cells = [tool.name.clone(), tool.declares.join(", "), result, hosts, keys, files, programs];
    ToolRow { cells, has_finding: findings > 0, is_tried: tool.is_tried }
}

/// What was vetted, what was found, and how much was tried.
pub fn summary(Explored { result, bugs, exploration }: Explored) -> String {
    let titles: Vec<String> = exploration.servers.iter().map(title).collect();
    let tools = || exploration.servers.iter().flat_map(|server| &server.tools);
    let known = bugs.iter().filter(|bug| bug.in_baseline).count();
    format!(
        "Vetted {}: {}{}. Tried {} of {}, with {} in {} ({} engine){}",
        titles.join(", "),
        counted(bugs.len(), "finding"),
        if known > 0 { format!(", {known} of them in the baseline") } else { String::new() },
        tools().filter(|tool| tool.is_tried).count(),
        counted(tools().count(), "tool"),
        counted(result.scenarios.len(), "start"),
        seconds(result.duration_ms),
        result.engine,
        if result.complete { "" } else { ". Not everything was tried" }
    )
}
