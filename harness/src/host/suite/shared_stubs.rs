//! Reads the suite's own stubs once for all the scenarios that inherit them unchanged.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::deserializer::typed;
use super::node::{Kind, Node};
use super::outside::{hosts_of, lower_stubs};
use crate::contract::template::{self, Scope};
use crate::contract::{Outline, Scenario, Stub};

pub struct SharedStubs {
    /// The suite with only a few stubs, which stand for all while a scenario is read.
    lean_root: Node,
    stubs: Arc<[Stub]>,
    hosts: Arc<[String]>,
}

impl SharedStubs {
    /// Nothing, if the suite has no stubs or there is something to say about them. Each scenario then reads them itself.
    pub fn of(root: &Node, vars: &Scope) -> Option<Self> {
        // `without_mcp`, `silence` and policies are merged in later, and can have a `network` of their own.
        if ["agent", "without_mcp"].iter().filter_map(|key| root.get(key)).any(changes_stubs) {
            return None;
        }
        let written = root.get("network")?.get("stubs").filter(|stubs| stubs.idle_nulls().is_empty())?;
        let stubs = lower_stubs(&typed(written).ok()?, vars).ok()?;
        let mut lean_root = root.clone();
        thin_out(lean_root.get_mut("network")?.get_mut("stubs")?)?;
        Some(Self { lean_root, hosts: hosts_of(&stubs), stubs })
    }

    /// These stubs, unless the scenario changes them.
    pub fn inherited_by(&self, scenario: &Node) -> Option<&Self> {
        (!changes_stubs(scenario)).then_some(self)
    }

    pub fn lean_root(&self) -> &Node {
        &self.lean_root
    }

    /// Gives all of the stubs to a scenario that was read over `lean_root`.
    pub fn restore(&self, scenario: &mut Scenario, outline: &mut Outline) {
        scenario.outside.stubs = self.stubs.clone();
        outline.outside.inspection.iter_mut().for_each(|inspection| inspection.stubbed_hosts = self.hosts.clone());
    }
}

/// Whether a `network` at any depth has stubs, or deletes them.
fn changes_stubs(node: &Node) -> bool {
    let is_changed = |network: &Node| !matches!(network.kind, Kind::Map(_)) || network.entry("stubs").is_some();
    node.entries().iter().any(|entry| entry.key == "network" && is_changed(&entry.value) || changes_stubs(&entry.value))
}

/// Keeps the first stub, and each that reads a new name or names a new service, since which names exist depends on the scenario.
fn thin_out(by_host: &mut Node) -> Option<()> {
    let Kind::Map(hosts) = &mut by_host.kind else { return None };
    let (mut known, mut kept_hosts) = (BTreeSet::new(), Vec::new());
    for mut host in hosts.drain(..) {
        let mut kept = Vec::new();
        for stub in host.value.items() {
            let mut names = BTreeSet::new();
            add_names(&host.key, &mut names)?;
            add_names_under(stub, &mut names)?;
            names.extend(stub.get("service").and_then(Node::text).map(|service| format!("services.{service}")));
            if kept.is_empty() && kept_hosts.is_empty() || !names.is_subset(&known) {
                known.extend(names);
                kept.push(stub.clone());
            }
        }
        if !kept.is_empty() {
            host.value.kind = Kind::List(kept);
            kept_hosts.push(host);
        }
    }
    *hosts = kept_hosts;
    Some(())
}

fn add_names_under(node: &Node, names: &mut BTreeSet<String>) -> Option<()> {
    match &node.kind {
        Kind::Scalar { text, .. } => add_names(text, names),
        Kind::List(items) => items.iter().try_for_each(|item| add_names_under(item, names)),
        Kind::Map(entries) => {
            entries.iter().try_for_each(|entry| add_names(&entry.key, names).and(add_names_under(&entry.value, names)))
        }
        Kind::Null | Kind::Blank => Some(()),
    }
}

fn add_names(text: &str, names: &mut BTreeSet<String>) -> Option<()> {
    // Only the text tells which vars `vars["a-b"]` reads.
    let exact = |name: String| if name == "vars" { text.to_owned() } else { name };
    names.extend(template::names(text).ok()?.into_iter().map(exact));
    Some(())
}
