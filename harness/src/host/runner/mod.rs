//! One run: choose the engine, prepare the image, play the scenarios within the budget, and seal the evidence.

mod hashes;
mod identity;
mod options;
mod outcome;
mod passthrough;
mod places;
mod record;
mod sandbox;
mod snapshots;
mod stopwatch;
mod transcript;

pub use options::{EngineChoice, Options};
pub use outcome::{Content, Run};
pub use passthrough::{Passthrough, Printed};
pub use places::is_within;
pub use snapshots::SnapshotMode;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::{StreamExt, stream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::contract::{Code, Finding, ScenarioResult};
use crate::host::engine::Engine;
use crate::host::engine::docker::Docker;
use crate::host::engine::local::Local;
use crate::host::image::{self, Prepared};
use crate::host::suite::Suite;
use crate::plumbing::redact;
use crate::verdict::compare::{self, RunFacts};
use crate::verdict::evidence::scenario_writer::line_of;
use crate::verdict::evidence::writer::BundleWriter;
use record::Played;
use snapshots::Snapshots;
use stopwatch::Stopwatch;

/// How much of a failed build's log is shown.
const LOG_LINES: usize = 20;

/// Whoever shows a run as it goes.
pub trait Progress {
    fn say(&self, news: &str);
    fn build_log(&self, line: &str);
    fn began(&self, scenario: &str);
    fn ended(&self, scenario: &ScenarioResult);
}

/// An error means that nothing ran, and no evidence was written.
pub async fn run(
    suite: &Suite,
    options: &Options,
    progress: &dyn Progress,
    interrupted: &CancellationToken,
) -> Result<Run> {
    let needs_docker = suite.image.from.is_some() || suite.image.dockerfile.is_some();
    ensure!(
        !needs_docker || options.engine != EngineChoice::Local,
        "--image, `image.from` and `image.dockerfile` need Docker, not `--engine local`"
    );
    let choice = if needs_docker { EngineChoice::Docker } else { options.engine };
    options.keep_content_from_evidence()?;
    for case in &suite.selected {
        line_of(&sandbox::start_event(case))
            .map_err(|limit| anyhow!("{} is too large: {limit}", case.outline.scenario))?;
    }
    let snapshots = Snapshots::open(suite, options.snapshot)?;
    let result = identity::of_run(suite, options, choice)?;
    log::debug!(
        "running {} of {} scenarios, beside {} files",
        suite.selected.len(),
        suite.scenario_names.len(),
        result.suite.files.len()
    );
    if let Some(transcript) = &options.transcript {
        std::fs::create_dir_all(transcript).with_context(|| format!("cannot make {}", transcript.display()))?;
    }
    let writer = match &options.out {
        Some(folder) => BundleWriter::create(folder, options.overwrite, &result),
        None => BundleWriter::create_default(&result).context("cannot keep evidence here; choose a folder with --out"),
    }?;
    let mut run = Run { result, folder: writer.folder().to_owned(), ..Run::default() };
    let session = Session { suite, options, progress, interrupted, writer: &writer, stopping: TaskTracker::new() };
    let began = Instant::now();
    let engine = session.unless_interrupted(Code::HarnessEngine, open_engine(choice, progress)).await;
    let played = match &engine {
        Ok(engine) => session.play(engine, began, &mut run).await,
        Err(failure) => Err(failure.clone()),
    };
    match played {
        Ok(()) => snapshots.settle(&mut run),
        Err(failure) => run.result.failures.push(failure),
    }
    session.seal(&mut run);
    log::debug!("sealed {}; waiting for {} sandboxes to stop", run.folder.display(), session.stopping.len());
    session.stopping.close();
    session.stopping.wait().await;
    if let Ok(engine) = engine {
        engine.close().await;
    }
    Ok(run)
}

pub async fn open_engine(choice: EngineChoice, progress: &dyn Progress) -> Result<Engine> {
    match choice {
        EngineChoice::Local => Local::open().await.map(Engine::Local),
        EngineChoice::Docker => Docker::open().await.map(Engine::Docker),
        EngineChoice::Auto => match Local::open().await {
            Ok(local) => Ok(Engine::Local(local)),
            Err(refusal) => {
                let docker =
                    Docker::open().await.map_err(|error| anyhow!("{error:#}\nand the local engine {refusal:#}"))?;
                progress.say("this machine refuses user namespaces, so proof uses Docker");
                Ok(Engine::Docker(docker))
            }
        },
    }
}

struct Session<'a> {
    suite: &'a Suite,
    options: &'a Options,
    progress: &'a dyn Progress,
    interrupted: &'a CancellationToken,
    writer: &'a BundleWriter,
    /// Taking a sandbox down is mostly waiting, so the next scenario and the sealing go ahead meanwhile.
    stopping: TaskTracker,
}

impl Session<'_> {
    fn budget(&self) -> Duration {
        self.options.budget.unwrap_or(self.suite.budget)
    }

    async fn unless_interrupted<T>(&self, code: Code, work: impl Future<Output = Result<T>>) -> Result<T, Finding> {
        match self.interrupted.run_until_cancelled(work).await {
            Some(Ok(done)) => Ok(done),
            Some(Err(error)) if !self.interrupted.is_cancelled() => {
                Err(Finding::new(code, redact::urls(&format!("{error:#}"))))
            }
            _ => Err(interruption()),
        }
    }

    async fn play(&self, engine: &Engine, began: Instant, run: &mut Run) -> Result<(), Finding> {
        engine.name().clone_into(&mut run.result.engine);
        let log = Mutex::new(VecDeque::new());
        let keep_line = |line: &str| {
            let (line, mut log) = (redact::urls(line), log.lock().expect("one thread"));
            self.progress.build_log(&line);
            log.push_front(line);
            log.truncate(LOG_LINES);
        };
        let prepared = self
            .unless_interrupted(Code::HarnessBuild, image::prepare(engine, self.suite, &self.options.image, &keep_line))
            .await;
        run.result.prepare_ms = began.elapsed().as_millis() as u64;
        log::debug!("preparing the image on the {} engine took {} ms", engine.name(), run.result.prepare_ms);
        match prepared {
            Ok(prepared) => self.play_scenarios(prepared, run).await,
            Err(failure) => {
                run.build_log = log.into_inner().unwrap_or_default().into_iter().rev().collect();
                Err(failure)
            }
        }
    }

    async fn play_scenarios(&self, prepared: Prepared, run: &mut Run) -> Result<(), Finding> {
        (run.result.image, run.result.packages) = (prepared.identity, prepared.packages);
        let clock = Stopwatch::start();
        let jobs = self.options.jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let plays = self
            .suite
            .selected
            .iter()
            .enumerate()
            .map(async |(index, case)| (index, self.play_scenario(case, &prepared.blueprint, &clock).await));
        let played: BTreeMap<usize, Played> = stream::iter(plays).buffer_unordered(jobs).collect().await;
        run.result.duration_ms = clock.elapsed().as_millis() as u64;

        let mut unwritten = None;
        for played in played.into_values() {
            unwritten = unwritten.or(played.unwritten);
            run.content.insert(played.result.name.clone(), played.content);
            run.result.scenarios.push(played.result);
        }
        if self.interrupted.is_cancelled() {
            return Err(interruption());
        }
        if let Some((baseline, fail_on)) = &self.options.baseline {
            let comparison = compare::compare(
                &baseline.within_selection_of(&run.result),
                &RunFacts::of_result(&run.result),
                fail_on,
            );
            run.result.failures.extend(comparison.failure());
            run.comparison = Some(comparison);
        }
        let unwritten = unwritten.map(|error| format!("cannot write the evidence or the transcript: {error}"));
        run.result.failures.extend(unwritten.map(|problem| Finding::new(Code::HarnessEvidence, problem)));
        Ok(())
    }

    /// If this fails, the result on disk stays the FAIL that the folder began with.
    fn seal(&self, run: &mut Run) {
        run.result.status = run.result.earned();
        if let Err(error) = self.writer.finish(&mut run.result, run.comparison.as_ref(), self.options.key.as_ref()) {
            run.result.failures.push(Finding::new(Code::HarnessEvidence, format!("{error:#}")));
            run.result.status = run.result.earned();
        }
    }
}

fn interruption() -> Finding {
    Finding::new(Code::HarnessInterrupted, "the run was interrupted")
}
