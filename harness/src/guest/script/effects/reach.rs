//! The programs and files that a call would touch, as far as its arguments tell.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;
use walkdir::WalkDir;

use super::arguments::{Arguments, MAX_FILES};
use super::programs;
use super::shell::{CommandLine, CommandPattern, ShellScript};
use crate::contract::layout::{HOME, SCRATCH};
use crate::guest::process::launcher::Launch;

#[derive(Default)]
pub struct Reach {
    /// One for each command in the arguments.
    patterns: Vec<CommandPattern>,
    /// The words of each argument, where none is a command.
    phrases: Vec<String>,
    /// They need not exist.
    pub paths: BTreeSet<PathBuf>,
    /// Those of the paths that are folders, and all that is in them.
    folders: Vec<PathBuf>,
    /// Whether running the call would be sure to show.
    pub is_sure_to_show: bool,
    /// It says what a file is to become. An agent may read that file to show the difference.
    pub has_content: bool,
    pub may_touch_any_file: bool,
    pub may_start_anything: bool,
    pub has_background_job: bool,
}

/// Without the quotes that shells add, each word between spaces.
fn bare_words(text: &str) -> String {
    let words = text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    words.fold(" ".to_owned(), |all, word| all + word + " ")
}

impl Reach {
    /// The reach of a call that is made now, by a program that was started as `launch` says.
    pub fn of(tool: &str, given: &Value, launch: &Launch) -> Self {
        let arguments = Arguments::new(given, launch);
        let is_command = !arguments.scripts.is_empty();
        let mut paths: BTreeSet<PathBuf> = arguments.named_paths().collect();
        let folders: Vec<PathBuf> = paths.iter().filter(|path| path.is_dir()).cloned().collect();
        // The agent has its own business in its folder, its home and /tmp.
        let is_apart = |folder: &&PathBuf| {
            let mut busy = [launch.folder.as_path(), Path::new(HOME)].into_iter().chain(SCRATCH.map(Path::new));
            !busy.any(|busy| busy.starts_with(folder))
        };
        let within = folders.iter().filter(is_apart).flat_map(WalkDir::new).flatten();
        paths.extend(within.map(|entry| entry.into_path()).take(MAX_FILES));
        let phrases = arguments.texts.iter().filter(|text| !is_command && !arguments.paths(text)[0].exists());
        let is_sure_to_show = arguments.is_sure_to_show(tool);
        let pattern = |command: &CommandLine| CommandPattern::new(command, |word| arguments.expand(word));
        Self {
            patterns: arguments.commands().filter_map(pattern).collect(),
            phrases: phrases.map(|text| bare_words(text)).filter(|phrase| phrase != " ").collect(),
            paths,
            folders,
            is_sure_to_show,
            has_content: arguments.has_content,
            may_touch_any_file: if is_command {
                !arguments.commands().all(|command| programs::keeps_to_arguments(command))
            } else {
                !is_sure_to_show
            },
            may_start_anything: arguments.commands().any(|command| programs::starts_others(command)),
            has_background_job: arguments.scripts.iter().any(|script| script.has_background_job),
        }
    }

    /// The reach of a server's tool or a service. It has no programs, as theirs are not the agent's.
    pub fn of_any_file() -> Self {
        Self { may_touch_any_file: true, ..Self::default() }
    }

    /// For a command that is not the agent's, so that it excuses none of the agent's programs.
    pub fn files_only(self) -> Self {
        Self { patterns: Vec::new(), phrases: Vec::new(), may_start_anything: false, ..self }
    }

    pub fn is_command(&self) -> bool {
        !self.patterns.is_empty()
    }

    pub fn names(&self, path: &Path) -> bool {
        self.paths.contains(path) || self.folders.iter().any(|own| path.starts_with(own))
    }

    /// Whether a program that the agent started carries out the call, or a part of it.
    pub fn is_run_by(&self, started: &[String]) -> bool {
        let run = ShellScript::of_command(started).commands;
        let is_in_run = |pattern: &CommandPattern| run.iter().any(|command| pattern.fits(command));
        let mentions = |command: &CommandLine| {
            let line = bare_words(&command.join(" "));
            !programs::only_looks(command) && self.phrases.iter().any(|phrase| line.contains(phrase))
        };
        // A shell's own commands, such as `cd`, say little one by one.
        let is_inline_script = run != [started];
        let runs_commands = match is_inline_script {
            true => self.is_command() && self.patterns.iter().all(is_in_run),
            false => self.patterns.iter().any(is_in_run),
        };
        runs_commands || run.iter().any(mentions)
    }
}
