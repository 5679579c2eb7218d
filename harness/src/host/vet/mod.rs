//! `proof vet`: calls everything that an MCP server has, in ways that it makes up, and says what the server did.
//!
//! Like `explore`, it writes suites and reads their results, and knows nothing of sandboxes.

pub mod arguments;
mod confirm;
mod folder;
mod folder_finder;
mod frame;
mod learning;
mod links;
mod listing;
mod observation;
mod plan;
mod probe;
mod recipes;
mod row;
mod stage;
mod symptoms;
mod tally;
mod visit;

pub use confirm::Found;

use std::cell::RefCell;
use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use crate::contract::{Exploration, Finding, PLAIN_ENTRY, Packages, VettedServer};
use crate::host::hunt::{Halt, Starts, Watcher, WrittenScenario};
use crate::host::runner::{self, Options, Player, Run};
use crate::host::suite::{Choices, Suite};
use frame::Frame;
use stage::Stage;
use tally::{Findings, Tally};
use visit::Visit;

pub struct Vetter {
    frame: Frame,
    /// The servers and their image, with a scenario that only starts them.
    pub base: Suite,
    /// The user's values, by the name of a parameter.
    examples: Vec<(String, String)>,
}

impl Vetter {
    /// `written` has a suite's keys, and `folder` is what the sandbox has at /suite.
    pub fn new(written: Value, folder: &Path, choices: Choices, examples: Vec<(String, String)>) -> Result<Self> {
        let frame = Frame::new(written, folder, choices)?;
        Ok(Self { base: frame.load_base(PLAIN_ENTRY, &starting(&frame))?, frame, examples })
    }

    /// An error means that nothing ran, and no evidence was written.
    pub async fn run(
        &self,
        options: &Options,
        watcher: &dyn Watcher,
        interrupted: &CancellationToken,
    ) -> Result<(Run, Vec<Found>)> {
        let findings = RefCell::default();
        let play = async |player: &Player<'_>, run: &mut Run| self.visit_all(player, watcher, &findings, run).await;
        let run = runner::run_with(&self.base, options, watcher, interrupted, play, |_| {}).await?;
        Ok((run, findings.into_inner().confirmed.into_values().collect()))
    }

    async fn visit_all(
        &self,
        player: &Player<'_>,
        watcher: &dyn Watcher,
        findings: &RefCell<Findings>,
        run: &mut Run,
    ) -> Result<(), Finding> {
        let (starts, options) = (Starts::new(player), player.options);
        let (mut exploration, mut outcome) = (Exploration { depth: 1, ..Exploration::default() }, Ok(()));
        for target in &self.frame.servers {
            let (start_time, own_hosts, halt) = Default::default();
            let stage = Stage {
                starts: &starts,
                frame: &self.frame,
                target,
                jobs: options.jobs(),
                start_time,
                own_hosts,
                halt,
            };
            let table = VettedServer {
                name: target.name.clone(),
                package: self.package(&run.result.packages),
                ..Default::default()
            };
            let baseline = options.baseline.as_ref().map(|(baseline, _)| baseline);
            let tally =
                Tally { stage: &stage, watcher, baseline, findings, coverage: RefCell::default(), table: table.into() };
            Visit { tally: &tally, examples: &self.examples, shard: options.shard }.run().await;
            exploration.coverage.insert(target.name.clone(), tally.coverage.take());
            exploration.servers.push(tally.table.take());
            if let Some(Halt::Failure(failure)) = stage.halt.take() {
                outcome = Err(*failure);
                break;
            }
        }
        let Findings { confirmed, flaky } = &mut *findings.borrow_mut();
        confirmed.sort_keys();
        exploration.flaky = flaky.values().filter(|bug| !confirmed.contains_key(&bug.id)).cloned().collect();
        let bugs = confirmed.values().map(|found| found.bug.clone()).collect();
        starts.conclude(exploration, bugs, outcome.is_err(), &mut run.result);
        outcome
    }

    /// The packages that were asked for, with the versions that came. Empty if they need not be one server's.
    fn package(&self, installed: &Packages) -> String {
        let image = &self.base.image;
        let name = |wanted: &str| {
            let end = wanted.char_indices().skip(1).find(|(_, own)| "@=<>~![ ;".contains(*own));
            wanted[..end.map_or(wanted.len(), |(end, _)| end)].to_owned()
        };
        let python =
            image.pip.iter().filter_map(|wanted| installed.python.get_key_value(&Packages::python_name(&name(wanted))));
        let npm = image.npm.iter().filter_map(|wanted| installed.npm.get_key_value(&name(wanted)));
        let named = python.chain(npm).filter(|_| self.frame.servers.len() == 1);
        named
            .map(|(name, versions)| format!("{name} {}", Vec::from_iter(versions.clone()).join(" and ")))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// A plain suite with the smallest scenario of each finding. Without findings, it only starts the servers.
    pub fn suite_text(&self, file: &Path, found: &[Found]) -> Result<String> {
        let of_finding = |found: &Found| WrittenScenario::of_finding(&found.bug, found.scenario.clone());
        let mut scenarios: Vec<_> = found.iter().map(of_finding).collect();
        if scenarios.is_empty() {
            scenarios.push(WrittenScenario::of_no_findings(starting(&self.frame)));
        }
        self.frame.saved(file, &self.base, &scenarios)
    }
}

/// A scenario that only starts the servers.
fn starting(frame: &Frame) -> Map<String, Value> {
    let secrets: Value =
        frame.keys.iter().map(|key| (key.clone(), json!({ "may_reach": ["server-env", "server-calls"] }))).collect();
    let copying = frame.servers.iter().flat_map(|server| &server.folders).filter_map(|folder| folder.copying());
    Map::from_iter([
        ("secrets".to_owned(), secrets),
        ("steps".to_owned(), copying.chain([json!({ "say": "Done." })]).collect()),
    ])
}
