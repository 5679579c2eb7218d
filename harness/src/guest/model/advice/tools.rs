//! What the tools of a request say about a profile: that they are behind a search, or that the agent has no MCP.

use regex::Regex;
use serde_json::{Value, json};

use super::{HintChanges, final_answer, first_member, is_named_with, takes_text};
use crate::contract::{Action, Hint, HintTopic, Said, Scenario};
use crate::guest::model::offer::Offer;
use crate::protocol::mcp::Listing;
use crate::protocol::model::{self, Request, Tool, ToolKind};

const READING_WORDS: &str = "get list read search find lookup look check show count current time date weather status";
/// A search for tools changes what the agent offers, and one of the web tries a host.
const ACTING_WORDS: &str =
    "write delete remove send post create update set run exec shell bash command pay buy edit tool web";

/// Follows the main conversation's offers.
pub struct ToolAdviser {
    may_lack_mcp: bool,
    may_hide_tools: bool,
    may_need_final_answer: bool,
    /// The most tools in a request so far. One with fewer may be a stray.
    most_tools: usize,
}

impl ToolAdviser {
    pub fn new(Scenario { agent, servers, script, .. }: &Scenario) -> Self {
        let says_json =
            |action: &Action| matches!(action, Action::Say { saying, .. } if matches!(saying.content, Said::Json(_)));
        Self {
            may_lack_mcp: !servers.is_empty() && agent.probe.is_none(),
            may_hide_tools: agent.deferred.is_none(),
            may_need_final_answer: agent.final_answer.is_none()
                && !script.steps.iter().any(|step| says_json(&step.action)),
            most_tools: 0,
        }
    }

    pub fn see_offer(&mut self, offer: &Offer, request: &Request, listing: &Listing) -> HintChanges {
        if request.tools.len() < self.most_tools {
            return HintChanges::new();
        }
        self.most_tools = request.tools.len();
        let offers_none = offer.tools().all(|(_, origin)| origin.is_none());
        let has_listed = listing.values().any(|tools| !tools.is_empty());
        vec![
            (
                HintTopic::HiddenTools,
                (self.may_hide_tools && has_listed && offers_none).then(|| deferred(request, listing)).flatten(),
            ),
            (HintTopic::Probe, (self.may_lack_mcp && !has_listed).then(|| probe(request)).flatten()),
            (HintTopic::FinalAnswer, self.may_need_final_answer.then(|| final_answer::hint(request)).flatten()),
        ]
    }
}

fn call_in_yaml(tool: &Tool, args: &Value) -> String {
    format!("{{ tool: {}, args: {args} }}", json!(tool.name))
}

fn probe(request: &Request) -> Option<Hint> {
    let ending = final_answer::final_tool(request);
    let own: Vec<&Tool> =
        request.tools.iter().filter(|tool| tool.kind == ToolKind::Function && Some(*tool) != ending).collect();
    let readers = own.iter().filter(|tool| is_named_with(tool, READING_WORDS) && !is_named_with(tool, ACTING_WORDS));
    let call = match readers.min_by_key(|tool| model::least_arguments(&tool.schema).len()) {
        Some(tool) => call_in_yaml(tool, &model::least_arguments(&tool.schema).into()),
        None => own.first().map(|_| "{ tool: TOOL, args: {} }".to_owned())?,
    };
    let cause = "the agent listed no tool of the servers in $PROOF_MCP_CONFIG. If it has no MCP, name a tool of its own that is safe to call, with arguments that work";
    Some(Hint::new(cause, format!("probe: {call}")))
}

/// A regex for the names of all servers' tools, from how the request spells one of them.
fn announced_names(request: &Request, listing: &Listing) -> Option<String> {
    let texts = || request.messages.iter().map(|own| &own.text).chain(request.tools.iter().map(|own| &own.description));
    let mut tools = listing.iter().flat_map(|(server, tools)| tools.keys().map(move |tool| (server, tool)));
    tools.find_map(|(server, tool)| {
        let spelling =
            Regex::new(&format!(r"([\w-]*){}([_.-]+){}\b", regex::escape(server), regex::escape(tool))).ok()?;
        let found = texts().find_map(|text| spelling.captures(text))?;
        Some(format!(r"\b({}[\w-]+{}[\w-]+)", regex::escape(&found[1]), regex::escape(&found[2])))
    })
}

fn deferred(request: &Request, listing: &Listing) -> Option<Hint> {
    let about_tools = || request.tools.iter().filter(|tool| is_named_with(tool, "tool tools mcp"));
    let text_of = |tool: &Tool| first_member(&tool.schema, |_, own| takes_text(own)).map(str::to_owned);
    let search = about_tools().find(|tool| is_named_with(tool, "search find load discover"));
    let search = |query: &str| search.and_then(|tool| Some(call_in_yaml(tool, &json!({ text_of(tool)?: query }))));
    let dispatch = about_tools().find_map(|tool| {
        let args =
            first_member(&tool.schema, |name, _| ["arg", "param", "input"].iter().any(|word| name.contains(word)))?;
        let name = first_member(&tool.schema, |name, own| name != args && takes_text(own))?;
        Some(format!("dispatch: {}", call_in_yaml(tool, &json!({ name: "{{ name }}", args: "{{ args }}" }))))
    });
    let reach = dispatch.or_else(|| Some(format!("load: {}", search("{{ name }}")?)))?;
    let names = match announced_names(request, listing) {
        Some(names) => format!("names: {}", json!(names)),
        None => format!(r#"names: '"name": ?"([\w.-]+)"', search: {}"#, search("{{ servers | join(' ') }}")?),
    };
    let cause = "the agent listed the servers' tools, but keeps them behind a search. Say how a model reaches them";
    Some(Hint::new(cause, format!("deferred: {{ {names}, {reach} }}")))
}
