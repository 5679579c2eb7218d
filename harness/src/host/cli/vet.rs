//! `proof vet`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;

use super::hunt::{HuntDisplay, HuntOptions};
use super::server_command::ServerCommand;
use super::terminal::{self, BAD, DIM, NOTED};
use super::{Exit, findings, options, output, signals};
use crate::contract::{Code, Untried};
use crate::host::hunt::yaml;
use crate::host::runner::{Options, Run};
use crate::host::suite::{Choices, written};
use crate::host::vet::{Found, Vetter};
use crate::verdict::findings::Explored;
use crate::verdict::report::vetting::{self, ServerTable};
use crate::verdict::report::{cut, inline};

const MAX_CELL_CHARS: usize = 60;
/// The columns from this one on show what a call did beside answering, such as the hosts that it tried.
const FIRST_EFFECT_COLUMN: usize = 3;

/// Show what an MCP server really does, with nothing written
#[derive(Args)]
#[command(
    override_usage = "proof vet [OPTIONS] -- COMMAND...\n       proof vet [OPTIONS] [SUITE]",
    mut_arg("command", |command| command.trailing_var_arg(false).last(true).index(2)),
    after_help = "\
Examples:
  proof vet -- uvx mcp-server-time
  proof vet -e API_KEY=anything --example city=Oslo -- python3 server.py
  proof vet --save bugs.yaml -- npx -y @modelcontextprotocol/server-filesystem ./notes"
)]
pub struct Vet {
    /// A suite to take the servers and their image from [default: ., unless a command is given]
    #[arg(index = 1, conflicts_with_all = ["command", "env", "url"])]
    suite: Option<String>,
    #[command(flatten)]
    server: ServerCommand,
    /// Give this value to every parameter of that name; may be repeated
    #[arg(long, value_name = "ARGUMENT=VALUE", value_parser = options::assignment)]
    example: Vec<(String, String)>,
    /// Override one of the suite's vars
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = options::assignment, conflicts_with = "command")]
    vars: Vec<(String, String)>,
    #[command(flatten)]
    hunt: HuntOptions,
}

impl Vet {
    pub fn execute(self) -> Result<Exit> {
        let (keys, folder) = if self.server.command.is_empty() {
            ensure!(
                self.server.env.is_empty() && self.server.url.is_none(),
                "-e and --url need the server's command, after `--`"
            );
            let help = "help: to vet a server with no suite, give its command after `--`";
            written::of_suite(self.suite.as_deref().unwrap_or("."))
                .map_err(|mistake| anyhow::anyhow!("{mistake}\n{help}"))?
        } else {
            let imported = self.server.import()?;
            imported.remarks.iter().for_each(|remark| output::progress(&format!("note: {}", inline(remark))));
            (written::of_text(imported.yaml)?, PathBuf::from("."))
        };
        let choices = Choices { vars: self.vars.clone(), ..self.hunt.sandbox.choices() };
        let vetter = Vetter::new(keys, &folder, choices, self.example.clone())?;
        let suite_text = |file: &Path, found: &[Found]| vetter.suite_text(file, found);
        let options = Options { overhears: true, ..self.hunt.for_runner("vet", suite_text)? };
        let (run, found) = signals::interruptible(async |interrupted| {
            vetter.run(&options, &HuntDisplay::default(), interrupted).await
        })?;
        output::print(&report(&run, &found));
        Ok(self.hunt.conclude(&run, |file| suite_text(file, &found)))
    }
}

/// Everything before the lines that name the evidence and give the verdict.
fn report(run: &Run, found: &[Found]) -> String {
    let Some(explored) = Explored::of(&run.result) else { return terminal::run_failures_and_log(run) };
    let kind = |found: &Found| found.bug.id.split('.').next().map(str::to_owned);
    let alike = found.chunk_by(|one, other| kind(one) == kind(other));
    let mut text: String = alike.zip(1..).map(|(alike, number)| of_one_kind(number, alike)).collect();
    text.extend(vetting::tables(explored).iter().map(table));
    text += &format!("\n{}", findings::aftermath(run, explored.exploration));
    let reasons = || explored.exploration.coverage.values().flat_map(|own| own.untried.values());
    if reasons().any(|why| *why == Untried::NoArguments) {
        text +=
            "help: nothing is known of an untried tool; give it values that it takes, with --example ARGUMENT=VALUE\n";
    }
    if reasons().any(|why| *why == Untried::NoTime) {
        text += &format!("{NOTED}incomplete{NOTED:#}: time ran out; raise --budget for the rest\n");
    }
    text + &inline(&vetting::summary(explored)) + "\n"
}

/// The first in full, and a line for each of the others.
fn of_one_kind(number: usize, alike: &[Found]) -> String {
    let Found { bug, scenario, detail, tail } = &alike[0];
    let mut text = findings::description(number, bug, &yaml::entry("steps", &scenario["steps"], 0));
    text.extend(detail.as_ref().map(|detail| terminal::quoted("actual", detail)));
    if let Some(tail) =
        tail.as_ref().filter(|_| matches!(bug.code, Code::ServerFailed | Code::ServiceFailed | Code::AgentExit))
    {
        text += &terminal::quoted("from the end of what the server printed", &findings::telling_lines(tail));
    }
    text += &format!("  {DIM}evidence: {}{DIM:#}\n", inline(&bug.scenario));
    text.extend(
        alike[1..].iter().map(|Found { bug, .. }| format!("  also {}  {DIM}{}{DIM:#}\n", bug.id, inline(&bug.did))),
    );
    text
}

/// A column with nothing in it is left out, and named below.
fn table(ServerTable { title, headings, rows, remarks }: &ServerTable) -> String {
    let cells: Vec<[String; 7]> =
        rows.iter().map(|row| row.cells.each_ref().map(|cell| cut(&inline(cell), MAX_CELL_CHARS))).collect();
    let (used, unused): (Vec<usize>, Vec<usize>) =
        (0..headings.len()).partition(|column| cells.iter().any(|row| !row[*column].is_empty()));
    let width =
        |column: usize| cells.iter().map(|row| row[column].chars().count()).fold(headings[column].len(), usize::max);
    let line = |row: [&str; 7]| {
        used.iter()
            .map(|column| format!("  {:1$}", row[*column], width(*column)))
            .collect::<String>()
            .trim_end()
            .to_owned()
    };
    let mut text = format!("\n{}\n", inline(title));
    if !rows.is_empty() {
        text += &format!("{DIM}{}{DIM:#}\n", line(*headings));
    }
    for (row, cells) in rows.iter().zip(&cells) {
        let style = if row.has_finding {
            BAD
        } else if row.is_tried {
            anstyle::Style::new()
        } else {
            NOTED
        };
        text += &format!("{style}{}{style:#}\n", line(cells.each_ref().map(String::as_str)));
    }
    let never_seen: Vec<String> = unused
        .iter()
        .filter(|column| **column >= FIRST_EFFECT_COLUMN)
        .map(|column| headings[*column].to_lowercase())
        .collect();
    if !never_seen.is_empty() && rows.iter().any(|row| row.is_tried) {
        text += &format!("  proof saw no {}.\n", never_seen.join(", "));
    }
    remarks.iter().fold(text, |text, remark| format!("{text}  {}\n", inline(remark)))
}
