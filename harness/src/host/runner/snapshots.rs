//! Holds a run to the suite's snapshot files, or rewrites its part of them.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::outcome::Run;
use super::surface::Surface;
use crate::contract::{Code, Finding, Masking, Verdict};
use crate::host::suite::{Case, Suite, read_as_json};
use crate::verdict::evidence::writer::STAGING_PREFIX;
use crate::verdict::report::scenario_list;
use crate::verdict::snapshot::{Departures, MAX_BYTES, Observed, Snapshot};

/// The key of an agent that is a command, with no profile.
const NO_PROFILE: &str = "agent";
const MAX_NAMED_TEXTS: usize = 5;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum SnapshotMode {
    #[default]
    Compare,
    Accept,
    Ignore,
}

pub struct Snapshots<'a> {
    suite: &'a Suite,
    mode: SnapshotMode,
    files: BTreeMap<&'a Path, Snapshot>,
}

impl<'a> Snapshots<'a> {
    /// Reads them before anything runs, as a damaged one is bad input.
    pub fn open(suite: &'a Suite, mode: SnapshotMode) -> Result<Self> {
        let mut files = BTreeMap::new();
        for path in suite.selected.iter().filter_map(|case| case.snapshot.as_deref()) {
            if mode != SnapshotMode::Ignore && !files.contains_key(path) {
                files.insert(path, read(path)?);
            }
        }
        ensure!(
            mode != SnapshotMode::Accept || !files.is_empty(),
            "there is no snapshot to accept\nhelp: add `snapshot: proof.snapshot.yaml` to the suite"
        );
        Ok(Self { suite, mode, files })
    }

    /// The masking that wrote the scenario's part of its snapshot, or the current one if this run rewrites that.
    pub fn masking_for(&self, case: &Case) -> Masking {
        match case.snapshot.as_deref().and_then(|path| self.files.get(path)) {
            Some(snapshot) if self.mode == SnapshotMode::Compare => {
                snapshot.masking(self.profile(), &case.outline.scenario)
            }
            _ => Masking::Current,
        }
    }

    /// Comes after every other judgement, as only a run that otherwise passes is accepted.
    pub fn settle(&self, run: &mut Run) {
        if self.files.is_empty() {
            return;
        }
        let is_too_large =
            |case: &&Case| surface_of(run, &case.outline.scenario, self.masking_for(case)).is_too_large();
        if let Some(case) = self.suite.selected.iter().find(is_too_large) {
            let name = &case.outline.scenario;
            let message = format!("what {name} tells the model is over 4 MiB, the limit for a snapshot");
            return run.result.failures.push(Finding::new(Code::Limit, message));
        }
        let otherwise_passes = run.result.earned() == Verdict::Pass;
        for (path, snapshot) in &self.files {
            let name = path.strip_prefix(&self.suite.folder).unwrap_or(path.file_name().unwrap_or_default().as_ref());
            let name = name.display().to_string();
            let observed = self.observed(path, run, |scenario| snapshot.masking(self.profile(), scenario));
            let departures = snapshot.compare(self.profile(), &observed);
            if self.mode == SnapshotMode::Compare {
                run.result.failures.extend(failure(&name, path.exists(), &departures));
            } else if !otherwise_passes {
                run.snapshot_news.push(format!("{name} is left as it was, as the run did not pass"));
            } else {
                match self.rewrite(path, self.observed(path, run, |_| Masking::Current), run.result.complete) {
                    Ok(true) => run.snapshot_news.push(format!("wrote {name}; review it, and commit it")),
                    Ok(false) => run.snapshot_news.push(format!("{name} is up to date")),
                    Err(error) => {
                        let message = format!("cannot write {name}: {error:#}");
                        run.result.failures.push(Finding::new(Code::HarnessEvidence, message));
                    }
                }
            }
            run.departures.differences.extend(departures.differences);
        }
    }

    fn profile(&self) -> &str {
        self.suite.profile.as_deref().unwrap_or(NO_PROFILE)
    }

    fn observed(&self, path: &Path, run: &Run, masking: impl Fn(&str) -> Masking) -> Vec<Observed> {
        let played = self.suite.selected.iter().zip(&run.result.scenarios);
        let own = played.filter(|(case, _)| case.snapshot.as_deref() == Some(path));
        own.map(|(_, result)| Observed::new(result, surface_of(run, &result.name, masking(&result.name)).texts()))
            .collect()
    }

    /// Says whether the file changed. Shards may be doing the same beside this run.
    fn rewrite(&self, path: &Path, observed: Vec<Observed>, is_whole_suite: bool) -> Result<bool> {
        let path = path.canonicalize().unwrap_or(path.to_owned());
        let folder = path.parent().context("it has no folder")?;
        fs::create_dir_all(folder)?;
        let lock = File::open(folder)?;
        lock.lock()?;
        let before = read(&path)?;
        let mut snapshot = before.clone();
        snapshot.accept(self.profile(), observed, is_whole_suite);
        if snapshot == before {
            return Ok(false);
        }
        let yaml = snapshot.to_yaml();
        ensure!(yaml.len() <= MAX_BYTES, "it would be over 4 MiB, the limit for a snapshot");
        let mut new = tempfile::Builder::new()
            .prefix(STAGING_PREFIX)
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        new.write_all(yaml.as_bytes())?;
        new.persist(&path)?;
        Ok(true)
    }
}

fn read(path: &Path) -> Result<Snapshot> {
    if !path.exists() {
        return Ok(Snapshot::default());
    }
    let parsed = read_as_json(path).map_err(anyhow::Error::from).and_then(Snapshot::from_document);
    parsed.with_context(|| format!("{} is not a snapshot; restore it, or delete it and use --accept", path.display()))
}

fn surface_of<'a>(run: &'a Run, scenario: &str, masking: Masking) -> &'a Surface {
    match masking {
        Masking::Current => &run.content[scenario].surface,
        Masking::Format2 => &run.content[scenario].format_2_surface,
    }
}

/// It names what changed and holds none of the text, as it goes into the evidence.
fn failure(file: &str, exists: bool, departures: &Departures) -> Option<Finding> {
    let mut names: Vec<&str> = departures.differences.iter().map(|difference| difference.name.as_str()).collect();
    names.dedup();
    let (named, others) = names.split_at(names.len().min(MAX_NAMED_TEXTS));
    let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
    let problems = [
        (!named.is_empty()).then(|| format!("differs from this run in {}{more}", named.join(", "))),
        (!departures.unrecorded.is_empty())
            .then(|| format!("has nothing for {}", scenario_list(&departures.unrecorded))),
    ];
    let problem = problems.into_iter().flatten().reduce(|first, second| format!("{first}, and {second}"))?;
    let message = format!("the snapshot {file} {}", if exists { &problem } else { "does not exist" });
    Some(
        Finding::new(Code::SnapshotChanged, message)
            .help("if this is expected, run again with --accept, and commit the file"),
    )
}
