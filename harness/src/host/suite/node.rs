//! A YAML tree that remembers where each part came from, so that files can be merged before they are typed.

use super::source::{Mistake, Position};

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub at: Position,
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// A key with nothing after it. More often a slip than a wish to delete, so it is kept apart from `Null`.
    Blank,
    Null,
    /// The text as written, so that `0.20` can stay `0.20`.
    Scalar {
        text: String,
        quoted: bool,
    },
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub at: Position,
    pub value: Node,
    /// Whether it was laid over an entry of the same key.
    pub overrides: bool,
}

impl Entry {
    pub fn new(key: String, at: Position, value: Node) -> Self {
        Self { key, at, value, overrides: false }
    }

    /// Whether it is a null that had no inherited key to delete.
    pub fn is_idle_null(&self) -> bool {
        matches!(self.value.kind, Kind::Null) && !self.overrides
    }
}

impl Node {
    pub fn empty_map(at: &Position) -> Self {
        Self { kind: Kind::Map(Vec::new()), at: at.clone() }
    }

    pub fn string(text: String, at: &Position) -> Self {
        Self { kind: Kind::Scalar { text, quoted: true }, at: at.clone() }
    }

    pub fn text(&self) -> Option<&str> {
        if let Kind::Scalar { text, .. } = &self.kind { Some(text) } else { None }
    }

    pub fn entries(&self) -> &[Entry] {
        if let Kind::Map(entries) = &self.kind { entries } else { &[] }
    }

    pub fn entries_mut(&mut self) -> &mut [Entry] {
        if let Kind::Map(entries) = &mut self.kind { entries } else { &mut [] }
    }

    /// A list's items. One value stands for a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.kind {
            Kind::List(items) => items,
            Kind::Null | Kind::Blank => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| entry.key == key)
    }

    /// The value of a key that has not been deleted.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value).filter(|value| !matches!(value.kind, Kind::Null))
    }

    /// The entries of the map under `key`, or none.
    pub fn entries_of(&self, key: &str) -> &[Entry] {
        self.get(key).map_or(&[], Self::entries)
    }

    /// The items of the list under `key`, or none.
    pub fn items_of(&self, key: &str) -> &[Node] {
        self.get(key).map_or(&[], Self::items)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.entries_mut().iter_mut().find(|entry| entry.key == key).map(|entry| &mut entry.value)
    }

    pub fn take(&mut self, key: &str) -> Option<Entry> {
        let Kind::Map(entries) = &mut self.kind else { return None };
        entries.iter().position(|entry| entry.key == key).map(|index| entries.remove(index))
    }

    /// Where the deepest key or list index of `path` that exists stands.
    pub fn find(&self, path: &[&str]) -> &Position {
        let (mut node, mut at) = (self, &self.at);
        for key in path {
            let item =
                || key.parse().ok().and_then(|index: usize| node.items().get(index)).map(|item| (item, &item.at));
            match node.entry(key).map(|entry| (&entry.value, &entry.at)).or_else(item) {
                Some(found) => (node, at) = found,
                None => break,
            }
        }
        at
    }

    pub fn mistake(&self, path: &[&str], message: impl Into<String>) -> Mistake {
        self.find(path).mistake(message)
    }

    /// Lays `over` on this node: maps merge, null deletes, everything else replaces.
    pub fn merge(&mut self, over: Node) {
        match (&self.kind, over.kind) {
            (Kind::Map(_), Kind::Map(entries)) => {
                entries.into_iter().for_each(|entry| self.merge_entry(entry));
                self.at = over.at;
            }
            (_, kind) => *self = Node { kind, at: over.at },
        }
    }

    pub fn merge_entry(&mut self, over: Entry) {
        let Kind::Map(entries) = &mut self.kind else { return };
        match entries.iter_mut().find(|entry| entry.key == over.key) {
            Some(entry) => {
                entry.value.merge(over.value);
                (entry.at, entry.overrides) = (over.at, true);
            }
            None => entries.push(over),
        }
    }

    /// The nulls in and under this map that had nothing to delete. In free-form values a null is a value.
    pub fn idle_nulls(&self) -> Vec<&Entry> {
        const FREE_FORM: [&str; 9] =
            ["params", "headers", "env", "args", "config", "json", "offers", "result", "scenarios"];
        let in_items = if let Kind::List(items) = &self.kind { &items[..] } else { &[] };
        let mut idle: Vec<&Entry> = in_items.iter().flat_map(Self::idle_nulls).collect();
        for entry in self.entries() {
            match entry.value.kind {
                _ if entry.is_idle_null() => idle.push(entry),
                _ if FREE_FORM.contains(&entry.key.as_str()) => {}
                _ => idle.extend(entry.value.idle_nulls()),
            }
        }
        idle
    }

    /// Every scalar in and under this node.
    pub fn texts(&self) -> Vec<&str> {
        match &self.kind {
            Kind::List(items) => items.iter().flat_map(Self::texts).collect(),
            Kind::Map(entries) => entries.iter().flat_map(|entry| entry.value.texts()).collect(),
            _ => Vec::from_iter(self.text()),
        }
    }

    pub fn change_texts(&mut self, change: &mut impl FnMut(&mut String)) {
        match &mut self.kind {
            Kind::Scalar { text, .. } => change(text),
            Kind::List(items) => items.iter_mut().for_each(|item| item.change_texts(change)),
            Kind::Map(entries) => entries.iter_mut().for_each(|entry| entry.value.change_texts(change)),
            Kind::Null | Kind::Blank => {}
        }
    }

    /// How many nodes and bytes of text a copy of this node takes.
    pub fn weight(&self) -> usize {
        match &self.kind {
            Kind::Scalar { text, .. } => 1 + text.len() / 64,
            Kind::List(items) => 1 + items.iter().map(Self::weight).sum::<usize>(),
            Kind::Map(entries) => 1 + entries.iter().map(|entry| 1 + entry.value.weight()).sum::<usize>(),
            Kind::Null | Kind::Blank => 1,
        }
    }

    pub fn depth(&self) -> usize {
        match &self.kind {
            Kind::List(items) => 1 + items.iter().map(Self::depth).max().unwrap_or(0),
            Kind::Map(entries) => 1 + entries.iter().map(|entry| entry.value.depth()).max().unwrap_or(0),
            _ => 0,
        }
    }
}
