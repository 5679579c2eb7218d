//! One run: choose the engine, prepare the image, play the scenarios within the budget, and seal the evidence.

mod hashes;
mod identity;
mod options;
mod outcome;
mod passthrough;
mod places;
mod player;
mod progress;
mod record;
mod snapshots;
mod stopwatch;
mod subject;
mod surface;
mod transcript;

pub use options::{EngineChoice, Options};
pub use outcome::{Content, Run};
pub use passthrough::{Passthrough, Printed};
pub use places::is_within;
pub use player::Player;
pub use progress::Progress;
pub use snapshots::SnapshotMode;

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use futures_util::{StreamExt, stream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::contract::{Code, Finding, Masking};
use crate::host::suite::Suite;
use crate::verdict::compare::{self, RunFacts};
use crate::verdict::evidence::scenario_writer::line_of;
use crate::verdict::evidence::writer::BundleWriter;
use progress::interruption;
use record::Played;
use snapshots::Snapshots;
use stopwatch::Stopwatch;
use subject::Subject;

/// An error means that nothing ran, and no evidence was written.
pub async fn run(
    suite: &Suite,
    options: &Options,
    progress: &dyn Progress,
    interrupted: &CancellationToken,
) -> Result<Run> {
    let snapshots = Snapshots::open(suite, options.snapshot)?;
    let play = async |player: &Player<'_>, run: &mut Run| play_selected(player, suite, &snapshots, run).await;
    run_with(suite, options, progress, interrupted, play, |run| snapshots.settle(run)).await
}

/// A run on the image of `suite`, in which `play` chooses the scenarios. `settle` comes last, if all were played.
pub async fn run_with(
    suite: &Suite,
    options: &Options,
    progress: &dyn Progress,
    interrupted: &CancellationToken,
    play: impl AsyncFnOnce(&Player<'_>, &mut Run) -> Result<(), Finding>,
    settle: impl FnOnce(&mut Run),
) -> Result<Run> {
    let choice = subject::engine_for(suite, options.engine)?;
    options.keep_content_from_evidence()?;
    for case in &suite.selected {
        line_of(&player::start_event(case, Masking::Format2))
            .map_err(|limit| anyhow!("{} is too large: {limit}", case.outline.scenario))?;
    }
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

    let subject = Subject::prepare(suite, choice, &options.image, progress, interrupted).await;
    if let Ok(subject) = &subject {
        subject.engine_name().clone_into(&mut run.result.engine);
        run.result.prepare_ms = subject.prepare_ms;
        run.build_log.clone_from(&subject.build_log);
    }
    let stopping = TaskTracker::new();
    let played = match subject.as_ref().and_then(|subject| subject.image.as_ref()) {
        Ok(image) => {
            run.result.image = image.identity.clone();
            run.result.packages = image.packages.clone();
            let player = Player {
                blueprint: &image.blueprint,
                options,
                progress,
                interrupted,
                writer: &writer,
                budget: options.budget.unwrap_or(suite.budget),
                clock: &Stopwatch::start(),
                stopping: &stopping,
            };
            let played = play(&player, &mut run).await;
            run.result.duration_ms = player.clock.elapsed().as_millis() as u64;
            if interrupted.is_cancelled() { Err(interruption()) } else { played }
        }
        Err(failure) => Err(failure.clone()),
    };
    match played {
        Ok(()) => {
            hold_to_baseline(options, &mut run);
            settle(&mut run);
        }
        Err(failure) => run.result.failures.push(failure),
    }
    seal(&writer, options, &mut run);

    log::debug!("sealed {}; waiting for {} sandboxes to stop", run.folder.display(), stopping.len());
    stopping.close();
    stopping.wait().await;
    if let Ok(subject) = subject {
        subject.close().await;
    }
    Ok(run)
}

/// Plays the scenarios side by side.
async fn play_selected(
    player: &Player<'_>,
    suite: &Suite,
    snapshots: &Snapshots<'_>,
    run: &mut Run,
) -> Result<(), Finding> {
    let cases = suite.selected.iter().enumerate();
    let plays = cases.map(async |(index, case)| (index, player.play(suite, case, snapshots.masking_for(case)).await));
    let played: BTreeMap<usize, Played> = stream::iter(plays).buffer_unordered(player.options.jobs()).collect().await;

    let mut unwritten = None;
    for played in played.into_values() {
        unwritten = unwritten.or(played.unwritten);
        run.content.insert(played.result.name.clone(), played.content);
        run.result.scenarios.push(played.result);
    }
    let unwritten = unwritten.map(|error| format!("cannot write the evidence or the transcript: {error}"));
    run.result.failures.extend(unwritten.map(|problem| Finding::new(Code::HarnessEvidence, problem)));
    Ok(())
}

fn hold_to_baseline(options: &Options, run: &mut Run) {
    if let Some((baseline, fail_on)) = &options.baseline {
        let comparison =
            compare::compare(&baseline.within_selection_of(&run.result), &RunFacts::of_result(&run.result), fail_on);
        run.result.failures.extend(comparison.failure());
        run.comparison = Some(comparison);
    }
}

/// If this fails, the result on disk stays the FAIL that the folder began with.
fn seal(writer: &BundleWriter, options: &Options, run: &mut Run) {
    run.result.status = run.result.earned();
    if let Err(error) = writer.finish(&mut run.result, run.comparison.as_ref(), options.key.as_ref()) {
        run.result.failures.push(Finding::new(Code::HarnessEvidence, format!("{error:#}")));
        run.result.status = run.result.earned();
    }
}
