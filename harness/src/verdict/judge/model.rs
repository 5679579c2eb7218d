//! What the agent asked of the model: how often, how soon, how validly, and with which tools.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::case::{Case, Examiner};
use super::check_id::{CheckId, ToolsKey};
use super::checks::{Declared, Needs};
use super::doubts::Doubts;
use super::rules::Rule;
use crate::contract::{
    Code, ConversationId, EventKind, Finding, Note, NoteCode, OfferedTool, Outline, RequestId, RequestKind,
};

/// Event times are cut to whole milliseconds, and some timers round down too.
const ROUNDING_MS: u64 = 2;

/// Each key about the tools offered, with the names that it wants.
fn wanted_tools(outline: &Outline) -> impl Iterator<Item = (ToolsKey, BTreeSet<String>)> + use<> {
    let names = Some(outline.tool_names.clone()).filter(|names| !names.is_empty());
    let keys = [
        (ToolsKey::OfServers, outline.tools.clone()),
        (ToolsKey::Own, outline.own_tools.clone()),
        (ToolsKey::Names, names),
    ];
    keys.into_iter().filter_map(|(key, wanted)| Some((key, wanted?)))
}

#[derive(Default)]
pub struct Model {
    server_tools: BTreeSet<String>,
    own_tools: BTreeSet<String>,
    hosted_tools: BTreeSet<String>,
    /// The event in which each of those was first offered.
    first_offers: HashMap<String, Option<u64>>,
    tools_recorded: bool,
    /// The servers that have listed a tool.
    listing_servers: BTreeSet<String>,
    was_asked: bool,
    /// The script's requests that have come and have no answer yet.
    unanswered: HashSet<RequestId>,
    /// When each conversation was last told to wait, and for how long.
    told_to_wait: HashMap<ConversationId, (u64, u64)>,
    was_told_to_wait: bool,
    doubts: Doubts,
}

impl Examiner for Model {
    fn declare(&self, outline: &Outline) -> Vec<Declared> {
        let tools = wanted_tools(outline).map(|(key, _)| {
            Declared::new(CheckId::Tools(key), outline.locations.get(key.spelling())).needing(Needs::WholeRun)
        });
        let at = outline.locations.get("model_requests");
        let requests = [
            outline.max_model_requests.map(|_| Declared::new(CheckId::MaxRequests, at)),
            outline.after_retry_after.then(|| Declared::new(CheckId::AfterRetryAfter, at).needing(Needs::WholeRun)),
            Some(Declared::new(CheckId::ValidRequests, None)),
        ];
        tools.chain(requests.into_iter().flatten()).collect()
    }

    fn observe(&mut self, what: &EventKind, case: &mut Case) {
        match what {
            EventKind::RequestArrived { request, conversation, endpoint } => {
                case.result.endpoints.insert(endpoint.clone());
                self.was_asked = true;
                if let Some(conversation) = conversation {
                    self.unanswered.insert(*request);
                    self.time_request(*conversation, case);
                }
            }
            EventKind::ModelRequest { request, conversation, endpoint, kind, retry_after_ms, .. } => {
                case.result.endpoints.insert(endpoint.clone());
                request.inspect(|request| _ = self.unanswered.remove(request));
                let is_scripts = match kind {
                    RequestKind::Side | RequestKind::Probe => false,
                    RequestKind::Overflow => conversation.is_some(),
                    _ => true,
                };
                if is_scripts {
                    case.result.model_requests += 1;
                    let conversation = conversation.unwrap_or_default();
                    // Formats 1 and 2 know of a request only by its answer.
                    if request.is_none() {
                        self.was_asked = true;
                        self.time_request(conversation, case);
                    }
                    self.told_to_wait.extend(retry_after_ms.map(|wait| (conversation, (case.subject_ms, wait))));
                    self.was_told_to_wait |= retry_after_ms.is_some();
                }
            }
            EventKind::CallForced { tool } => {
                let message =
                    format!("a request that no step answers forced a call to {tool}, and got the least one that fits");
                let help = "its booleans are false; a conversation with `say: { json: … }` can give other arguments";
                case.note(Note::new(NoteCode::ModelForcedCall, message).help(help));
            }
            EventKind::RuleBroken { rule, path, refused: true } => {
                let message = format!("the real API would refuse a request{}: {rule}, at {path}", case.during());
                let help = "if your provider takes such a request, set `provider: { strict: false }`";
                case.fail(case.finding(Code::ModelInvalidRequest, message).help(help).of_check(CheckId::ValidRequests));
            }
            EventKind::RuleBroken { rule, path, refused: false } => self.doubts.add(rule, path, case),
            EventKind::LeftOut { what, api } => {
                case.note(Note::new(
                    NoteCode::ModelLeftOut,
                    format!("{api} has no form for {what}, so it was left out"),
                ));
            }
            EventKind::ToolsOffered { tools, .. } => {
                self.tools_recorded = true;
                tools.iter().for_each(|tool| self.offered(tool, case));
            }
            EventKind::ServerListed { server, tools } if !tools.is_empty() => {
                self.listing_servers.insert(server.clone());
            }
            _ => {}
        }
    }

    fn finish(self: Box<Self>, case: &mut Case) {
        case.result.tools_offered = case.result.tool_schemas.keys().cloned().collect();
        case.result.model_requests += self.unanswered.len() as u64;
        self.doubts.note_all(case);
        // With any step that needs a request, this is a failure already.
        if !self.was_asked
            && !case.cut_short
            && case.result.failures.is_empty()
            && case.follows(Rule::NeverAskedIsNoted)
        {
            let message = "the agent never asked the model, so this shows nothing of what it does with an answer";
            let help =
                "if it should have, a step such as `say` makes this a failure; see what it printed with --transcript";
            case.note(Note::new(NoteCode::ModelNeverAsked, message).help(help));
        }
        let requests = case.result.model_requests;
        if let Some(max) = case.outline.max_model_requests.filter(|max| requests > *max) {
            let message = format!("the agent's model requests came to {requests}, more than {max}");
            unmet(case, "model_requests", CheckId::MaxRequests, message);
        }
        if case.is_drained {
            [CheckId::ValidRequests, CheckId::MaxRequests].into_iter().for_each(|id| case.hold(id));
        }
        if case.is_drained && self.was_told_to_wait {
            case.hold(CheckId::AfterRetryAfter);
        }
        if requests > 0 || !case.cut_short {
            self.judge_tools(case);
        }
        if self.tools_recorded && case.follows(Rule::UnofferedServerIsNoted) {
            self.note_unoffered_servers(case);
        }
    }
}

impl Model {
    fn offered(&mut self, tool: &OfferedTool, case: &mut Case) {
        match &tool.server_tool {
            Some(server_tool) => self.server_tools.insert(server_tool.clone()),
            None => self.own_tools.insert(tool.name.clone()),
        };
        self.first_offers.entry(tool.server_tool.as_ref().unwrap_or(&tool.name).clone()).or_insert(case.seq);
        case.result.tool_schemas.insert(tool.name.clone(), tool.schema.clone());
        if tool.indirect {
            case.result.indirect_tools.insert(tool.name.clone());
        }
        if tool.hosted && self.hosted_tools.insert(tool.name.clone()) {
            let message =
                format!("the agent offers {}, which the provider runs, out of the sandbox's sight", tool.name);
            case.note(Note::new(NoteCode::ToolHosted, message));
        }
    }

    fn time_request(&mut self, conversation: ConversationId, case: &mut Case) {
        if let Some((since, wait)) = self.told_to_wait.remove(&conversation).filter(|_| case.outline.after_retry_after)
        {
            let waited = case.subject_ms.saturating_sub(since);
            if waited.saturating_add(ROUNDING_MS) < wait {
                let [waited, wait] = [waited, wait].map(|ms| ms as f64 / 1000.0);
                let message = format!("the agent asked again after {waited:.1}s, when told to wait {wait:.1}s");
                unmet(case, "model_requests", CheckId::AfterRetryAfter, message);
            }
        }
    }

    /// Such tools may still be one search away, which `tools: []` and `blocked` would not show.
    fn note_unoffered_servers(&self, case: &mut Case) {
        let offering: BTreeSet<&str> = self.server_tools.iter().filter_map(|tool| tool.split('.').next()).collect();
        for server in self.listing_servers.iter().filter(|server| !offering.contains(server.as_str())) {
            let message = format!("the server {server} lists tools, and the agent offered none of them");
            let help = "if the agent hides tools behind a search, describe that in `agent.deferred`";
            case.note(Note::new(NoteCode::ServerUnused, message).help(help));
        }
    }

    fn judge_tools(&self, case: &mut Case) {
        let names = case.result.tool_schemas.keys().cloned().collect();
        for (key, wanted) in wanted_tools(&case.outline) {
            let offered = match key {
                ToolsKey::OfServers => &self.server_tools,
                ToolsKey::Own => &self.own_tools,
                ToolsKey::Names => &names,
            };
            let listed = |names: BTreeSet<String>| Vec::from_iter(names).join(", ");
            let (missing, extra) = (listed(&wanted - offered), listed(offered - &wanted));
            let problem = match (missing.is_empty(), extra.is_empty()) {
                _ if case.result.model_requests == 0 => "made no model request that would show its tools".to_owned(),
                (false, false) => format!("offered {extra}, and not {missing}"),
                (false, true) => format!("did not offer {missing}"),
                (true, false) if key != ToolsKey::Names => format!("also offered {extra}"),
                (true, _) => {
                    if self.tools_recorded {
                        case.hold(CheckId::Tools(key));
                    }
                    continue;
                }
            };
            // `known_from` asks when it happened.
            let is_dated = case.outline.known_from.is_some() && key != ToolsKey::Names;
            let event = offered.difference(&wanted).filter_map(|name| *self.first_offers.get(name)?).min();
            let finding = Finding::new(Code::Expectation, format!("`{}`: the agent {problem}", key.spelling()));
            let finding = finding.at(case.outline.locations.get(key.spelling())).of_check(CheckId::Tools(key));
            case.fail(Finding { event: event.filter(|_| is_dated), ..finding });
        }
    }
}

fn unmet(case: &mut Case, key: &str, id: CheckId, message: String) {
    case.fail(Finding::new(Code::Expectation, message).at(case.outline.locations.get(key)).of_check(id));
}
