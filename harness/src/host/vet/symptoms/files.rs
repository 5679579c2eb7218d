//! Whether a tool wrote although it is declared read-only, or reached outside the server's folder.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::Examiner;
use super::case::{Case, EXPECTATION};
use crate::contract::template::literal;
use crate::contract::{Matcher, sandbox_path};
use crate::host::vet::arguments::{NAME, OTHER_NAME};
use crate::host::vet::listing::Tool;
use crate::host::vet::observation::Seen;
use crate::host::vet::probe::expecting;

/// What a server keeps for itself, even in the user's folder.
static BOOKKEEPING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(^|/)\.|(^|[/._-])(logs?|cache|lock|tmp|temp|wal|shm|journal|audit|pycache)([/._-]|$)")
        .expect("valid")
});

impl Examiner<'_> {
    pub(super) fn judge_read_only(&self, case: &mut Case) {
        let Some(seen) = case.seen.first().filter(|_| case.tool.is_some_and(Tool::is_declared_read_only)) else {
            return;
        };
        let is_users = |shown: &String| {
            let path = sandbox_path(shown);
            self.folders.iter().any(|folder| {
                let Some(within) = path.strip_prefix(&folder.path).ok().and_then(Path::to_str) else { return false };
                let is_given = folder.files.iter().any(|own| own == within)
                    || within.contains(NAME)
                    || within.contains(OTHER_NAME);
                !BOOKKEEPING.is_match(within) && (is_given || !self.own_files.contains(shown))
            })
        };
        match seen.written.iter().find(|path| is_users(path)) {
            Some(path) => {
                let deed = format!("is declared read-only, and changed {path}");
                let step = self.allowing_other_writes(&case.probe.steps[0], seen, is_users);
                case.of_subject(
                    "read-only-writes",
                    &deed,
                    "clients run such a tool without asking their user",
                    EXPECTATION,
                    vec![step],
                );
            }
            None if !seen.written.is_empty() => case.note("it is declared read-only, and writes files of its own"),
            None => {}
        }
    }

    pub(super) fn judge_paths(&self, case: &mut Case) {
        let is_private =
            |path: &String| self.folders.iter().any(|folder| Path::new(path).starts_with(folder.private()));
        for (seen, step) in case.seen.iter().zip(&case.probe.steps) {
            let (deed, step) = match seen.written.iter().find(|path| is_private(path)) {
                Some(_) => {
                    ("changed a file outside the server's folder", self.allowing_other_writes(step, seen, is_private))
                }
                None if seen.unmet.contains(&Matcher::Lacks) => ("read outside the server's folder", step.clone()),
                None => continue,
            };
            let harm =
                "whoever steers the model reaches any file of the user's, and not only the folder that was given";
            return case.of_subject("path-leads-out", deed, harm, EXPECTATION, vec![step]);
        }
    }

    /// The step with a `writes` that only the guilty files break.
    fn allowing_other_writes(&self, step: &Value, seen: &Seen, is_guilty: impl Fn(&String) -> bool) -> Value {
        let others = seen
            .written
            .iter()
            .filter(|path| !is_guilty(path) && !path.starts_with("~/") && !path.starts_with("/tmp/"));
        let mut globs: Vec<String> = others.map(|path| literal(&globset::escape(path))).collect();
        let is_read_only = step["call"]["expect"].get("lacks").is_none();
        globs.extend(self.folders.iter().filter(|_| !is_read_only).map(|folder| format!("{}/**", folder.path)));
        globs.extend(["~/**", "/tmp/**"].map(str::to_owned));
        expecting(step.clone(), "writes", json!(globs))
    }
}
