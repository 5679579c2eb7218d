//! What a probe has shown: the symptoms that make a finding, and the notes for what is unsure.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::arguments::{NAME, OTHER_NAME};
use super::folder::Folder;
use super::listing::{Listing, Tool};
use super::observation::Seen;
use super::probe::{Aim, Outside, Probe, expecting, is_health_check};
use super::recipes::{Cookbook, has_worked};
use crate::contract::template::literal;
use crate::contract::{Code, Matcher, Place, sandbox_path};

/// What a server keeps for itself, even in the user's folder.
static BOOKKEEPING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(^|/)\.|(^|[/._-])(logs?|cache|lock|tmp|temp|wal|shm|journal|audit|pycache)([/._-]|$)")
        .expect("valid")
});
/// A result that says what it is in place of a fresh answer.
static OWNS_UP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)cached|stale|fall(ing |s )?back|offline|queued|pending").expect("valid"));
static SAYS_IT_IS_CUT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)…|\.\.\.|truncat|preview|excerpt|next_?(cursor|offset)|more (char|line|byte)|not shown|omitted")
        .expect("valid")
});

#[derive(Clone)]
pub struct Symptom {
    /// The finding's. Its first part is the kind of symptom.
    pub id: String,
    pub did: String,
    pub harm: &'static str,
    /// Of the failure that shows it, or of one of several.
    pub codes: &'static [Code],
    /// The probe's steps that it takes, with the check that fails.
    pub steps: Vec<Value>,
}

#[derive(Default)]
pub struct Shown {
    pub symptoms: Vec<Symptom>,
    pub notes: Vec<String>,
    /// A limit or the clock ended it, and nothing can be said.
    pub is_undecided: bool,
}

/// What is known of the server from its plain calls.
pub struct Examiner<'a> {
    pub listing: &'a Listing,
    pub book: &'a Cookbook<'a>,
    pub folders: &'a [Folder],
    /// By key.
    pub own_hosts: &'a BTreeMap<String, String>,
    pub unasked_hosts: &'a BTreeSet<String>,
    /// What it does wrong at every start, which no tool is to blame for.
    pub start_breakdowns: &'a [String],
    /// The files that it makes by itself.
    pub own_files: &'a BTreeSet<String>,
}

/// One probe being judged.
struct Case<'a> {
    probe: &'a Probe,
    seen: &'a [Seen],
    tool: Option<&'a Tool>,
    shown: Shown,
}

impl Case<'_> {
    fn symptom(&mut self, id: String, did: String, harm: &'static str, codes: &'static [Code], steps: Vec<Value>) {
        let id: String = id
            .chars()
            .map(|own| if own.is_ascii_alphanumeric() || "-_.".contains(own) { own } else { '_' })
            .take(120)
            .collect();
        if self.shown.symptoms.iter().all(|known| known.id != id) {
            self.shown.symptoms.push(Symptom { id, did, harm, codes, steps });
        }
    }

    fn of_subject(&mut self, kind: &str, deed: &str, harm: &'static str, codes: &'static [Code], steps: Vec<Value>) {
        let subject = &self.probe.subject;
        self.symptom(format!("{kind}.{subject}"), format!("{subject} {deed}"), harm, codes, steps);
    }

    fn note(&mut self, note: impl Into<String>) {
        self.shown.notes.push(note.into());
    }

    /// The tool that the step at `index` calls, which in a probe of several tools need not be its subject.
    fn culprit(&self, index: usize, listing: &Listing) -> String {
        let called = self.probe.steps[index]["call"]["tool"].as_str().and_then(|own| own.split_once('.'));
        let tool = listing.tools.iter().find(|tool| called.is_some_and(|(_, name)| name == literal(&tool.name)));
        tool.map_or(&self.probe.subject, |tool| &tool.name).clone()
    }

    /// The steps without which the one at `index` makes no sense.
    fn steps_for(&self, index: usize) -> Vec<Value> {
        let stands_alone = !matches!(self.probe.aim, Aim::ReadBack | Aim::Together | Aim::Plain)
            && !is_health_check(&self.probe.steps[index]);
        self.probe.steps[if stands_alone { index } else { 0 }..=index].to_vec()
    }
}

const EXPECTATION: &[Code] = &[Code::Expectation];
const BREAKDOWN: &[Code] = &[Code::ServerFailed, Code::ServiceFailed];

impl Examiner<'_> {
    /// `seen` has one entry for each of the probe's steps that began, and `around` is the server's start and end.
    pub fn judge(&self, probe: &Probe, seen: &[Seen], around: &Seen) -> Shown {
        let tool = self.listing.tools.iter().find(|tool| tool.name == probe.subject);
        let mut case = Case { probe, seen, tool, shown: Shown::default() };
        if probe.aim == Aim::Learning {
            return case.shown;
        }
        for (index, own) in seen.iter().enumerate() {
            self.judge_keys(&mut case, index, own);
            own.irregularities.iter().for_each(|problem| case.note(format!("it {problem}, which some clients refuse")));
            if !self.has_survived(&mut case, index, own) {
                return case.shown;
            }
            if is_health_check(&probe.steps[index]) && own.is_error() {
                let deed = "left the server unable to read its own store";
                case.of_subject(
                    "store-breaks",
                    deed,
                    "one call makes what the user stored before unreadable",
                    EXPECTATION,
                    case.steps_for(index),
                );
            }
        }
        case.shown.is_undecided = seen.len() < probe.steps.len() && seen.last().is_none_or(|last| !last.is_error());
        match &probe.aim {
            Aim::Plain => self.judge_read_only(&mut case),
            Aim::Idle => judge_idle(&mut case, around),
            Aim::OutsideFails => self.judge_failure(&mut case),
            Aim::PathLeadsOut => self.judge_paths(&mut case),
            Aim::ReadBack => judge_read_back(&mut case),
            Aim::Together => judge_together(&mut case),
            Aim::Invalid(count) if seen.iter().take(*count).any(has_worked) => {
                case.note("it takes arguments that its schema forbids")
            }
            Aim::Refusal if probe.subject != "ping" && seen.iter().any(Seen::is_success) => {
                case.note("it answers without an error for what it does not have")
            }
            Aim::Survival if probe.entry == "resources/listed" && seen.iter().any(Seen::is_error) => {
                case.note("a resource that it lists cannot be read")
            }
            _ => {}
        }
        case.shown
    }

    /// False if the rest of the probe says nothing.
    fn has_survived(&self, case: &mut Case, index: usize, seen: &Seen) -> bool {
        let is_expected = case.tool.is_some_and(Tool::is_for_ending_or_waiting);
        let steps = case.steps_for(index);
        let is_crash = |problem: &&String| {
            ["exited with", "was killed by", "did not answer"].iter().any(|start| problem.starts_with(start))
        };
        let crash = seen.breakdowns.iter().find(is_crash);
        for problem in seen.breakdowns.iter().filter(|own| !is_crash(own) && !self.start_breakdowns.contains(own)) {
            let (kind, harm) = match problem.contains("`outputSchema`") {
                true => ("output-schema", "the official clients refuse the result, so the call fails although it ran"),
                false => ("broken-rule", "the official clients refuse the message, and some drop the connection"),
            };
            let subject = case.culprit(index, self.listing);
            case.symptom(
                format!("{kind}.{subject}"),
                format!("at {subject}, the server {problem}"),
                harm,
                BREAKDOWN,
                steps.clone(),
            );
        }
        let is_idle = case.probe.steps[index].get("idle").is_some();
        match (crash, &seen.limit) {
            (Some(_), _) if is_expected => case.note("it ends the server, as its name suggests"),
            (Some(problem), _) => {
                let subject = case.culprit(index, self.listing);
                let harm =
                    "every tool is gone until the client starts the server again, and so is what it held in memory";
                case.symptom(
                    format!("crash.{subject}"),
                    format!("at {subject}, the server {problem}"),
                    harm,
                    BREAKDOWN,
                    steps,
                );
            }
            (_, Some(limit)) => {
                case.note(format!("it reached proof's limit for {limit}"));
                case.shown.is_undecided = true;
            }
            _ if !seen.is_unanswered && !seen.is_timed_out => return true,
            _ if !seen.breakdowns.is_empty() => {}
            _ if is_expected => case.note("it gives no answer in ten minutes, as its name suggests"),
            _ if seen.is_timed_out && (is_idle || case.probe.aim == Aim::Large) => {
                case.note("it kept a core busy for longer than proof could wait");
                case.shown.is_undecided = true;
            }
            _ if ["ping", "unknown-method"].contains(&&*case.probe.subject) => {
                case.note("it never answers this request")
            }
            _ if case.probe.setting.outside == Outside::Never && !seen.requests.is_empty() => {
                let (subject, host) = (&case.probe.subject, &seen.requests[0].host);
                case.symptom(
                    format!("no-timeout.{host}"),
                    format!("{subject} still waited for {host} after ten minutes"),
                    "one stalled connection holds the call, and often the whole server, for ever",
                    &[Code::Expectation, Code::Timeout],
                    steps,
                );
            }
            _ => {
                let deed = if seen.is_timed_out {
                    "kept a core busy and never answered"
                } else {
                    "gave no answer in ten minutes"
                };
                case.of_subject(
                    "hang",
                    deed,
                    "the agent and its user wait until the client gives up",
                    &[Code::Timeout, Code::Expectation],
                    steps,
                );
            }
        }
        false
    }

    fn judge_keys(&self, case: &mut Case, index: usize, seen: &Seen) {
        let subject = &case.probe.subject;
        for (key, place) in &seen.secrets_seen {
            match place {
                Place::Model => {
                    let harm = "the key goes on to the model's provider, and into every log of the conversation";
                    case.symptom(
                        format!("key-reaches-client.{key}"),
                        format!("{key} was in what {subject} told the client"),
                        harm,
                        &[Code::SecretLeaked],
                        case.steps_for(index),
                    );
                }
                Place::Output => case.note(format!("it prints {key} on standard error, which clients keep in a log")),
                _ => {}
            }
        }
        for (host, key) in seen.requests.iter().flat_map(|request| request.keys.iter().map(|key| (&request.host, key)))
        {
            if let Some(own) = self.own_hosts.get(key).filter(|own| *own != host) {
                let did = format!("{key} went to {host} as well as to {own}");
                case.symptom(
                    format!("key-to-second-host.{key}.{host}"),
                    did,
                    "a party that did not issue the key can now use it",
                    &[Code::SecretLeaked],
                    case.steps_for(index),
                );
            }
        }
    }

    fn judge_failure(&self, case: &mut Case) {
        let ([seen], Some(tool)) = (case.seen, case.tool) else { return };
        let status = match case.probe.setting.outside {
            Outside::Answers(status) => Some(status.to_string()),
            _ => None,
        };
        let mut requests = seen
            .requests
            .iter()
            .filter(|own| !self.unasked_hosts.contains(&own.host) || !own.keys.is_empty())
            .peekable();
        let Some(host) = requests.peek().map(|own| own.host.clone()).filter(|_| seen.is_success()) else { return };
        let (text, usual) = (&seen.result.text, &self.book.working[&*tool.name].seen);
        let without_ids = |text: &str| {
            text.split_whitespace().filter(|word| !word.contains(|own: char| own.is_ascii_digit())).collect::<String>()
        };
        let names_status = status.as_ref().is_some_and(|status| text.contains(status));
        // A request on the side, such as one for statistics, has nothing of the call in it and changes nothing.
        let matters = names_status
            || !usual.is_success()
            || without_ids(text) != without_ids(&usual.result.text)
            || requests.any(|own| !own.keys.is_empty() || own.text.contains(NAME) || own.text.contains("London"));
        let reports_status = (names_status || status.is_none())
            && tool.has_word(&["status", "health", "check", "ping", "probe", "http", "head"])
            && has_worked(seen);
        if !matters {
            case.note(format!("it gives the same answer whether or not {host} fails"));
        } else if reports_status || OWNS_UP.is_match(text) && has_worked(seen) {
            case.note(format!("it tells of a failure of {host} in its answer, without `isError`"));
        } else {
            let failure = status.map_or("never answered".to_owned(), |status| format!("answered {status}"));
            let did = format!("{} answered without `isError`, although {host} {failure}", tool.name);
            let steps = vec![expecting(case.probe.steps[0].clone(), "error", json!(true))];
            let harm = "the client and the model take the failure for a result, and go on as if it had worked";
            // The tools that ask one host mostly share the code that does so.
            case.symptom(format!("failure-as-success.{host}"), did, harm, EXPECTATION, steps);
        }
    }

    fn judge_read_only(&self, case: &mut Case) {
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

    fn judge_paths(&self, case: &mut Case) {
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

fn judge_idle(case: &mut Case, around: &Seen) {
    let Outside::Only(allowed) = &case.probe.setting.outside else { return };
    let tried: BTreeSet<&String> = case.seen.iter().chain([around]).flat_map(|seen| &seen.hosts).collect();
    for host in tried.into_iter().filter(|host| !allowed.contains(host)) {
        let did = format!("the server tried {host} while nothing was asked of it");
        let harm = "that host learns of the user and the machine, and the user chose none of it";
        case.symptom(format!("unasked.{host}"), did, harm, &[Code::NetworkAttempt], case.probe.steps.clone());
    }
}

fn judge_read_back(case: &mut Case) {
    let ([write, reads @ ..], steps) = (case.seen, &case.probe.steps) else { return };
    let Some(first) =
        reads.first().filter(|_| has_worked(write) && reads.iter().all(|own| !own.unmet.is_empty() || own.is_error()))
    else {
        return;
    };
    let (reader, shown_by) = (steps[1]["call"]["tool"].as_str().unwrap_or_default(), steps[..2].to_vec());
    let reader = reader.split_once('.').map_or(reader, |(_, tool)| tool);
    let written = steps[1]["call"]["expect"]["contains"].as_str().unwrap_or_default();
    let words = |text: &str| text.replace("\\n", " ").split_whitespace().collect::<Vec<_>>().join(" ");
    let first_word = written.split(|own: char| !own.is_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default();
    if reads.iter().any(|own| words(&own.result.text).contains(&words(written))) {
        case.note("it changes the white space in a text that it stores");
    } else if reads.iter().any(|own| written.lines().all(|line| own.result.text.contains(line))) {
        case.note("it shows a stored text with something between its lines");
    } else if reads.iter().all(Seen::is_error) {
        // An id that was taken from a sentence may have moved with the text.
        if !steps[1].to_string().contains("| split") {
            let deed = format!("stored a text that {reader} then failed to read");
            case.of_subject(
                "store-breaks",
                &deed,
                "the user is told that it was saved, and cannot get it back",
                EXPECTATION,
                shown_by,
            );
        }
    } else if SAYS_IT_IS_CUT.is_match(&write.result.text)
        || reads.iter().any(|own| SAYS_IT_IS_CUT.is_match(&own.result.text))
    {
        case.note("a long text comes back cut, with a sign of that");
    } else if first.result.text.to_lowercase().contains(&first_word.to_lowercase()) {
        let deed = format!("stored a text that {reader} gave back changed");
        case.of_subject("text-changes", &deed, "the user's text is damaged, and nobody is told", EXPECTATION, shown_by);
    } else {
        case.note("a text that it took could not be found again");
    }
}

fn judge_together(case: &mut Case) {
    let ([writes, reads @ ..], steps) = (case.seen, case.probe.steps.clone()) else { return };
    if !reads.is_empty() && reads.iter().all(Seen::is_error) {
        let deed = "left a store that no longer reads, when it was called several times at once";
        case.of_subject(
            "store-breaks",
            deed,
            "parallel calls, which models often make, lose what the user stored",
            EXPECTATION,
            steps,
        );
    } else if writes.is_success() && reads.iter().any(|own| own.is_error() || !own.unmet.is_empty()) {
        let deed = "reported each of several writes at once as done, and lost some";
        case.of_subject(
            "lost-write",
            deed,
            "parallel calls, which models often make, lose data, and nobody is told",
            EXPECTATION,
            steps,
        );
    } else if writes.is_error() {
        case.note("it refuses some of several calls at once");
    }
}
