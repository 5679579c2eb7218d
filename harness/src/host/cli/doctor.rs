//! `proof doctor`.

use anyhow::Result;
use clap::Args;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::progress::Display;
use super::{Exit, output, signals};
use crate::contract::{EventKind, Sensor, Verdict};
use crate::host::engine::docker::Docker;
use crate::host::engine::local::Local;
use crate::host::image::default_base;
use crate::host::runner::{self, EngineChoice, Options};
use crate::host::suite::{Choices, Suite};
use crate::verdict::evidence::bundle::Bundle;
use crate::verdict::report::printable;

const SENSORS: [(Sensor, &str, &str); 3] = [
    (
        Sensor::Tracer,
        "tracing",
        "run proof outside any debugger, with kernel.yama.ptrace_scope below 3, and under no seccomp profile that denies ptrace",
    ),
    (
        Sensor::Capture,
        "capture",
        "the kernel needs packet sockets (`modprobe af_packet`), and no seccomp profile or service setting may deny them",
    ),
    (Sensor::Dns, "resolver", "no security module may keep proof from port 53 on the sandbox's loopback"),
];

/// Try namespaces, tracing, capture and Docker on this machine
///
/// The exit code is 0 if at least one engine works, and 3 if none does.
#[derive(Args)]
pub struct Doctor {
    /// Try Docker with this image [default: the default base, if the daemon has it]
    #[arg(long, value_name = "NAME")]
    image: Option<String>,
}

fn say(what: &str, outcome: Result<String, String>) -> bool {
    let (mark, text) = outcome.as_ref().map_or_else(|problem| ("FAILED", problem), |remark| ("ok", remark));
    output::print(
        &(format!("{mark:<8}{what:<18}{}", printable(text).replace('\n', "\n        ")).trim_end().to_owned() + "\n"),
    );
    outcome.is_ok()
}

impl Doctor {
    pub fn execute(self) -> Result<Exit> {
        signals::interruptible(async |interrupted| {
            let namespaces = Local::open().await.map(|_| String::new()).map_err(|error| format!("{error:#}"));
            let local_works = say("local namespaces", namespaces) && try_scenario("local", None, interrupted).await?;
            let docker_works = self.try_docker(interrupted).await?;
            let conclusion = match (local_works, docker_works) {
                (true, true) => "both engines work",
                (true, false) => "the local engine works",
                (false, true) => "the Docker engine works",
                (false, false) => "no engine was seen to work",
            };
            output::print(&format!("{conclusion}\n"));
            Ok(if local_works || docker_works { Exit::Success } else { Exit::Harness })
        })
    }

    async fn try_docker(&self, interrupted: &CancellationToken) -> Result<bool> {
        let docker = match Docker::open().await {
            Ok(docker) => docker,
            Err(error) => return Ok(say("docker daemon", Err(format!("{error:#}")))),
        };
        say("docker daemon", Ok(docker.version.clone()));
        let has_default = docker.find(&default_base()).await.is_ok_and(|image| image.is_some());
        docker.close().await;
        if self.image.is_none() && !has_default {
            output::print(&format!(
                "untried docker container  name an image with --image, or pull {}\n",
                default_base()
            ));
            return Ok(false);
        }
        try_scenario("docker", Some(self.image.clone().unwrap_or_else(default_base)), interrupted).await
    }
}

/// Runs a real scenario, and says how each sensor fared in it.
async fn try_scenario(engine: &str, image: Option<String>, interrupted: &CancellationToken) -> Result<bool> {
    let (folder, choice) =
        (tempfile::tempdir()?, if image.is_some() { EngineChoice::Docker } else { EngineChoice::Local });
    let steps = json!([{ "call": { "tool": "drop.list_capabilities" } }, { "say": "Done." }]);
    let suite = json!({ "agent": { "use": "direct" }, "servers": { "drop": { "builtin": "consent" } }, "scenarios": { "doctor": { "steps": steps } } });
    let suite = Suite::from_text(
        "doctor",
        &folder.path().join("doctor"),
        suite.to_string(),
        &Choices { image, ..Choices::default() },
    )?;
    let options = Options { engine: choice, out: Some(folder.path().join("evidence")), ..Options::default() };
    let run = runner::run(&suite, &options, &Display::new(None), interrupted).await?;
    let events: Vec<EventKind> =
        Bundle::open(&run.folder)?.events("doctor").into_iter().flatten().flatten().map(|event| event.what).collect();
    for (sensor, name, remedy) in SENSORS {
        let fault = events.iter().find_map(|event| match event {
            EventKind::SensorFault { sensor: faulty, problem } if *faulty == sensor => {
                Some(format!("{problem}\nhelp: {remedy}"))
            }
            _ => None,
        });
        if fault.is_some() || events.contains(&EventKind::Control { sensor }) {
            say(&format!("{engine} {name}"), fault.map_or(Ok(String::new()), Err));
        }
    }
    let problem = run.result.all_failures().next().map(|failure| failure.message.clone()).unwrap_or_default();
    Ok(say(
        &format!("{engine} scenario"),
        if run.result.status == Verdict::Pass { Ok(String::new()) } else { Err(problem) },
    ))
}
