//! `proof shell`.

use std::cell::RefCell;
use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use nix::sys::termios::{SetArg, Termios, cfmakeraw, tcgetattr, tcsetattr};

use super::options::{SandboxOptions, SuiteOptions};
use super::progress::Display;
use super::relay::Relay;
use super::{Exit, output, signals, terminal};
use crate::contract::{
    Action, Attachment, CheckOutcome, Code, ExpectedExit, ScenarioResult, Step, StepKind, Time, Window,
};
use crate::host::runner::{self, Options, Progress};
use crate::host::suite::Case;
use crate::verdict::judge::CheckId;

const BUDGET: Duration = Duration::from_secs(24 * 3600);
/// The user is free to depart from the script, so only failures that do not rest on it are shown.
const SHOWN_FAILURES: [Code; 6] = [
    Code::ModelInvalidRequest,
    Code::ServerFailed,
    Code::ServiceFailed,
    Code::SecretLeaked,
    Code::SecretRead,
    Code::Limit,
];

/// Open a shell in a scenario's sandbox, with its provider and servers
///
/// The shell has the agent's files and environment, and `start-agent` runs the agent's command. It takes the first
/// scenario, unless --only names another. No evidence is kept.
#[derive(Args)]
#[command(after_help = "\
Examples:
  proof shell --only refuse
  proof shell consent --agent codex -- cat /sandbox/home/.codex/config.toml")]
pub struct Shell {
    #[command(flatten)]
    suite: SuiteOptions,
    /// Run this in place of a shell
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
    #[command(flatten)]
    sandbox: SandboxOptions,
}

impl Shell {
    pub fn execute(self) -> Result<Exit> {
        let mut suite = self.suite.load(self.sandbox.choices())?;
        output::warnings(&suite.warnings);
        suite.selected.truncate(1);
        suite.selected.iter_mut().for_each(hand_over);
        (suite.snapshot, suite.budget) = (None, BUDGET);

        let window = users_window();
        let (relay, streams) = Relay::start(Attachment::Shell { command: self.command, window });
        let evidence = tempfile::tempdir()?;
        let options = Options { exec: Some(streams), out: Some(evidence.path().into()), ..self.sandbox.for_runner() };
        signals::interruptible(async move |interrupted| {
            let progress =
                ShellProgress { display: Display::new(None), has_window: window.is_some(), usual: None.into() };
            let run = runner::run(&suite, &options, &progress, interrupted).await?;
            drop(options);
            relay.finish(String::new(), BUDGET, interrupted).await;
            drop(progress);
            let findings: String = run.result.scenarios.iter().map(findings).collect();
            output::progress((findings + &terminal::run_failures_and_log(&run)).trim_end());
            let has_failed = run.result.scenarios.iter().any(has_bad_exit);
            Ok(match Exit::of(&run.result) {
                Exit::Failure if !has_failed => Exit::Success,
                exit => exit,
            })
        })
    }
}

/// Leaves the terminal and the pace to the user. The script is played up to the first step that would take them.
fn hand_over(case: &mut Case) {
    let takes_over = |step: &Step| match &step.action {
        Action::Calls { calls, .. } => calls.iter().any(|call| call.approval.is_some()),
        _ => step.kind.is_at_terminal() || matches!(step.kind, StepKind::Signal | StepKind::Restart),
    };
    let scenario = &mut case.scenario;
    let others = scenario.conversations.iter_mut().map(|conversation| &mut conversation.script);
    for script in others.chain([&mut scenario.script]) {
        script.steps.truncate(script.steps.iter().position(takes_over).unwrap_or(usize::MAX));
        script.may_waive_last_answer = true;
    }
    (scenario.time, scenario.timeout, scenario.duration, scenario.agent.session) = (Time::Real, None, None, None);
    (case.snapshot, case.outline.exit) = (None, ExpectedExit::Code(0));
    case.outline.known_failures.clear();
}

fn has_bad_exit(scenario: &ScenarioResult) -> bool {
    scenario.checks.iter().any(|check| check.id == CheckId::Exit.to_string() && check.outcome != CheckOutcome::Held)
}

fn findings(scenario: &ScenarioResult) -> String {
    let mut shown = ScenarioResult { notes: Vec::new(), ..scenario.clone() };
    shown.failures.retain(|failure| failure.code.is_harness() || SHOWN_FAILURES.contains(&failure.code));
    terminal::traces(scenario) + &terminal::findings(&shown, None, &[])
}

fn users_window() -> Option<Window> {
    // A terminal that nobody has sized says 0 by 0, which counts as no size.
    let (columns, rows) = terminal_size::terminal_size().map_or((80, 24), |(width, height)| (width.0, height.0));
    (io::stdin().is_terminal() && io::stdout().is_terminal()).then_some(Window { rows, columns })
}

/// Gives every key to the shell once it starts. Until then, Ctrl-C still stops the preparing of the image.
struct ShellProgress {
    display: Display,
    has_window: bool,
    usual: RefCell<Option<Termios>>,
}

impl Progress for ShellProgress {
    fn say(&self, news: &str) {
        self.display.say(news);
    }

    fn build_log(&self, line: &str) {
        self.display.build_log(line);
    }

    fn began(&self, scenario: &str) {
        self.display.began(scenario);
        output::progress(&format!("This is the sandbox of {scenario}. `start-agent` runs the agent's command."));
        if let Some(mut settings) = tcgetattr(io::stdin()).ok().filter(|_| self.has_window) {
            self.usual.replace(Some(settings.clone()));
            cfmakeraw(&mut settings);
            let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, &settings);
        }
    }

    fn ended(&self, _: &ScenarioResult) {}
}

impl Drop for ShellProgress {
    fn drop(&mut self) {
        if let Some(usual) = self.usual.take() {
            let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, &usual);
        }
    }
}
