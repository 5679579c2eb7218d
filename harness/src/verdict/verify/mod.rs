//! Checks archived evidence, and judges its events again.

mod exploration;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use ssh_key::PublicKey;

use crate::contract::*;
use crate::plumbing::digest;
use crate::verdict::evidence::bundle::{Bundle, read_file, read_json};
use crate::verdict::evidence::manifest::Manifest;
use crate::verdict::evidence::*;
use crate::verdict::judge::Judge;

pub struct Verified {
    pub bundle: Bundle,
    pub files: usize,
    pub events: u64,
    /// Matches on content. Evidence holds their outcomes, and nothing to make them from again.
    pub content_checks: u64,
    /// The fingerprint of the key that signed.
    pub signer: Option<String>,
}

/// Any error but `NotReadable` means damage.
pub fn verify(folder: &Path, trusted: Option<&PublicKey>) -> Result<Verified> {
    let bundle = Bundle::open(folder)?;
    ensure!(!is_unfinished(&bundle), "the run did not finish, so its evidence has no manifest");
    let (manifest, manifest_bytes) = (read_json::<Manifest>(folder, MANIFEST_FILE)?, read_file(folder, MANIFEST_FILE)?);
    let differences = manifest.differences(&Manifest::of_folder(folder, manifest.format)?);
    ensure!(differences.is_empty(), "{}", differences.join("\n"));
    // No hash covers the manifest itself, so it has to be exactly as proof writes it.
    let is_canonical = manifest.format == bundle.result.format && to_json(&manifest) == manifest_bytes;
    let signer = match folder.join(SIGNATURE_FILE).exists() {
        true => Some(signature::check(&read_file(folder, SIGNATURE_FILE)?, &manifest_bytes, trusted)?),
        false if trusted.is_some() => bail!("the evidence is not signed"),
        false => None,
    };

    let mut verified = Verified { bundle, files: manifest.files.len(), events: 0, content_checks: 0, signer };
    for index in 0..verified.bundle.result.scenarios.len() {
        verified.judge_again(index)?;
    }
    check_whole(&verified.bundle, &manifest)?;
    ensure!(is_canonical, "{MANIFEST_FILE} was changed");
    Ok(verified)
}

/// Evidence to report on or compare: intact, or the FAIL that a killed run leaves.
pub fn open(folder: &Path) -> Result<Bundle> {
    let bundle = Bundle::open(folder)?;
    if is_unfinished(&bundle) { Ok(bundle) } else { verify(folder, None).map(|verified| verified.bundle) }
}

/// Only the result that a run begins with may stand without a manifest.
fn is_unfinished(Bundle { result, folder }: &Bundle) -> bool {
    let is_interrupted = matches!(result.failures[..], [Finding { code: Code::HarnessInterrupted, .. }]);
    let is_placeholder = is_interrupted && result.scenarios.is_empty() && result.status == Verdict::Fail;
    is_placeholder && !folder.join(MANIFEST_FILE).exists()
}

impl Verified {
    fn judge_again(&mut self, index: usize) -> Result<()> {
        let (result, folder) = (&self.bundle.result, &self.bundle.folder);
        let (stored, name) = (&result.scenarios[index], &result.scenarios[index].name);
        let (mut judge, mut is_whole) = (Judge::new(name, result.format), true);
        for event in self.bundle.events(name)? {
            let event = event?;
            self.events += 1;
            self.content_checks += u64::from(matches!(event.what, EventKind::Checked { .. }));
            is_whole &= !matches!(
                event.what,
                EventKind::LimitHit { .. } | EventKind::Aborted { .. } | EventKind::SensorFault { .. }
            );
            judge.observe(&event);
        }
        ensure!(
            judge.suite_size() == if result.exploration.is_some() { 1 } else { result.suite.scenarios.len() },
            "{name} is from a suite of another size than result.json says"
        );
        let judged = judge.finish();
        if let Some(field) = first_difference(stored, &judged) {
            bail!("the events of {name} give {}, and differ from result.json in `{field}`", judged.status);
        }
        let packets = count_packets(&folder.join(SCENARIOS_FOLDER).join(name).join(PACKETS_FILE))
            .with_context(|| format!("the packets of {name} are damaged"))?;
        ensure!(
            !is_whole || packets == judged.network.packets,
            "{name} has {packets} packets, but its events say {}",
            judged.network.packets
        );
        Ok(())
    }
}

/// The first field in which two results differ, but for their wording, which a later version may improve.
fn first_difference(stored: &ScenarioResult, judged: &ScenarioResult) -> Option<String> {
    let [stored, judged] = [stored, judged].map(|result| {
        let mut result = result.clone();
        for finding in result.failures.iter_mut().chain(&mut result.known_failures) {
            (finding.message, finding.help) = (String::new(), None);
        }
        for note in &mut result.notes {
            (note.message, note.help) = (String::new(), None);
        }
        json!(result)
    });
    let mut fields = [&stored, &judged].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
    fields.find(|field| stored[*field] != judged[*field]).cloned()
}

fn count_packets(path: &Path) -> Result<u64> {
    let file = File::open(path)?;
    let (length, mut reader, mut count, mut offset) = (file.metadata()?.len(), BufReader::new(file), 0, 24);
    reader.read_exact(&mut [0; 24])?;
    while offset < length {
        let mut header = [0; 16];
        reader.read_exact(&mut header)?;
        let kept = u32::from_le_bytes([header[8], header[9], header[10], header[11]]);
        reader.seek_relative(kept.into())?;
        (count, offset) = (count + 1, offset + 16 + u64::from(kept));
    }
    ensure!(offset == length, "the last one is cut short");
    Ok(count)
}

/// What `result.json` says of the run must follow from its scenarios, and agree with the other files.
fn check_whole(bundle: &Bundle, manifest: &Manifest) -> Result<()> {
    let (result, folder) = (&bundle.result, &bundle.folder);
    ensure!(
        result.status == result.earned(),
        "result.json says {}, but its scenarios give {}",
        result.status,
        result.earned()
    );
    let played: BTreeSet<&str> = result.scenarios.iter().map(|scenario| scenario.name.as_str()).collect();
    let recorded: BTreeSet<&str> =
        manifest.files.keys().filter_map(|path| path.strip_prefix(SCENARIOS_FOLDER)?.split('/').nth(1)).collect();
    ensure!(
        played == recorded && played.len() == result.scenarios.len(),
        "result.json does not list the scenarios that were recorded"
    );
    let all: BTreeSet<&str> = result.suite.scenarios.iter().map(String::as_str).collect();
    ensure!(played.is_subset(&all), "result.json has a scenario that is not in its suite");
    ensure!(all.len() == result.suite.scenarios.len(), "result.json names a scenario of its suite twice");
    ensure!(
        result.not_applicable.iter().all(|unfit| !all.contains(unfit.name.as_str())),
        "result.json has a scenario that both applies and does not"
    );
    let comparison = bundle.comparison()?;
    let is_whole = match &result.exploration {
        Some(own) => {
            exploration::check(result, comparison.as_ref())?;
            result.shard.is_none() && own.is_whole()
        }
        None => {
            ensure!(result.findings.is_none(), "result.json has findings, but is of no exploration");
            let fits = |shard| is_shard_size(shard, played.len(), all.len());
            ensure!(result.shard.is_none_or(fits), "result.json names a wrong shard");
            played == all
        }
    };
    ensure!(played.is_empty() || result.complete == is_whole, "result.json is wrong about whether the whole suite ran");

    let comparison = comparison.unwrap_or_default();
    let regressed = comparison.changes.iter().any(|change| change.regression);
    // A merge of format 1 could set this flag and lose the change's own.
    ensure!(result.format == 1 || comparison.regression == regressed, "{COMPARISON_FILE} contradicts itself");
    ensure!(
        comparison.failure().is_some() == result.failures.iter().any(|failure| failure.code == Code::Regression),
        "{COMPARISON_FILE} and result.json disagree"
    );
    let statement = statement::of_result(result, &digest::of_file(&folder.join(RESULT_FILE))?);
    ensure!(read_json::<Value>(folder, STATEMENT_FILE)? == statement, "{STATEMENT_FILE} and result.json disagree");
    let requirements = if folder.join(PYTHON_FILE).exists() { read_file(folder, PYTHON_FILE)? } else { Vec::new() };
    ensure!(requirements == result.packages.python_requirements().as_bytes(), "{PYTHON_FILE} and result.json disagree");
    Ok(())
}

fn is_shard_size(Shard { index, count }: Shard, played: usize, all: usize) -> bool {
    (1..=count).contains(&index) && played <= all.div_ceil(count)
}
