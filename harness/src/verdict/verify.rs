//! Checks archived evidence, and judges its events again.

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

/// A later version may put a finding in other words.
const WORDING: [&str; 2] = ["message", "help"];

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
    let differences = manifest.differences(&Manifest::of_folder(folder)?);
    ensure!(differences.is_empty(), "{}", differences.join("\n"));
    // No hash covers the manifest itself, so it has to be exactly as proof writes it.
    let is_canonical = manifest.format == bundle.result.format && to_json(&manifest) == manifest_bytes;
    let signer = match folder.join(SIGNATURE_FILE).exists() {
        true => Some(signature::check(&read_file(folder, SIGNATURE_FILE)?, &manifest_bytes, trusted)?),
        false if trusted.is_some() => bail!("the evidence is not signed"),
        false => None,
    };

    let mut verified = Verified { bundle, files: manifest.files.len(), events: 0, content_checks: 0, signer };
    let stored: Value = read_json(folder, RESULT_FILE)?;
    for index in 0..verified.bundle.result.scenarios.len() {
        verified.judge_again(index, &stored["scenarios"][index])?;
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

fn is_unfinished(bundle: &Bundle) -> bool {
    let is_placeholder = bundle.result.scenarios.is_empty() && bundle.result.status == Verdict::Fail;
    is_placeholder && !bundle.folder.join(MANIFEST_FILE).exists()
}

impl Verified {
    fn judge_again(&mut self, index: usize, stored: &Value) -> Result<()> {
        let (result, folder) = (&self.bundle.result, &self.bundle.folder);
        let name = &result.scenarios[index].name;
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
            judge.suite_size() == result.suite.scenarios.len(),
            "{name} is from a suite of another size than result.json says"
        );
        let judged = judge.finish();
        if let Some(field) = first_difference(stored, &json!(judged)) {
            bail!(
                "the events of {name} give {}, and differ from result.json in `{}`",
                judged.status,
                field.trim_start_matches('.')
            );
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

/// Fields that were added after `stored` was written are no difference.
fn first_difference(stored: &Value, judged: &Value) -> Option<String> {
    match (stored, judged) {
        (Value::Object(fields), Value::Object(_)) => {
            (fields.iter().filter(|(key, _)| !WORDING.contains(&key.as_str())))
                .find_map(|(key, value)| first_difference(value, &judged[key]).map(|rest| format!(".{key}{rest}")))
                .or_else(|| (fields.is_empty() && stored != judged).then(String::new))
        }
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
            left.iter().zip(right).find_map(|(left, right)| first_difference(left, right))
        }
        _ => (stored != judged).then(String::new),
    }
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
    ensure!(
        played.is_empty() || result.complete == (played == all),
        "result.json is wrong about whether the whole suite ran"
    );

    let regressed = bundle.comparison()?.is_some_and(|comparison| comparison.failure().is_some());
    ensure!(
        regressed == result.failures.iter().any(|failure| failure.code == Code::Regression),
        "{COMPARISON_FILE} and result.json disagree"
    );
    let statement = statement::of_result(result, &digest::of_file(&folder.join(RESULT_FILE))?);
    ensure!(read_json::<Value>(folder, STATEMENT_FILE)? == statement, "{STATEMENT_FILE} and result.json disagree");
    let requirements = if folder.join(PYTHON_FILE).exists() { read_file(folder, PYTHON_FILE)? } else { Vec::new() };
    ensure!(requirements == result.packages.python_requirements().as_bytes(), "{PYTHON_FILE} and result.json disagree");
    Ok(())
}
