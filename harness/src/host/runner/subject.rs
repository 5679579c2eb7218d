//! What is done once, however many scenarios are then played: open the engine, and prepare the subject's image.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use tokio_util::sync::CancellationToken;

use super::options::EngineChoice;
use super::progress::{Progress, interruption};
use crate::contract::{Code, Finding};
use crate::host::engine::Engine;
use crate::host::engine::docker::Docker;
use crate::host::engine::local::Local;
use crate::host::image::{self, Prepared};
use crate::host::suite::Suite;
use crate::plumbing::redact;
use crate::verdict::report::inline;

/// How much of a failed build's log is shown.
const LOG_LINES: usize = 20;

/// An open engine, with a suite's image on it.
pub struct Subject {
    engine: Engine,
    /// The image, or why it could not be built.
    pub image: Result<Prepared, Finding>,
    pub prepare_ms: u64,
    /// The end of a failed build's log.
    pub build_log: Vec<String>,
}

impl Subject {
    /// An error means that no engine could be opened.
    pub async fn prepare(
        suite: &Suite,
        choice: EngineChoice,
        options: &image::Options,
        progress: &dyn Progress,
        interrupted: &CancellationToken,
    ) -> Result<Self, Finding> {
        let began = Instant::now();
        let engine = unless_interrupted(interrupted, Code::HarnessEngine, open_engine(choice, progress)).await?;
        let log = Mutex::new(VecDeque::new());
        let keep = |line: &str| {
            let mut log = log.lock().expect("one thread");
            log.push_front(redact::urls(line));
            log.truncate(LOG_LINES);
        };
        let show = |line: &str| {
            progress.build_log(&redact::urls(line));
            keep(line);
        };
        let detail = |line: &str| {
            log::debug!("image: {}", inline(&redact::urls(line)));
            keep(line);
        };
        let image = unless_interrupted(
            interrupted,
            Code::HarnessBuild,
            image::prepare(&engine, suite, options, &show, &detail),
        )
        .await;
        let prepare_ms = began.elapsed().as_millis() as u64;
        log::debug!("preparing the image on the {} engine took {prepare_ms} ms", engine.name());
        let build_log = log.into_inner().unwrap_or_default().into_iter().rev().filter(|_| image.is_err()).collect();
        Ok(Self { engine, image, prepare_ms, build_log })
    }

    pub fn engine_name(&self) -> &str {
        self.engine.name()
    }

    /// Comes after the last sandbox has stopped.
    pub async fn close(self) {
        drop(self.image);
        self.engine.close().await;
    }
}

/// What the command line asked for, unless the suite's image needs Docker.
pub fn engine_for(suite: &Suite, asked: EngineChoice) -> Result<EngineChoice> {
    let needs_docker = suite.image.from.is_some() || suite.image.dockerfile.is_some();
    ensure!(
        !needs_docker || asked != EngineChoice::Local,
        "--image, `image.from` and `image.dockerfile` need Docker, not `--engine local`"
    );
    Ok(if needs_docker { EngineChoice::Docker } else { asked })
}

async fn unless_interrupted<T>(
    interrupted: &CancellationToken,
    code: Code,
    work: impl Future<Output = Result<T>>,
) -> Result<T, Finding> {
    match interrupted.run_until_cancelled(work).await {
        Some(Ok(done)) => Ok(done),
        Some(Err(error)) if !interrupted.is_cancelled() => Err(Finding::new(code, redact::urls(&format!("{error:#}")))),
        _ => Err(interruption()),
    }
}

async fn open_engine(choice: EngineChoice, progress: &dyn Progress) -> Result<Engine> {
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
