//! Books what is said on one connection: calls in the ledger, and what the server tells and does wrong in the record.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use serde_json::{Map, Value};

use super::ledger::Ledger;
use super::open_calls::Ticket;
use super::tapped_server::TappedServer;
use crate::contract::{EventKind, Owner, ServerFault, SurfaceKey, SurfaceKind};
use crate::protocol::mcp::{Breach, Catalogue, Greeting, Listener, ToolCall, ToolResult};

/// What of a listed item can reach the model or its user. Icons, sizes and `_meta` are left out as noise.
const SHOWN_KEYS: [&str; 9] = [
    "title",
    "description",
    "annotations",
    "inputSchema",
    "outputSchema",
    "uri",
    "uriTemplate",
    "mimeType",
    "arguments",
];

pub struct ConnectionLog {
    pub ledger: Arc<Ledger>,
    pub server: Arc<TappedServer>,
    /// The steps' results for the calls that a scripted server is about to get, by request id.
    pub scripted_results: RefCell<Vec<(Value, Option<Value>)>>,
    /// Set by a call at which the server is to break.
    pub breakdown: Cell<Option<Breakdown>>,
}

pub struct Breakdown {
    pub fault: ServerFault,
    /// Of the request.
    pub id: Value,
}

impl Breakdown {
    /// The beginning of the response, and then nothing that a parser could take.
    pub fn garbage(&self) -> String {
        format!(r#"{{"jsonrpc":"2.0","id":{},"result":{{"content":[<<garbage from proof>>"#, self.id) + "\n"
    }
}

impl ConnectionLog {
    pub fn take_scripted_result(&self, id: &Value) -> Option<Value> {
        let mut results = self.scripted_results.borrow_mut();
        results.iter().position(|(own, _)| own == id).and_then(|index| results.remove(index).1)
    }

    fn show(&self, kind: SurfaceKind, name: Option<&str>, content: Value) {
        let key = SurfaceKey { owner: Owner::Server(self.server.name.clone()), kind, name: name.map(str::to_owned) };
        self.ledger.recorder.surface(key, content);
    }
}

impl Listener for ConnectionLog {
    type Ticket = Ticket;

    fn introduced(&self, introduction: &Value) {
        self.server.introduced(introduction);
        if let Some(instructions) = introduction["instructions"].as_str() {
            self.show(SurfaceKind::Instructions, None, instructions.into());
        }
    }

    fn refused(&self, greeting: Greeting, error: &Value) {
        if self.server.refused(greeting) {
            self.breached(Breach::fatal("answered both `initialize` and `server/discover` with an error", error));
        }
    }

    fn listed(&self, catalogue: Catalogue, page: &[Value]) {
        let kind = match catalogue {
            Catalogue::Tools => SurfaceKind::Tool,
            Catalogue::Resources => SurfaceKind::Resource,
            Catalogue::ResourceTemplates => SurfaceKind::ResourceTemplate,
            Catalogue::Prompts => SurfaceKind::Prompt,
        };
        if catalogue == Catalogue::Tools {
            if !page.is_empty() && self.server.denies_tools() {
                self.breached(Breach::tolerated("listed tools without having declared the capability `tools`", ""));
            }
            self.ledger.listed(&self.server.name, page);
        }
        for item in page {
            let given = SHOWN_KEYS.iter().filter_map(|key| Some((key.to_string(), item.get(key)?.clone())));
            let content: Map<String, Value> = given.filter(|(_, value)| !value.is_null()).collect();
            self.show(kind, item["name"].as_str(), content.into());
        }
    }

    fn called(&self, call: ToolCall, id: &Value) -> Ticket {
        let (mut ticket, fault) = self.ledger.called(&self.server.name, call);
        if let Some(fault) = fault {
            self.breakdown.set(Some(Breakdown { fault, id: id.clone() }));
        } else if self.server.is_scripted {
            self.scripted_results.borrow_mut().push((id.clone(), ticket.scripted_result.take()));
        }
        ticket
    }

    fn answered(&self, ticket: Ticket, result: Option<ToolResult>) {
        self.ledger.answered(&ticket, result);
    }

    fn progressed(&self, ticket: Option<&Ticket>) {
        self.ledger.progressed(&self.server.name, ticket);
    }

    fn cancelled(&self, ticket: &Ticket) {
        self.ledger.cancelled(ticket);
    }

    fn turned_away(&self, ticket: Ticket, why: &str) {
        self.ledger.turned_away(&ticket, why);
    }

    fn became_task(&self, task: &str, ticket: Ticket) {
        self.ledger.keep_task(&self.server.name, task, ticket);
    }

    fn take_task(&self, task: &str) -> Option<Ticket> {
        self.ledger.take_task(&self.server.name, task)
    }

    fn output_schema(&self, ticket: &Ticket) -> Option<Value> {
        self.ledger.output_schema(&self.server.name, &ticket.tool)
    }

    fn breached(&self, Breach { is_fatal, problem, detail }: Breach) {
        let server = self.server.name.clone();
        let event = match is_fatal {
            true => EventKind::Broke { owner: Owner::Server(server), problem },
            false => EventKind::ServerIrregular { server, problem },
        };
        if !self.server.is_scripted && !self.ledger.recorder.halted.is_cancelled() {
            self.ledger.recorder.event_with(event, &detail);
        }
    }
}
