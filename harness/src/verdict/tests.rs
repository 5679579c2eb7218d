//! `verify`, `merge` and `compare`, on the frozen evidence of format 1 and on changed copies of it.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::compare::{FailOn, RunFacts, compare};
use super::evidence::bundle::Bundle;
use super::evidence::writer::BundleWriter;
use super::{merge, verify};
use crate::contract::*;

type Edit = fn(&mut RunResult);

fn frozen(name: &str) -> Bundle {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("evidence-schema/format-1/cases").join(name);
    Bundle::open(&folder).unwrap()
}

/// A copy with every hash in order, as a careful forger would make it.
fn resealed(scratch: &TempDir, name: &str, edit: Edit, comparison: Option<&Comparison>) -> PathBuf {
    let Bundle { folder, mut result } = frozen(name);
    let writer = BundleWriter::create(&scratch.path().join(name), true, &result).unwrap();
    result.scenarios.iter().for_each(|scenario| writer.copy_scenario(&folder, &scenario.name).unwrap());
    edit(&mut result);
    result.failures.extend(comparison.and_then(Comparison::failure));
    writer.finish(&mut result, comparison, None).unwrap();
    writer.folder().to_owned()
}

fn named<'a>(result: &'a mut RunResult, name: &str) -> &'a mut ScenarioResult {
    result.scenarios.iter_mut().find(|scenario| scenario.name == name).unwrap()
}

/// Gives the merged run's own failures, once it has verified.
fn merged(scratch: &TempDir, folders: &[PathBuf]) -> anyhow::Result<String> {
    let shards: Vec<Bundle> = folders.iter().map(|folder| Bundle::open(folder).unwrap()).collect();
    let mut result = merge::identity(&shards)?;
    let writer = BundleWriter::create(&scratch.path().join("merged"), true, &result)?;
    let comparison = merge::merge(&shards, &mut result, &writer)?;
    writer.finish(&mut result, comparison.as_ref(), None)?;
    let result = verify::verify(writer.folder(), None)?.bundle.result;
    assert_eq!(result.format, 1);
    Ok(result.failures.iter().map(|failure| format!("{};", failure.message)).collect())
}

#[test]
fn format_1_is_judged_by_its_own_rules() {
    let verified = ["shard-1", "shard-2"].map(|name| verify::verify(&frozen(name).folder, None).unwrap());
    assert_eq!(verified.iter().map(|shard| shard.bundle.result.scenarios.len()).sum::<usize>(), 31);
}

#[test]
fn verify_refuses_whatever_the_events_do_not_bear_out() {
    let table: [(Edit, &str); 17] = [
        (|_| {}, "intact"),
        (|result| named(result, "hangs").failures[0].message.push('!'), "intact"),
        (|result| result.status = Verdict::Pass, "its scenarios give FAIL"),
        (|result| named(result, "hangs").status = Verdict::Pass, "`status`"),
        (|result| named(result, "hangs").failures[0].code = Code::Limit, "`failures`"),
        (|result| named(result, "never-asks").failures[0].at = None, "`failures`"),
        (|result| named(result, "known").known_failures.clear(), "`known_failures`"),
        (|result| named(result, "known").known_failures[0].reason = None, "`known_failures`"),
        (|result| named(result, "io-uring").notes.clear(), "`notes`"),
        (|result| drop(named(result, "lists").tool_schemas.pop_last()), "`tool_schemas`"),
        (|result| named(result, "lists").surface = Some(Default::default()), "`surface`"),
        (|result| named(result, "by-address").network.attempts.clear(), "`network`"),
        (|result| drop(result.scenarios.pop()), "does not list the scenarios that were recorded"),
        (|result| drop(result.suite.scenarios.remove(1)), "a suite of another size"),
        (|result| result.suite.scenarios[1] = "lists".into(), "twice"),
        (|result| result.complete = true, "whether the whole suite ran"),
        (
            |result| result.not_applicable = vec![NotApplicable { name: "retries".into(), reason: String::new() }],
            "both",
        ),
    ];
    let scratch = TempDir::new().unwrap();
    for (edit, wanted) in table {
        let verified = verify::verify(&resealed(&scratch, "shard-1", edit, None), None);
        let said = verified.map_or_else(|error| error.to_string(), |_| "intact".to_owned());
        assert!(said.contains(wanted), "wanted {wanted:?}, got {said:?}");
    }
}

#[test]
fn only_the_first_result_of_a_run_opens_without_a_manifest() {
    let (scratch, mut result) = (TempDir::new().unwrap(), frozen("shard-1").result);
    result.scenarios.clear();
    BundleWriter::create(scratch.path(), false, &result).unwrap();
    assert_eq!(verify::open(scratch.path()).unwrap().result.status, Verdict::Fail);
    fs::write(scratch.path().join("result.json"), serde_json::to_vec(&result).unwrap()).unwrap();
    assert!(verify::open(scratch.path()).is_err());
}

#[test]
fn a_result_that_is_too_large_is_sealed_as_a_fail_that_verifies() {
    let (scratch, Bundle { folder, mut result }) = (TempDir::new().unwrap(), frozen("shard-2"));
    result.scenarios.retain(|scenario| scenario.status == Verdict::Pass);
    result.status = Verdict::Pass;
    let writer = BundleWriter::create(scratch.path(), false, &result).unwrap();
    result.scenarios.iter().for_each(|scenario| writer.copy_scenario(&folder, &scenario.name).unwrap());
    let limit = super::evidence::to_json(&result).len() - 1;
    assert!(writer.fitted(&mut result, limit as u64).unwrap().len() <= limit);
    writer.finish(&mut result, None, None).unwrap();
    let result = verify::verify(scratch.path(), None).unwrap().bundle.result;
    assert_eq!(result.status, Verdict::Fail);
    assert!(result.failures[0].message.starts_with("leaves-many-files is left out"));
}

#[test]
fn merge_names_each_way_in_which_shards_do_not_add_up() {
    let table: [(Edit, &str); 9] = [
        (|result| result.suite.files.clear(), "in its suite"),
        (
            |result| result.not_applicable = vec![NotApplicable { name: "x".into(), reason: String::new() }],
            "in its suite",
        ),
        (|result| drop(result.vars.insert("version".into(), "2".into())), "in its vars"),
        (|result| result.engine = "docker".into(), "in its engine"),
        (|result| result.proof_version.push('1'), "in its version of proof"),
        (|result| result.image.mounts.push("/opt".into()), "in its image"),
        (|result| result.packages.debian.clear(), "in its packages"),
        (|result| result.shard = Some(Shard { index: 1, count: 2 }), "shard 1/2 was given more than once"),
        (|result| result.failures.push(Finding::new(Code::SnapshotChanged, "its own")), "its own"),
    ];
    let (scratch, first) = (TempDir::new().unwrap(), frozen("shard-1").folder);
    let with_second = |edit: Edit| merged(&scratch, &[first.clone(), resealed(&scratch, "shard-2", edit, None)]);
    assert_eq!(with_second(|result| result.image.id.push('0')).unwrap(), "");
    for (edit, wanted) in table {
        let said = with_second(edit).unwrap();
        assert!(said.contains(wanted), "wanted {wanted:?}, got {said:?}");
    }
    assert!(with_second(|result| result.format = 2).unwrap_err().to_string().contains("different formats"));
    assert!(merged(&scratch, std::slice::from_ref(&first)).unwrap().contains("shard 2/2 is missing"));
}

#[test]
fn merged_shards_must_have_passed_the_same_gate() {
    let gate = |baseline: &str, fail_on: &str, regression: bool| {
        let change = Change {
            topic: Topic::Tool,
            direction: Direction::Added,
            what: "erase".into(),
            old: None,
            new: None,
            scenarios: Vec::new(),
            regression,
        };
        let (baseline, fail_on) = (Some(baseline.into()), Some(fail_on.into()));
        Some(Comparison { regression, baseline, fail_on, changes: vec![change], ..Comparison::default() })
    };
    let scratch = TempDir::new().unwrap();
    for (second, wanted) in [
        (gate("a", "host", false), ""),
        (gate("a", "host", true), "worse than the baseline: tool added erase;"),
        (gate("b", "host", false), "the inputs were compared with different baselines;"),
        (gate("a", "none", false), "the inputs were compared with different --fail-on;"),
        (None, "only some of the inputs were compared with a baseline;"),
    ] {
        let shards = [("shard-1", gate("a", "host", false)), ("shard-2", second)];
        let folders = shards.map(|(name, comparison)| resealed(&scratch, name, |_| {}, comparison.as_ref()));
        assert_eq!(merged(&scratch, &folders).unwrap(), wanted);
    }
}

#[test]
fn what_format_1_never_recorded_is_no_change() {
    let old = frozen("shard-2").result;
    let mut new = RunResult { format: 2, ..old.clone() };
    let scenario = named(&mut new, "retries");
    scenario.checks.push(CheckResult { id: "network".into(), outcome: CheckOutcome::Held, at: None });
    scenario.surface = Some([("agent: system-prompt".to_owned(), "0".repeat(64))].into());
    scenario.tool_schemas.insert("web_search".into(), ToolSchema { sha256: String::new(), parameters: Vec::new() });
    scenario.indirect_tools.insert("web_search".into());
    let cache = named(&mut new, "leaves-many-files");
    cache.files.clear();
    cache.folded_files.push(FoldedFiles { folder: "~/cache".into(), count: 60, size: 0 });
    let changes = |old: &RunResult, new: &RunResult| {
        compare(&RunFacts::of_result(old), &RunFacts::of_result(new), &FailOn::default()).changes
    };
    assert_eq!([changes(&old, &new), changes(&new, &old)], [[], []]);
    assert!(changes(&RunResult { format: 2, ..old }, &new).iter().any(|change| change.regression));
}
