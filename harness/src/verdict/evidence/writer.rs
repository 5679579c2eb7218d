//! Writes a bundle so that, whenever proof is killed, `result.json` is whole and claims no more than was earned.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::manifest::Manifest;
use super::scenario_writer::ScenarioWriter;
use super::signature::SigningKey;
use super::*;
use crate::contract::*;
use crate::plumbing::digest;

/// Where evidence goes without `--out`.
pub const DEFAULT_ROOT: &str = ".proof";
/// Begins the name of a file or folder that proof is about to rename into place.
pub const STAGING_PREFIX: &str = ".proof-staging-";
/// The link in there to the newest run.
pub const LATEST_LINK: &str = "latest";
const PARTIAL_FILE: &str = ".result.json.partial";
const REPLACEABLE: [&str; 7] =
    [MANIFEST_FILE, SIGNATURE_FILE, STATEMENT_FILE, COMPARISON_FILE, PYTHON_FILE, SCENARIOS_FOLDER, PARTIAL_FILE];

pub struct BundleWriter {
    folder: PathBuf,
    /// Keeps a second run out of the same folder.
    _lock: File,
}

impl BundleWriter {
    /// Makes a new folder under `.proof/runs` and points `.proof/latest` at it.
    pub fn create_default(identity: &RunResult) -> Result<Self> {
        let name = format!("{}-{}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ"), digest::random(3));
        let (root, run) = (Path::new(DEFAULT_ROOT), Path::new("runs").join(&name));
        let writer = Self::create(&root.join(&run), false, identity)?;
        let link = root.join(format!(".latest-{name}"));
        symlink(run, &link)
            .and_then(|()| fs::rename(link, root.join(LATEST_LINK)))
            .context("cannot write .proof/latest")?;
        Ok(writer)
    }

    /// Takes a new or empty folder or, with `overwrite`, one that holds evidence and nothing else.
    pub fn create(folder: &Path, overwrite: bool, identity: &RunResult) -> Result<Self> {
        let interrupted = Finding::new(Code::HarnessInterrupted, "the run has not finished");
        let placeholder =
            to_json(&RunResult { status: Verdict::Fail, failures: vec![interrupted], ..identity.clone() });
        let lock =
            if folder.exists() { take_over(folder, overwrite, &placeholder) } else { make(folder, &placeholder) };
        let lock = lock.with_context(|| format!("cannot write evidence to {}", folder.display()))?;
        Ok(Self { folder: folder.to_owned(), _lock: lock })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn scenario(&self, name: &str) -> io::Result<ScenarioWriter> {
        ScenarioWriter::create(&self.scenario_folder(name)?)
    }

    /// Brings in one scenario's files from another bundle.
    pub fn copy_scenario(&self, from: &Path, name: &str) -> io::Result<()> {
        let folder = self.scenario_folder(name)?;
        for file in [EVENTS_FILE, PACKETS_FILE] {
            fs::copy(from.join(SCENARIOS_FOLDER).join(name).join(file), folder.join(file))?;
        }
        Ok(())
    }

    fn scenario_folder(&self, name: &str) -> io::Result<PathBuf> {
        let folder = self.folder.join(SCENARIOS_FOLDER).join(name);
        fs::create_dir(&folder).map(|()| folder)
    }

    /// Seals the bundle. The verdict goes in last, once everything that backs it is on disk.
    pub fn finish(
        &self,
        result: &mut RunResult,
        comparison: Option<&Comparison>,
        key: Option<&SigningKey>,
    ) -> Result<()> {
        let write = |name: &str, bytes: &[u8]| {
            ensure!(bytes.len() as u64 <= MAX_JSON_BYTES, "{name} would be over 256 MiB, the limit for such a file");
            fs::write(self.folder.join(name), bytes).with_context(|| format!("cannot write {name}"))
        };
        let result_json = self.fitted(result, MAX_JSON_BYTES)?;
        let result_hash = digest::of_bytes(&result_json);
        if !result.packages.python.is_empty() {
            write(PYTHON_FILE, result.packages.python_requirements().as_bytes())?;
        }
        if let Some(comparison) = comparison {
            write(COMPARISON_FILE, &to_json(comparison))?;
        }
        write(STATEMENT_FILE, &to_json(&statement::of_result(result, &result_hash)))?;
        let mut manifest = Manifest::of_folder(&self.folder, result.format)?;
        manifest.files.insert(RESULT_FILE.into(), result_hash);
        let manifest = to_json(&manifest);
        write(MANIFEST_FILE, &manifest)?;
        if let Some(key) = key {
            write(SIGNATURE_FILE, key.sign(&manifest)?.as_bytes())?;
        }
        replace_result(&self.folder, &result_json).context("cannot write result.json")
    }

    /// The result as JSON. One that no reader would take loses its largest scenarios, and is a FAIL.
    pub(in crate::verdict) fn fitted(&self, result: &mut RunResult, max_bytes: u64) -> Result<Vec<u8>> {
        loop {
            let json = to_json(result);
            if json.len() as u64 <= max_bytes {
                return Ok(json);
            }
            let largest = (0..result.scenarios.len()).max_by_key(|index| to_json(&result.scenarios[*index]).len());
            let name = result.scenarios.remove(largest.context("result.json would be over its limit")?).name;
            fs::remove_dir_all(self.folder.join(SCENARIOS_FOLDER).join(&name))?;
            let message = format!("{name} is left out, as it takes result.json past the limit of {max_bytes} bytes");
            result.failures.push(Finding::new(Code::Limit, message));
            (result.complete, result.status) = (false, Verdict::Fail);
        }
    }
}

/// Fills a hidden folder and renames it, so that the folder never exists without its result.
fn make(folder: &Path, placeholder: &[u8]) -> Result<File> {
    let folder = std::path::absolute(folder)?;
    let parent = folder.parent().context("it has no parent folder")?;
    fs::create_dir_all(parent)?;
    let staging = tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(parent)?;
    let lock = File::open(&staging)?;
    lock.lock()?;
    fs::write(staging.path().join(RESULT_FILE), placeholder)?;
    fs::create_dir(staging.path().join(SCENARIOS_FOLDER))?;
    fs::rename(&staging, &folder)?;
    let _ = staging.keep();
    Ok(lock)
}

fn take_over(folder: &Path, overwrite: bool, placeholder: &[u8]) -> Result<File> {
    let names: Vec<_> = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<_>>()?;
    let lock = File::open(folder)?;
    ensure!(lock.try_lock().is_ok(), "another run is writing there");
    if !names.is_empty() {
        ensure!(is_bundle(folder), "it is not empty and holds no evidence; choose a new folder");
        ensure!(overwrite, "it holds earlier evidence; add --overwrite to replace that");
        if let Some(other) = manifest::plain_files(folder)?.iter().find(|name| !is_evidence_file(name)) {
            bail!("it also holds {other}, which is not evidence; move that away first");
        }
    }
    replace_result(folder, placeholder)?;
    for path in REPLACEABLE.map(|name| folder.join(name)).iter().filter(|path| path.exists()) {
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }?;
    }
    fs::create_dir(folder.join(SCENARIOS_FOLDER))?;
    Ok(lock)
}

fn is_evidence_file(name: &str) -> bool {
    match name.split('/').collect::<Vec<_>>()[..] {
        [SCENARIOS_FOLDER, _, EVENTS_FILE | PACKETS_FILE] => true,
        _ => name == RESULT_FILE || REPLACEABLE.contains(&name),
    }
}

fn replace_result(folder: &Path, json: &[u8]) -> io::Result<()> {
    let partial = folder.join(PARTIAL_FILE);
    let replaced = fs::write(&partial, json).and_then(|()| fs::rename(&partial, folder.join(RESULT_FILE)));
    replaced.inspect_err(|_| drop(fs::remove_file(&partial)))
}
