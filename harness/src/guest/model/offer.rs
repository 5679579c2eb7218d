//! The tools that the model can reach, and whose each one is.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use regex::Regex;

use super::messages::is_about_call;
use super::origins::{Origin, assign};
use super::parameters::parameters;
use crate::contract::{DeferredTools, OfferedTool, ToolName, ToolSchema};
use crate::plumbing::digest;
use crate::protocol::mcp::{ListedTool, Listing};
use crate::protocol::model::{Request, Role, Tool, ToolKind};

#[derive(Default)]
pub struct Offer {
    tools: Vec<Tool>,
    /// Nothing until the first request.
    listing: Option<Arc<Listing>>,
    /// For each of `tools`.
    origins: Vec<Option<Origin>>,
    /// Finds the names of the tools that the agent hides behind a search.
    deferred_pattern: Option<Regex>,
    /// The id of the call that searched for those.
    pub search_id: Option<String>,
    deferred: BTreeSet<String>,
}

impl Offer {
    pub fn new(deferred: Option<&DeferredTools>) -> Result<Self> {
        Ok(Self {
            deferred_pattern: deferred.map(|deferred| Regex::new(&deferred.names)).transpose()?,
            ..Self::default()
        })
    }

    /// Takes a request's tools, and gives them for the record if anything has changed.
    pub fn update(&mut self, request: &Request, listing: Arc<Listing>) -> Option<Vec<OfferedTool>> {
        let had_deferred = self.deferred.len();
        self.find_deferred(request);
        let is_known = self.listing.as_ref().is_some_and(|known| Arc::ptr_eq(known, &listing) || *known == listing);
        let hidden = self.deferred.iter().filter(|name| request.tools.iter().all(|tool| tool.name != **name));
        let hidden: Vec<Tool> =
            hidden.map(|name| Tool { name: name.clone(), is_indirect: true, ..Tool::default() }).collect();
        if is_known && had_deferred == self.deferred.len() && self.tools.iter().eq(request.tools.iter().chain(&hidden))
        {
            return None;
        }
        Some(self.take([&request.tools[..], &hidden].concat(), listing))
    }

    pub fn of_side_request(tools: Vec<Tool>, listing: Arc<Listing>) -> Vec<OfferedTool> {
        Self::default().take(tools.into_iter().map(|tool| Tool { is_indirect: true, ..tool }).collect(), listing)
    }

    fn take(&mut self, tools: Vec<Tool>, listing: Arc<Listing>) -> Vec<OfferedTool> {
        (self.origins, self.tools, self.listing) = (assign(&tools, &listing), tools, Some(listing));
        let offered = |(tool, origin): (&Tool, &Option<Origin>)| OfferedTool {
            name: tool.full_name(),
            server_tool: origin.as_ref().map(|(server, name)| format!("{server}.{name}")),
            schema: ToolSchema { sha256: digest::of_json(tool.schema.clone()), parameters: parameters(&tool.schema) },
            hosted: tool.kind == ToolKind::Hosted,
            indirect: tool.is_indirect,
        };
        self.tools.iter().zip(&self.origins).map(offered).collect()
    }

    /// Each of the pattern's groups is a list of names. A line may go on with a colon and a description.
    fn find_deferred(&mut self, request: &Request) {
        let Some(pattern) = &self.deferred_pattern else { return };
        let announcements = request.messages.iter().filter(|message| match message.role {
            Role::Tool => self.search_id.iter().any(|id| is_about_call(message, id)),
            role => role != Role::Assistant,
        });
        let texts =
            announcements.map(|message| &message.text).chain(request.tools.iter().map(|tool| &tool.description));
        let found = texts.flat_map(|text| pattern.captures_iter(text));
        let lists = found.flat_map(|found| (1..found.len()).filter_map(move |group| found.get(group)));
        let lines = lists.flat_map(|list| list.as_str().lines()).filter_map(|line| line.split(": ").next());
        let names = lines.flat_map(|line| line.split([',', ' '])).filter(|name| !name.is_empty());
        self.deferred.extend(names.map(str::to_owned));
    }

    pub fn find(&self, wanted: &ToolName) -> Option<&Tool> {
        let is_wanted = |(tool, origin): &(&Tool, &Option<Origin>)| match (wanted, origin) {
            (ToolName::OfServer { server, name }, Some(origin)) => (server, name) == (&origin.0, &origin.1),
            (ToolName::Own(name), None) => tool.name == *name || tool.full_name() == *name,
            _ => false,
        };
        self.tools.iter().zip(&self.origins).find(is_wanted).map(|(tool, _)| tool)
    }

    /// Whether the model can reach the tool only through the agent's search.
    pub fn is_deferred(&self, tool: &Tool) -> bool {
        tool.is_indirect && self.deferred.contains(&tool.name)
    }

    /// Each tool, with its server and that server's name for it unless it is the agent's own.
    pub fn tools(&self) -> impl Iterator<Item = (&Tool, Option<&Origin>)> {
        self.tools.iter().zip(self.origins.iter().map(Option::as_ref))
    }

    /// A tool as its server has listed it.
    pub fn listed(&self, server: &str, name: &str) -> Option<&ListedTool> {
        self.listing.as_ref()?.get(server)?.get(name)
    }

    /// What the agent would call a tool that it does not offer. A sibling is better evidence than the profile's rule,
    /// which an agent's next release can outdate.
    pub fn name_like_sibling(&self, server: &str, name: &str, by_rule: Option<String>) -> Option<Tool> {
        let origins = self.tools.iter().zip(&self.origins).filter_map(|(tool, origin)| Some((tool, origin.as_ref()?)));
        let is_flattened = |(tool, (server, name)): (&Tool, &Origin)| {
            [server, name]
                .iter()
                .any(|part| underscored(part) != **part && tool.full_name().contains(&underscored(part)))
        };
        let flattens = origins.clone().any(is_flattened) || by_rule.as_ref().is_some_and(|named| !named.contains(name));
        let spelt = if flattens { underscored(name) } else { name.to_owned() };
        let like_sibling = origins.filter(|(_, origin)| origin.0 == server).find_map(|(sibling, (_, own))| {
            let prefix = sibling.name.strip_suffix(own).or_else(|| sibling.name.strip_suffix(&underscored(own)))?;
            Some(Tool { namespace: sibling.namespace.clone(), name: format!("{prefix}{spelt}"), ..Tool::default() })
        });
        like_sibling.or(by_rule.map(|name| Tool { name, ..Tool::default() }))
    }

    /// For the terminal.
    pub fn describe(&self) -> String {
        let list = |names: Vec<String>| if names.is_empty() { "nothing".to_owned() } else { names.join(", ") };
        let listed = self
            .listing
            .iter()
            .flat_map(|listing| listing.iter())
            .flat_map(|(server, tools)| tools.keys().map(move |name| format!("{server}.{name}")));
        format!(
            "the agent offered {}\nthe servers listed {}",
            list(self.tools.iter().map(Tool::full_name).collect()),
            list(listed.collect())
        )
    }
}

fn underscored(name: &str) -> String {
    name.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::protocol::mcp::listed_tool;

    fn of_server(name: &str) -> ToolName {
        ToolName::OfServer { server: "demo-srv".to_owned(), name: name.to_owned() }
    }

    fn offer(names: &[(&str, &str)]) -> Offer {
        let listed = [("get-item", "Fetch one item."), ("item", ""), ("delete-all", "Delete it all.")];
        let listed =
            listed.map(|(name, about)| (name.to_owned(), listed_tool(&json!({ "name": name, "description": about }))));
        let tools: Vec<Tool> = names
            .iter()
            .map(|(name, about)| Tool { name: (*name).into(), description: (*about).into(), ..Tool::default() })
            .collect();
        let mut offer = Offer::default();
        offer.take(tools, Arc::new([("demo-srv".to_owned(), listed.into())].into()));
        offer
    }

    #[test]
    fn finds_a_tool_under_each_known_scheme() {
        let schemes = [
            "get-item",
            "get_item",
            "demo-srv_get-item",
            "mcp_demo_srv_get_item",
            "mcp__demo_srv__get_item",
            "demo_srv_get_item_3fa9c1",
        ];
        for name in schemes {
            assert_eq!(offer(&[(name, "")]).find(&of_server("get-item")).map(Tool::full_name).as_deref(), Some(name));
        }
        assert!(offer(&[("t_81c2", "[demo] Fetch one item.")]).find(&of_server("get-item")).is_some());
    }

    #[test]
    fn an_own_tool_of_the_same_name_stays_the_agents() {
        let offer = offer(&[("mcp__demo_srv__get_item", ""), ("delete_all", "My own.")]);
        assert!(
            offer.find(&of_server("delete-all")).is_none()
                && offer.find(&ToolName::Own("delete_all".to_owned())).is_some()
        );
    }

    #[test]
    fn names_a_hidden_tool_like_its_sibling() {
        let name =
            |sibling| offer(&[(sibling, "")]).name_like_sibling("demo-srv", "delete-all", None).map(|tool| tool.name);
        assert_eq!(name("mcp__demo_srv__item").as_deref(), Some("mcp__demo_srv__delete_all"));
        assert_eq!(name("demo-srv_get-item").as_deref(), Some("demo-srv_delete-all"));
        assert_eq!(name("demo_srv_get_item_3fa9c1"), None);
    }
}
