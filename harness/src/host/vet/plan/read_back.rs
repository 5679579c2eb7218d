//! Writes a text through one tool, and reads it back through another.

use serde_json::{Value, json};

use super::{Planner, with_value};
use crate::contract::template::literal;
use crate::host::vet::arguments::{Slot, words_of};
use crate::host::vet::links::Link;
use crate::host::vet::listing::Role;
use crate::host::vet::observation::Seen;
use crate::host::vet::probe::{Aim, Probe, expecting};
use crate::host::vet::recipes::{Recipe, Working, has_worked};

/// Each differs from the others from its first word on, and has nothing at its ends that could be trimmed.
const TEXTS: [(&str, &str); 5] = [
    ("letters beyond ASCII", "Alder größe naïve 日本語 😀 Ω end"),
    ("quotes, a backslash and signs", r#"Beech it's "so", a\b; c|d <e> & f=g end"#),
    ("what a template or a replacement would expand", "Cedar $& $1 $$ %s %d ${x} {0} end"),
    ("several lines", "Elder first line\nsecond line\nthird line end"),
    ("5,000 characters", "{{ 'Hazel ' ~ 'and more ' * 555 ~ 'end' }}"),
];
/// A server that changes the others still keeps this one.
const PLAIN_TEXT: &str = "rowan jelly in three jars";
const MAX_READERS_TRIED: usize = 12;
const MAX_READERS: usize = 3;
const WRITES_TOGETHER: usize = 5;

/// A tool that stores a text, and those that may give it back.
pub struct Store<'a> {
    writer: &'a Working<'a>,
    slot: Slot,
    arguments: Value,
    readers: Vec<&'a Recipe<'a>>,
}

impl Store<'_> {
    /// Keeps the readers that gave the plain text back whole, as `trial` asked. Says whether there are any.
    pub fn keep_readers(&mut self, seen: &[Seen]) -> bool {
        let mut of_readers = seen.iter().skip(1);
        self.readers.retain(|_| {
            of_readers.next().is_some_and(|own| own.is_success() && own.unmet.is_empty() && own.breakdowns.is_empty())
        });
        self.readers.truncate(MAX_READERS);
        !self.readers.is_empty()
    }
}

impl<'a> Planner<'a> {
    pub fn stores(&self) -> Vec<Store<'a>> {
        let local = || self.working().filter(|own| own.is_local() && has_worked(&own.seen));
        let mut readers: Vec<&Recipe> =
            local().map(|own| &own.recipe).filter(|own| own.tool.role == Role::Reads).collect();
        // A list or a search may show only the start of each text.
        readers
            .sort_by_key(|own| (own.tool.has_word(&["list", "search", "find"]), !own.tool.has_word(&["get", "read"])));
        let store = |writer: &'a Working<'a>| {
            let slots = self.with_every_slot(writer.recipe.tool).1.into_iter();
            let slots = slots.filter(|(slot, _)| slot.is_prose() || slot.is_free_text() && slot.ends_in(&["title"]));
            let (slot, arguments) = slots.min_by_key(|(slot, _)| !slot.is_prose())?;
            let mut readers = readers.clone();
            if readers.len() > MAX_READERS_TRIED {
                let nouns = words_of(&writer.recipe.tool.name);
                readers.sort_by_key(|own| !nouns.iter().any(|noun| own.tool.name.to_lowercase().contains(noun)));
                readers.truncate(MAX_READERS_TRIED);
            }
            Some(Store { writer, slot, arguments, readers })
        };
        local().filter(|own| matches!(own.recipe.tool.role, Role::Makes | Role::Changes)).filter_map(store).collect()
    }

    fn write(&self, store: &Store, text: &str, variant: usize) -> Value {
        self.book.call_with(&store.writer.recipe, &with_value(&store.arguments, &store.slot, json!(text)), variant)
    }

    fn read(&self, reader: &Recipe, text: &str, variant: usize) -> Value {
        expecting(expecting(self.book.call(reader, variant), "error", json!(false)), "contains", json!(text))
    }

    fn write_and_read(&self, store: &Store, text: &str) -> Vec<Value> {
        let (tool, links) = (store.writer.recipe.tool, store.readers.iter().flat_map(|reader| &reader.links));
        let variant = self.next_variant(tool);
        let write = self.book.capturing(self.write(store, text, variant), &tool.name, links);
        [write].into_iter().chain(store.readers.iter().map(|reader| self.read(reader, text, variant))).collect()
    }

    fn store_probe(
        &self,
        store: &Store,
        what: &str,
        about: String,
        aim: Aim,
        label: &'static str,
        steps: Vec<Value>,
    ) -> Probe {
        let recipe = &store.writer.recipe;
        let needs = self.book.needs(&[&[recipe], &store.readers[..]].concat());
        Probe { needs, ..self.probe(recipe, what, about, aim, &self.filled(label), steps) }
    }

    /// Finds out which tools give a plain text back. Another tool's text must not pass for this one's.
    pub fn trial(&self, store: &Store) -> Probe {
        let steps = self.write_and_read(store, &format!("{PLAIN_TEXT} {}", self.variants.get()));
        self.store_probe(store, "trial", String::new(), Aim::Learning, "stores", steps)
    }

    pub fn read_backs(&self, store: &Store) -> Vec<Probe> {
        let of_text = |(number, (kind, text)): (usize, (&str, &str))| {
            // A number at its end keeps it apart from what other tools have stored.
            let text = format!(
                "{}{}",
                if text.starts_with("{{") { text.to_owned() } else { literal(text) },
                self.variants.get()
            );
            let about =
                format!("{} is given a text with {kind}, which is then read back.", store.writer.recipe.tool.name);
            self.store_probe(
                store,
                &format!("read-back-{}", number + 1),
                about,
                Aim::ReadBack,
                "stores",
                self.write_and_read(store, &text),
            )
        };
        TEXTS.into_iter().enumerate().map(of_text).collect()
    }

    /// The same writes one after the other, and in one step. The second counts only if the first loses nothing.
    pub fn writes_together(&self, store: &Store) -> Option<[Probe; 2]> {
        let tool = store.writer.recipe.tool;
        let takes_its_id = |reader: &Recipe| reader.links.iter().any(|link| link.giver == tool.name);
        let reader = store.readers.iter().min_by_key(|reader| takes_its_id(reader))?;
        // Each write gives an id of its own.
        let with_own_ids = |step: Value, number: usize| -> Value {
            let ids = reader.links.iter().filter(|link| link.giver == tool.name).map(Link::name);
            let text = ids.fold(step.to_string(), |text, id| text.replace(&id, &format!("{id}_{number}")));
            serde_json::from_str(&text).unwrap_or(step)
        };
        let write = |(number, (text, variant)): (usize, &(String, usize))| {
            with_own_ids(
                self.book.capturing(self.write(store, text, *variant), &tool.name, reader.links.iter()),
                number,
            )
        };
        let each: Vec<(String, usize)> = (0..WRITES_TOGETHER)
            .map(|_| self.next_variant(tool))
            .enumerate()
            .map(|(number, variant)| (format!("Willow {number} of {}", self.variants.get()), variant))
            .collect();
        let writes: Vec<Value> = each.iter().enumerate().map(write).collect();
        let reads: Vec<Value> = each
            .iter()
            .enumerate()
            .map(|(number, (text, variant))| with_own_ids(self.read(reader, text, *variant), number))
            .collect();
        let together = json!({ "parallel": writes.iter().map(|step| &step["call"]).collect::<Vec<_>>() });
        let about =
            format!("{} is called {WRITES_TOGETHER} times at once, as a model's parallel calls are.", tool.name);
        let in_turn = self.store_probe(
            store,
            "in-turn",
            String::new(),
            Aim::Learning,
            "in-turn",
            [writes, reads.clone()].concat(),
        );
        Some([
            in_turn,
            self.store_probe(store, "together", about, Aim::Together, "together", [vec![together], reads].concat()),
        ])
    }
}
