//! Works out which server's tool is behind each name that the agent offers. Every agent has its own scheme.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use crate::contract::{OfferedTool, ToolSchema};
use crate::guest::world::tap::Listing;
use crate::plumbing::digest;
use crate::protocol::mcp::ListedTool;
use crate::protocol::model::Tool;

#[derive(Default)]
pub struct Offer {
    tools: Vec<Tool>,
    listing: Arc<Listing>,
    /// For each of `tools`, its server and the server's name for it.
    origins: Vec<Option<(String, String)>>,
}

/// Why a name is taken for a tool, from the best reason to the weakest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// It ends in the server's name and the tool's.
    Qualified,
    /// It has both, and more: a hash, say. The description or the parameters agree.
    Decorated,
    Bare,
    /// It has the tool's name and more. The description or the parameters agree.
    Prefixed,
    /// Only the description shows it, as when a long name is cut.
    Described,
}

impl Offer {
    /// Takes a request's tools, and gives them for the record if anything has changed.
    pub fn update(&mut self, tools: &[Tool], listing: Arc<Listing>) -> Option<Vec<OfferedTool>> {
        if self.tools == tools && self.listing == listing {
            return None;
        }
        *self = Self { origins: assign(tools, &listing), tools: tools.to_vec(), listing };
        let offered = |(tool, origin): (&Tool, &Option<(String, String)>)| OfferedTool {
            name: tool.full_name(),
            server_tool: origin.as_ref().map(|(server, name)| format!("{server}.{name}")),
            schema: ToolSchema { sha256: digest::of_json(tool.schema.clone()), parameters: parameters(&tool.schema) },
            hosted: false,
            indirect: false,
        };
        Some(self.tools.iter().zip(&self.origins).map(offered).collect())
    }

    /// By `SERVER.TOOL`, or by the name of a tool of the agent's own.
    pub fn find(&self, wanted: &str) -> Option<&Tool> {
        let is_wanted = |(tool, origin): &(&Tool, &Option<(String, String)>)| match origin {
            Some((server, name)) => wanted.split_once('.') == Some((server, name)),
            None => !wanted.contains('.') && (tool.name == wanted || tool.full_name() == wanted),
        };
        self.tools.iter().zip(&self.origins).find(is_wanted).map(|(tool, _)| tool)
    }

    pub fn is_listed(&self, server: &str, name: &str) -> bool {
        self.listing.get(server).is_some_and(|tools| tools.contains_key(name))
    }

    /// What the agent would call a tool that it does not offer. A sibling is better evidence than the profile's rule,
    /// which an agent's next release can outdate.
    pub fn name_like_sibling(&self, server: &str, name: &str, by_rule: Option<String>) -> Option<Tool> {
        let origins = self.tools.iter().zip(&self.origins).filter_map(|(tool, origin)| Some((tool, origin.as_ref()?)));
        let is_flattened = |(tool, (server, name)): (&Tool, &(String, String))| {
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
        let listed =
            self.listing.iter().flat_map(|(server, tools)| tools.keys().map(move |name| format!("{server}.{name}")));
        format!(
            "the agent offered {}\nthe servers listed {}",
            list(self.tools.iter().map(Tool::full_name).collect()),
            list(listed.collect())
        )
    }
}

/// Gives each offered name at most one server tool, and each server tool at most one name.
fn assign(tools: &[Tool], listing: &Listing) -> Vec<Option<(String, String)>> {
    let mut candidates = Vec::new();
    for (index, tool) in tools.iter().enumerate() {
        let full_name = tool.full_name();
        let offered = words(&full_name);
        for (server, listed) in
            listing.iter().flat_map(|(server, tools)| tools.values().map(move |listed| (server, listed)))
        {
            if let Some(likeness) = likeness(&offered, tool, server, listed) {
                let matched = std::cmp::Reverse(server.len() + listed.name.len());
                let doubts =
                    (!agrees(tool, listed), !full_name.contains(&listed.name), !full_name.contains(server.as_str()));
                candidates.push((likeness, matched, doubts, index, server, &listed.name));
            }
        }
    }
    candidates.sort();
    // Beside `files__read`, a bare `write` is the agent's own tool, even if the server has one of that name.
    let qualified: HashSet<&String> =
        candidates.iter().filter(|found| found.0 == Likeness::Qualified).map(|found| found.4).collect();
    let (mut origins, mut taken) = (vec![None; tools.len()], HashSet::new());
    for (likeness, _, _, index, server, name) in candidates {
        let is_own = likeness == Likeness::Bare
            && qualified.contains(server)
            && !same_description(&tools[index], &listing[server][name]);
        if !is_own && origins[index].is_none() && taken.insert((server, name)) {
            origins[index] = Some((server.clone(), name.clone()));
        }
    }
    origins
}

fn likeness(offered: &str, tool: &Tool, server: &str, listed: &ListedTool) -> Option<Likeness> {
    let (server, name) = (words(server), words(&listed.name));
    let is_qualified = offered.ends_with(&format!("{server}{}", &name[1..]));
    match offered.contains(&name) {
        true if is_qualified => Some(Likeness::Qualified),
        true if offered == name => {
            (agrees(tool, listed) || parameters(&tool.schema) == parameters(&listed.schema)).then_some(Likeness::Bare)
        }
        true if agrees(tool, listed) => {
            Some(if offered.contains(&server) { Likeness::Decorated } else { Likeness::Prefixed })
        }
        true if offered.contains(&format!("{server}{}", &name[1..])) && ends_in_hash(offered) => {
            Some(Likeness::Decorated)
        }
        _ => same_description(tool, listed).then_some(Likeness::Described),
    }
}

fn same_description(tool: &Tool, listed: &ListedTool) -> bool {
    let description = listed.description.trim();
    // Agents put words around a description, and cut a long one.
    description.contains(' ') && tool.description.contains(&description[..description.floor_char_boundary(200)])
}

fn agrees(tool: &Tool, listed: &ListedTool) -> bool {
    let own = parameters(&listed.schema);
    same_description(tool, listed) || (!own.is_empty() && own == parameters(&tool.schema))
}

fn ends_in_hash(words: &str) -> bool {
    words
        .trim_end_matches('_')
        .rsplit('_')
        .next()
        .is_some_and(|last| last.len() >= 4 && last.chars().any(|character| character.is_ascii_digit()))
}

fn parameters(schema: &Value) -> Vec<String> {
    let mut names: Vec<String> =
        schema["properties"].as_object().into_iter().flat_map(|map| map.keys().cloned()).collect();
    names.sort();
    names
}

/// A name's words in lower case, each between underscores: `_get_item_`.
fn words(name: &str) -> String {
    let words = name.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    words.fold("_".to_owned(), |all, word| all + &word.to_lowercase() + "_")
}

fn underscored(name: &str) -> String {
    name.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn offer(names: &[(&str, &str)]) -> Offer {
        let listed = [("get-item", "Fetch one item."), ("item", ""), ("delete-all", "Delete it all.")];
        let listed = listed.map(|(name, about)| {
            (name.to_owned(), ListedTool { name: name.into(), description: about.into(), schema: json!({}) })
        });
        let tools: Vec<Tool> = names
            .iter()
            .map(|(name, about)| Tool { name: (*name).into(), description: (*about).into(), ..Tool::default() })
            .collect();
        let mut offer = Offer::default();
        offer.update(&tools, Arc::new([("demo-srv".to_owned(), listed.into())].into()));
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
            assert_eq!(offer(&[(name, "")]).find("demo-srv.get-item").map(Tool::full_name).as_deref(), Some(name));
        }
        assert!(offer(&[("t_81c2", "[demo] Fetch one item.")]).find("demo-srv.get-item").is_some());
    }

    #[test]
    fn an_own_tool_of_the_same_name_stays_the_agents() {
        let offer = offer(&[("mcp__demo_srv__get_item", ""), ("delete_all", "My own.")]);
        assert!(offer.find("demo-srv.delete-all").is_none() && offer.find("delete_all").is_some());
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
