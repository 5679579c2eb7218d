//! Whether the server got through a step: no crash, no hang and no broken rule of MCP.

use super::Examiner;
use super::case::Case;
use crate::contract::Code;
use crate::host::vet::listing::Tool;
use crate::host::vet::observation::Seen;
use crate::host::vet::probe::{Aim, Outside};

pub const BROKEN_RULE_HARM: &str = "the official clients refuse the message, and some drop the connection";
const BREAKDOWN: &[Code] = &[Code::ServerFailed, Code::ServiceFailed];

pub fn irregularity_note(problem: &str) -> String {
    format!("it {problem}, which some clients refuse")
}

impl Examiner<'_> {
    /// Gives false if the step did not end as usual, so that the rest of the probe says nothing.
    pub(super) fn judge_survival(&self, case: &mut Case, index: usize, seen: &Seen) -> bool {
        let is_expected = case.tool.is_some_and(Tool::is_for_ending_or_waiting);
        let steps = case.steps_for(index);
        let is_crash = |problem: &&String| {
            ["exited with", "was killed by", "did not answer"].iter().any(|start| problem.starts_with(start))
        };
        let crash = seen.breakdowns.iter().find(is_crash);
        for problem in seen.breakdowns.iter().filter(|own| !is_crash(own) && !self.start_breakdowns.contains(own)) {
            let (kind, harm) = match problem.contains("`outputSchema`") {
                true => ("output-schema", "the official clients refuse the result, so the call fails although it ran"),
                false => ("broken-rule", BROKEN_RULE_HARM),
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
}
