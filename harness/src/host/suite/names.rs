//! Checks that every template parses and reads only names that exist by then, and notes which vars are read.

use std::collections::{BTreeMap, BTreeSet};

use super::node::{Kind, Node};
use super::source::{Mistake, Position};
use crate::contract::template;

/// Names that proof defines, so that a capture cannot take them.
const RESERVED: [&str; 10] =
    ["vars", "prompt", "home", "work", "now", "proof", "provider", "secrets", "servers", "config"];

/// Names in scope. A name with a list has only those members.
#[derive(Clone)]
pub struct Names(BTreeMap<String, Option<Vec<String>>>);

impl Names {
    pub fn of_vars(vars: &BTreeMap<String, String>) -> Self {
        Self(BTreeMap::from([("vars".to_owned(), Some(vars.keys().cloned().collect()))]))
    }

    fn add(&mut self, names: &[&str]) {
        self.0.extend(names.iter().map(|name| ((*name).to_owned(), None)));
    }

    fn add_with<'a>(&mut self, name: &str, members: impl IntoIterator<Item = &'a String>) {
        self.0.insert(name.to_owned(), Some(members.into_iter().cloned().collect()));
    }

    fn add_captures(&mut self, holder: &Node) -> Result<(), Mistake> {
        for capture in holder.entries_of("capture") {
            let name = capture.key.as_str();
            let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_word || !name.starts_with(|c: char| !c.is_ascii_digit()) || RESERVED.contains(&name) {
                let help = format!("use letters, digits and `_`, and none of: {}", RESERVED.join(", "));
                return Err(capture.at.mistake(format!("a capture cannot be named `{name}`")).help(help));
            }
            self.add(&[name]);
        }
        Ok(())
    }

    /// Checks every template in and under `node`.
    pub fn check(&self, node: &Node, used: &mut BTreeSet<String>) -> Result<(), Mistake> {
        match &node.kind {
            Kind::Scalar { text, .. } => self.check_text(text, &node.at, used),
            Kind::List(items) => items.iter().try_for_each(|item| self.check(item, used)),
            Kind::Map(entries) => entries.iter().try_for_each(|entry| {
                self.check_text(&entry.key, &entry.at, used)?;
                self.check(&entry.value, used)
            }),
            Kind::Null | Kind::Blank => Ok(()),
        }
    }

    fn check_text(&self, text: &str, at: &Position, used: &mut BTreeSet<String>) -> Result<(), Mistake> {
        let names = template::names(text).map_err(|error| {
            at.mistake(format!("bad template: {error}")).help("to keep braces as they are, use {% raw %}…{% endraw %}")
        })?;
        for name in names {
            let mut path = name.split('.');
            let (root, member) = (path.next().unwrap_or_default(), path.next());
            let undefined = || at.mistake(format!("`{name}` is not defined here"));
            let Some(members) = self.0.get(root) else {
                if template::can_do_without(text, root) {
                    continue;
                }
                return Err(undefined().suggest(root, self.0.keys()));
            };
            let members = members.as_deref();
            if let (Some(member), Some(members)) = (member, members)
                && !members.iter().any(|known| known == member)
                && !template::can_do_without(text, &format!("{root}.{member}"))
            {
                return Err(undefined().help(format!("declare it under `{root}`")).suggest(member, members));
            }
            if root == "vars" {
                // `vars["a-b"]` reads one var, and `vars | tojson` all of them.
                let is_read = |var: &&String| match member {
                    Some(member) => *var == member,
                    None => {
                        !text.contains("vars[")
                            || text.contains(&format!("\"{var}\""))
                            || text.contains(&format!("'{var}'"))
                    }
                };
                used.extend(members.unwrap_or_default().iter().filter(is_read).cloned());
            }
        }
        Ok(())
    }

    /// Checks a scenario in the order in which the guest renders it, and gives the vars that it reads.
    pub fn check_scenario(mut self, node: &Node) -> Result<BTreeSet<String>, Mistake> {
        let mut used = BTreeSet::new();
        let mut check = |names: &Self, node: Option<&Node>| node.map_or(Ok(()), |node| names.check(node, &mut used));
        let declared = |key: &str| {
            let entries = node.entries_of(key).iter();
            entries.filter(|entry| !matches!(entry.value.kind, Kind::Null)).map(|entry| &entry.key)
        };
        self.add(&["home", "work", "now", "time", "proof"]);
        check(&self, node.get("secrets"))?;
        self.add_with("provider", &["url", "origin", "key", "model"].map(String::from));
        self.add_with("secrets", declared("secrets"));
        check(&self, node.get("prompt"))?;
        self.add(&["prompt"]);
        check(&self, node.get("network"))?;
        let before_services = self.clone();
        for service in node.entries_of("services") {
            check(&self, Some(&service.value))?;
            service.value.get("ready").map_or(Ok(()), |ready| self.add_captures(ready))?;
        }
        check(&self, node.get("servers"))?;
        self.add_with("servers", declared("servers"));
        self.add_with("hidden_tools", declared("servers"));
        let agent = node.entries_of("agent");
        check(&self, node.get("agent").and_then(|agent| agent.get("config")))?;
        self.add(&["config"]);
        for key in agent {
            let mut names = self.clone();
            names.add(match key.key.as_str() {
                "tool_name" => &["server", "tool"],
                "login" => &["server"],
                "tools" | "deferred" => &["name", "args"],
                _ => &[],
            });
            check(&names, Some(&key.value))?;
        }
        let conversations = node.entries_of("conversations");
        conversations.iter().try_for_each(|own| check(&before_services, own.value.get("when")))?;
        let mut check_steps = |names: &mut Self, holder: &Node| {
            holder.items_of("steps").iter().try_for_each(|step| {
                check(names, Some(step))?;
                step.entries().iter().flat_map(|body| body.value.items()).try_for_each(|part| names.add_captures(part))
            })
        };
        check_steps(&mut self, node)?;
        // What a conversation captures stays its own.
        conversations.iter().try_for_each(|own| check_steps(&mut self.clone(), &own.value))?;
        check(&self, node.get("expect"))?;
        Ok(used)
    }
}
