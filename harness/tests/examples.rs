//! Each suite in `examples/` fails a published release that has a bug, and passes its fix.

use crate::docs::{files, found};
use crate::support::*;

#[test]
fn each_installed_example_fails_the_bug_and_passes_the_fix() {
    let (project, suites) = (Project::empty(), files("examples", "yaml"));
    assert!(suites.len() >= 5);
    for (path, text) in suites {
        let suite = shlex::try_quote(path.to_str().unwrap()).unwrap();
        let [buggy, code] = [r"proof run (--set \S+) +# FAIL", r"# FAIL (\S+)"].map(|it| found(it, &text).remove(0));
        project.proof(&format!("run {suite} {buggy}")).exits(1);
        assert_eq!(project.latest()["scenarios"][0]["failures"][0]["code"], code, "{path:?}");
        project.proof(&format!("run {suite}")).passes();
    }
}
