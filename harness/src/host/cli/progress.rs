//! A run as it goes, on standard error: one live line on a terminal, and plain lines elsewhere.

use std::cell::{OnceCell, RefCell};
use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::output;
use crate::contract::ScenarioResult;
use crate::host::cli::terminal;
use crate::host::runner::Progress;
use crate::verdict::report::inline;

pub struct Display {
    is_live: bool,
    /// Whether to say when scenarios begin and end.
    narrates: bool,
    line: OnceCell<ProgressBar>,
    running: RefCell<Vec<String>>,
    status: RefCell<String>,
    total: usize,
}

impl Display {
    /// Without a number of scenarios, only preparation is shown.
    pub fn new(scenarios: Option<usize>) -> Self {
        let is_live = std::io::stderr().is_terminal() && std::env::var("TERM").is_ok_and(|name| name != "dumb");
        Self {
            is_live,
            narrates: scenarios.is_some(),
            line: OnceCell::new(),
            running: RefCell::default(),
            status: RefCell::default(),
            total: scenarios.unwrap_or(0),
        }
    }

    fn live_line(&self) -> &ProgressBar {
        self.line.get_or_init(|| {
            let line = ProgressBar::new_spinner()
                .with_style(ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}").expect("a valid template"));
            line.enable_steady_tick(Duration::from_millis(120));
            line
        })
    }

    fn show_running(&self) {
        let line = self.live_line();
        line.set_message(format!(
            "{}/{} done; running {}",
            line.position(),
            self.total,
            self.running.borrow().join(", ")
        ));
    }

    /// For work that is not a fixed list of scenarios. Off a terminal, only a line that has changed is shown.
    pub fn show_status(&self, status: &str) {
        match self.is_live {
            true => self.live_line().set_message(status.to_owned()),
            false if self.status.replace(status.to_owned()) != status => output::progress(status),
            false => {}
        }
    }

    /// Keeps the live line out of the way of something that prints.
    pub fn suspend(&self, print: impl FnOnce()) {
        match self.line.get() {
            Some(line) => line.suspend(print),
            None => print(),
        }
    }

    fn clear(&self) {
        self.line.get().into_iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.clear();
    }
}

impl Progress for Display {
    fn say(&self, news: &str) {
        self.suspend(|| output::progress(news));
    }

    fn build_log(&self, line: &str) {
        let line = format!("image: {}", inline(&anstream::adapter::strip_str(line).to_string()));
        if self.is_live { self.live_line().set_message(line) } else { output::progress(&line) }
    }

    fn began(&self, scenario: &str) {
        match (self.narrates, self.is_live) {
            (false, _) => self.clear(),
            (true, false) => output::progress(&format!("running {scenario}")),
            (true, true) => {
                self.running.borrow_mut().push(scenario.to_owned());
                self.show_running();
            }
        }
    }

    fn ended(&self, scenario: &ScenarioResult) {
        match (self.narrates, self.is_live) {
            (false, _) => {}
            (true, false) => {
                output::progress(&format!("finished {}: {}", scenario.name, terminal::verdict(scenario.status)))
            }
            (true, true) => {
                self.running.borrow_mut().retain(|name| *name != scenario.name);
                self.live_line().inc(1);
                self.show_running();
            }
        }
    }
}
