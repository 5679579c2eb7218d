//! Records what the agent tells the model, for snapshots and baselines.

use serde_json::{Map, Value, json};

use crate::contract::{ConversationId, Owner, SurfaceKey, SurfaceKind};
use crate::guest::model::offer::Offer;
use crate::guest::record::recorder::Recorder;
use crate::protocol::mcp::ListedTool;
use crate::protocol::model::{Request, Role, Tool, ToolKind};

/// One conversation's part of the agent's surface.
pub struct AgentSurface {
    conversation: ConversationId,
    /// That of the last request, which is empty if it had none. Nothing before the first request.
    system_prompt: Option<String>,
}

impl AgentSurface {
    pub fn new(conversation: ConversationId) -> Self {
        Self { conversation, system_prompt: None }
    }

    /// For each request.
    pub fn record_request(&mut self, request: &Request, recorder: &Recorder) {
        let system = request.messages.iter().filter(|message| message.role == Role::System);
        let texts: Vec<&str> = system.map(|message| message.text.as_str()).collect();
        let prompt = texts.join("\n\n");
        let key = self.key(SurfaceKind::SystemPrompt, None);
        match &self.system_prompt {
            None if texts.is_empty() => {}
            None if self.conversation.is_main() => recorder.surface(key, prompt.as_str().into()),
            Some(last) if *last == prompt => return,
            // Where some requests have no prompt, that shows as an empty one.
            last => {
                for form in last.iter().chain([&prompt]) {
                    recorder.surface_beyond_format_2(key.clone(), form.as_str().into());
                }
            }
        }
        self.system_prompt = Some(prompt);
    }

    /// Each time that the offer changes.
    pub fn record_offer(&mut self, offer: &Offer, recorder: &Recorder) {
        for (tool, origin) in offer.tools() {
            let (kind, content) = match origin.and_then(|(server, name)| offer.listed(server, name)) {
                // The model has been told only its name.
                Some(_) if offer.is_deferred(tool) && tool.schema.is_null() => continue,
                Some(listed) => match changes(tool, listed) {
                    Some(changes) => (SurfaceKind::OfferedTool, changes),
                    None => continue,
                },
                None if tool.kind == ToolKind::Hosted => (SurfaceKind::HostedTool, json!({ "settings": tool.schema })),
                None => (SurfaceKind::Tool, json!({ "description": tool.description, "inputSchema": tool.schema })),
            };
            let key = self.key(kind, Some(tool.full_name()));
            if self.conversation.is_main() && kind != SurfaceKind::OfferedTool {
                recorder.surface(key, content);
            } else {
                recorder.surface_beyond_format_2(key, content);
            }
        }
    }

    /// Conversations can run side by side, so the forms of an item that they shared would come in any order.
    fn key(&self, kind: SurfaceKind, name: Option<String>) -> SurfaceKey {
        let place = (!self.conversation.is_main()).then(|| format!("in conversation {}", self.conversation.0));
        let name = name.into_iter().chain(place).reduce(|name, place| format!("{name} {place}"));
        SurfaceKey { owner: Owner::Agent, kind, name }
    }
}

/// The parts of a server's tool that are not offered as they were listed, if there are any.
fn changes(offered: &Tool, listed: &ListedTool) -> Option<Value> {
    let mut changes = Map::new();
    if offered.description != listed.description {
        changes.insert("description".to_owned(), offered.description.as_str().into());
    }
    if offered.schema != listed.schema {
        changes.insert("inputSchema".to_owned(), offered.schema.clone());
    }
    (!changes.is_empty()).then(|| changes.into())
}
