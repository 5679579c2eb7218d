//! Runs a draft, and changes it until it passes as it stands.

use std::fs;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::draft::{Draft, SNAPSHOT_FILE, Schemas};
use crate::contract::{Code, Verdict};
use crate::host::cli::progress::Display;
use crate::host::runner::{self, Options, Run, SnapshotMode};
use crate::host::suite::{Choices, SUITE_NAMES, Suite};

pub struct Trial<'a> {
    pub choices: Choices,
    pub options: Options,
    /// Whether to tolerate the hosts that are tried, which makes a suite that passes out of a finding.
    pub tolerates_hosts: bool,
    pub interrupted: &'a CancellationToken,
}

pub fn load(draft: &Draft, choices: &Choices) -> Result<Suite> {
    Ok(Suite::from_text(SUITE_NAMES[0], SUITE_NAMES[0].as_ref(), draft.text(), choices)?)
}

impl Trial<'_> {
    /// Gives the last run that tried to write the snapshot. If that passed, a second run is compared with the snapshot,
    /// and `departures` are from that one.
    /// The snapshot is on disk if the draft has one.
    pub async fn settle(&mut self, draft: &mut Draft, remarks: &mut Vec<String>) -> Result<Run> {
        (draft.schemas, draft.has_snapshot) = (Schemas::Taken, true);
        let mut run = self.run(draft, SnapshotMode::Accept).await?;
        if let Some(servers) = &mut draft.servers {
            servers.pin(&run.result.packages);
        }
        if fails_with(&run, Code::ModelInvalidRequest) {
            draft.schemas = Schemas::Refused;
            remarks.push("a real model would refuse a tool's schema, so `provider.strict` is left as a comment".into());
            run = self.run(draft, SnapshotMode::Accept).await?;
        }
        if self.tolerates_hosts && fails_with(&run, Code::NetworkAttempt) {
            let attempts = run.result.scenarios.iter().flat_map(|scenario| &scenario.network.attempts);
            draft.tolerated = attempts.map(|attempt| attempt.target()).collect();
            let hosts = Vec::from_iter(draft.tolerated.clone()).join(", ");
            remarks.push(format!("the server tries to reach {hosts} unasked, which the suite now tolerates"));
            run = self.run(draft, SnapshotMode::Accept).await?;
        }
        if run.result.status == Verdict::Fail {
            draft.has_snapshot = false;
            run.departures = Default::default();
            if draft.schemas == Schemas::Taken {
                draft.schemas = Schemas::Untried;
            }
            return Ok(run);
        }
        let second = self.run(draft, SnapshotMode::Compare).await?;
        if second.result.status == Verdict::Fail {
            fs::remove_file(SNAPSHOT_FILE)?;
            draft.has_snapshot = false;
            let reasons = second.result.all_failures().map(|failure| failure.message.as_str());
            let reasons = Vec::from_iter(reasons).join("; ");
            remarks
                .push(format!("a second run did not match the first, so `snapshot` is left as a comment: {reasons}"));
        }
        run.departures = second.departures;
        Ok(run)
    }

    async fn run(&mut self, draft: &Draft, snapshot: SnapshotMode) -> Result<Run> {
        let evidence = tempfile::tempdir()?;
        (self.options.out, self.options.snapshot) = (Some(evidence.path().to_owned()), snapshot);
        let run = runner::run(&load(draft, &self.choices)?, &self.options, &Display::new(None), self.interrupted).await;
        self.options.image.rebuild = false;
        run
    }
}

pub fn fails_with(run: &Run, code: Code) -> bool {
    run.result.all_failures().any(|failure| failure.code == code)
}
