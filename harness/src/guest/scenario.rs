//! One scenario from start to end: prove the sensors, run the subject, stop it, and close the record.

use std::fs::File;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::net::UdpSocket;
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::contract::{EventKind, Owner, Plan, Sandbox, Sensor};
use crate::guest::clock::Clock;
use crate::guest::process::launcher::Launch;
use crate::guest::process::programs::Programs;
use crate::guest::process::resources;
use crate::guest::process::services::Services;
use crate::guest::record::recorder::Recorder;
use crate::guest::scope;
use crate::guest::sensor::capture::PacketCapture;
use crate::guest::sensor::controls::{Controls, PATIENCE};
use crate::guest::sensor::files::Planted;
use crate::guest::sensor::tracer::Tracer;
use crate::guest::sensor::{kernel, resolver};
use crate::guest::stage::Stage;

const SAMPLE_EVERY: Duration = Duration::from_millis(100);

pub async fn run(plan: Plan, sandbox: Sandbox, frames: File) -> Result<()> {
    let recorder = Arc::new(Recorder::new(frames, &plan, &sandbox));
    let controls = Controls::new(recorder.clone());
    let clock = Clock::new(recorder.clone(), &plan.scenario);
    let tracer = Tracer::start(recorder.clone(), controls.clone(), &sandbox, &plan);
    tracer.set_clock(clock.clone());
    let scope = scope::initial(&plan, &sandbox, &recorder.secrets);
    let programs = Programs::new(recorder.clone(), tracer.clone(), sandbox);

    if let Some(sensors) = NetworkSensors::start(&programs, controls, &plan).await? {
        let mut stage = Stage {
            plan: &plan,
            programs: &programs,
            clock: clock.clone(),
            outside: None,
            agent: None,
            scope,
            prompt: String::new(),
            planted: Planted::default(),
            services: Services::default(),
        };
        tokio::select! {
            () = recorder.halted.cancelled() => {}
            () = supervise(&programs, &plan) => {}
            played = stage.play() => if let Err(error) = played {
                programs.report_failed_start(&Owner::Agent, &error);
            }
        }
        let Stage { planted, prompt, services, outside, agent, scope, .. } = stage;
        drop(services);
        tracer.kill(|_| true).await;
        if let Some(outside) = outside {
            outside.finish().await;
        }
        match timeout(PATIENCE, programs.all_read()).await {
            Ok(()) => drop(recorder.event(EventKind::Drained)),
            Err(_) => recorder.fault(Sensor::Tap, "something still holds the subject's output open"),
        }
        agent.iter().for_each(|agent| agent.judge_output(&scope, true));
        resources::check(&programs, &plan.limits);
        match planted.survey(&programs.sandbox.scratch(), &prompt, &recorder) {
            Ok(last_written) => clock.note_file_times(last_written),
            Err(error) => recorder.fault(Sensor::Files, error),
        }
        sensors.finish(&recorder).await;
    }
    recorder.close();
    Ok(())
}

/// A slow machine can take this long over a burst of queries that is still waiting.
const LAST_LOOKUPS: Duration = Duration::from_secs(60);

/// What is needed to close the network's record.
struct NetworkSensors {
    sentinel: UdpSocket,
    capture_drained: oneshot::Receiver<()>,
    no_route_before: u64,
}

impl NetworkSensors {
    /// Nothing, unless the sandbox is sealed and every sensor has seen its control event.
    async fn start(programs: &Programs, controls: Arc<Controls>, plan: &Plan) -> Result<Option<Self>> {
        let recorder = &programs.recorder;
        let (interfaces, routes) = (kernel::interfaces()?, kernel::routes()?);
        let is_sealed = interfaces == ["lo"] && routes.is_empty();
        recorder.event(EventKind::Sandbox {
            interfaces,
            routes,
            limits: resources::enforcement(&plan.limits, &programs.sandbox),
        });
        if !is_sealed {
            return Ok(None);
        }
        let sentinel = UdpSocket::bind("127.0.0.1:0").await?;
        let sentinel_port = sentinel.local_addr()?.port();
        let capture = PacketCapture {
            recorder: recorder.clone(),
            controls: controls.clone(),
            sentinel_port,
            max_packets: plan.limits.packets,
        };
        let (capture_open, capture_drained) = capture.start();
        if let Err(error) = resolver::start(recorder.clone(), programs.tracer.clone(), controls.clone()).await {
            recorder.fault(Sensor::Dns, error);
        }
        let no_route_before =
            kernel::no_route_count().inspect_err(|error| recorder.fault(Sensor::Counters, error)).unwrap_or(0);
        // It loads while the kernel opens the capture.
        let launcher = programs.spawn(&Owner::Proof, [Stdio::null(), Stdio::null(), Stdio::null()]);
        if capture_open.await.is_err() {
            // The capture's thread is about to say why.
            recorder.halted.cancelled().await;
        }
        let control = async { launcher?.start(&Launch::default()).await };
        match recorder.halted.run_until_cancelled(timeout(PATIENCE, control)).await {
            Some(Ok(Err(error))) if !recorder.halted.is_cancelled() => recorder.fault(Sensor::Tracer, error),
            _ => controls.await_all().await,
        }
        Ok((!recorder.halted.is_cancelled()).then_some(Self { sentinel, capture_drained, no_route_before }))
    }

    async fn finish(self, recorder: &Recorder) {
        match kernel::no_route_count() {
            Ok(count) => drop(recorder.event(EventKind::Counters { no_route: count - self.no_route_before })),
            Err(error) => recorder.fault(Sensor::Counters, error),
        }
        let answered = timeout(LAST_LOOKUPS, resolver::drain(&self.sentinel)).await;
        if let Err(error) = answered.unwrap_or_else(|_| Err(anyhow!("it no longer answers"))) {
            recorder.fault(Sensor::Dns, error);
        }
        if timeout(PATIENCE, self.capture_drained).await.is_err() {
            recorder.fault(Sensor::Capture, "it did not see the last packet");
        }
    }
}

/// Watches the clock and the resources. It ends when time is up.
async fn supervise(programs: &Programs, plan: &Plan) {
    let budget = Duration::from_millis(plan.budget_ms);
    let own = plan.scenario.timeout.filter(|own| *own < budget);
    let (recorder, allowed) = (&programs.recorder, own.unwrap_or(budget));
    while let Some(left) = allowed.checked_sub(recorder.started.elapsed()) {
        tokio::time::sleep(left.min(SAMPLE_EVERY)).await;
        resources::check(programs, &plan.limits);
        recorder.flush();
    }
    recorder.halt(EventKind::TimedOut { budget: own.is_none(), after_ms: allowed.as_millis() as u64 });
}
