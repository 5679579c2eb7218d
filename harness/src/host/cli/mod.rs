//! The command line: a file for each command.

mod bisect;
mod check;
mod clean;
mod compare;
mod doctor;
mod exec;
mod explore;
mod findings;
mod host_paths;
mod hunt;
mod import;
mod init;
mod list;
mod matrix;
mod merge;
mod options;
mod output;
mod progress;
mod relay;
mod report;
mod run;
mod schema;
mod server_command;
mod shell;
mod show;
mod signals;
mod terminal;
mod verify;
mod vet;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::contract::{RunResult, Verdict};
use crate::verdict::evidence::bundle::NotReadable;

const EXAMPLES: &str = "\
Examples:
  proof explore --agent langchain           Find bugs in a library or an agent, with nothing written
  proof vet -- npx -y some-mcp-server       Show what an MCP server really does
  proof exec -- python3 agent.py            What does this command try to reach?
  proof init && proof run                   Start a suite here, and run it
  proof run hermes --set version=0.18.1     Prove a release of a real agent
  proof run --baseline evidence/main        Fail on what is new since then

Exit codes: 0 PASS; 1 FAIL because of the subject; 2 bad input, nothing ran; 3 proof could not build, start or observe.";

/// Evidence that an AI agent behaves, and talks to nobody
#[derive(Parser)]
#[command(name = "proof", version, after_help = EXAMPLES, max_term_width = 120)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Run),
    Explore(explore::Explore),
    Vet(vet::Vet),
    Matrix(matrix::Matrix),
    Exec(exec::Exec),
    Shell(shell::Shell),
    Init(init::Init),
    Check(check::Check),
    List(list::List),
    Show(show::Show),
    Verify(verify::Verify),
    Compare(compare::Compare),
    Bisect(bisect::Bisect),
    Merge(merge::Merge),
    Report(report::Report),
    Doctor(doctor::Doctor),
    Clean(clean::Clean),
    Schema(schema::Schema),
    /// Print shell completions
    #[command(after_help = "Example:\n  proof completions bash > ~/.local/share/bash-completion/completions/proof")]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// From the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Success = 0,
    /// A FAIL because of the subject, damaged evidence, or a regression.
    Failure = 1,
    BadInput = 2,
    /// Proof could not build, start or observe.
    Harness = 3,
}

impl Exit {
    fn of(result: &RunResult) -> Self {
        match result.status {
            Verdict::Pass => Self::Success,
            Verdict::Fail if result.all_failures().any(|failure| failure.code.is_harness()) => Self::Harness,
            Verdict::Fail => Self::Failure,
        }
    }
}

/// Marks an error as damage to evidence. Any other error is bad input.
#[derive(Debug)]
struct Damaged(std::path::PathBuf);

impl std::fmt::Display for Damaged {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "the evidence in {} is damaged", self.0.display())
    }
}

fn read_evidence<T>(folder: &std::path::Path, read: impl FnOnce(&std::path::Path) -> Result<T>) -> Result<T> {
    read(folder)
        .map_err(|error| if error.is::<NotReadable>() { error } else { error.context(Damaged(folder.to_owned())) })
}

pub fn main() -> ExitCode {
    let exit = execute(CommandLine::parse().command).unwrap_or_else(|error| {
        output::error(&error);
        if error.is::<Damaged>() { Exit::Failure } else { Exit::BadInput }
    });
    ExitCode::from(exit as u8)
}

fn execute(command: Command) -> Result<Exit> {
    match command {
        Command::Run(run) => run.execute(),
        Command::Explore(explore) => explore.execute(),
        Command::Vet(vet) => vet.execute(),
        Command::Matrix(matrix) => matrix.execute(),
        Command::Exec(exec) => exec.execute(),
        Command::Shell(shell) => shell.execute(),
        Command::Init(init) => init.execute(),
        Command::Check(check) => check.execute(),
        Command::List(list) => list.execute(),
        Command::Show(show) => show.execute(),
        Command::Verify(verify) => verify.execute(),
        Command::Compare(compare) => compare.execute(),
        Command::Bisect(bisect) => bisect.execute(),
        Command::Merge(merge) => merge.execute(),
        Command::Report(report) => report.execute(),
        Command::Doctor(doctor) => doctor.execute(),
        Command::Clean(clean) => clean.execute(),
        Command::Schema(schema) => Ok(schema.execute()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut CommandLine::command(), "proof", &mut script);
            output::print(&String::from_utf8(script)?);
            Ok(Exit::Success)
        }
    }
}
