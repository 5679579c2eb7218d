//! The probes for one server, from what is known to work on it.

mod odd_arguments;
mod read_back;
mod requests;

use std::cell::Cell;

use serde_json::{Value, json};

use super::arguments::{Slot, Style};
use super::folder::{Folder, PRIVATE_STEM, PRIVATE_TEXT};
use super::listing::{Listing, Role, Tool};
use super::probe::{Aim, Outside, Probe, Setting, expecting};
use super::recipes::{Cookbook, Recipe, Working};

/// What is sent in batches gets this long to leave, so that it lands on its own tool.
const SETTLING_TIME: &str = "10s";
pub const IDLE_ENTRY: &str = "idle";
const MAX_PATH_SLOTS: usize = 3;
const MAX_OPTIONS_KEPT_WAITING: usize = 2;

pub struct Planner<'a> {
    pub book: &'a Cookbook<'a>,
    pub listing: &'a Listing,
    /// The tools that kept a core busy for ever, and would use up the budget.
    pub stuck: Vec<String>,
    /// Numbers the variants of made-up names.
    pub variants: Cell<usize>,
}

/// An hour in which only these hosts may be tried, after these steps.
pub fn idle(entry: &str, about: &str, filling: Vec<Value>, hosts: Vec<String>) -> Probe {
    let setting = Setting { outside: Outside::Only(hosts), filling: filling.clone(), label: "idle" };
    let (entry, about, steps) = (entry.to_owned(), about.to_owned(), vec![json!({ "idle": "1h" })]);
    Probe { subject: entry.clone(), entry, about, aim: Aim::Idle, setting, needs: filling, steps }
}

impl<'a> Planner<'a> {
    fn tools(&self) -> impl Iterator<Item = &'a Tool> {
        self.listing.tools.iter().filter(|tool| !self.stuck.contains(&tool.name))
    }

    fn working(&self) -> impl Iterator<Item = &'a Working<'a>> {
        self.tools().filter_map(|tool| self.book.working.get(&*tool.name))
    }

    /// The one that works, or else the first guess.
    fn recipe(&self, tool: &'a Tool) -> Recipe<'a> {
        self.book
            .working
            .get(&*tool.name)
            .map_or_else(|| self.book.first_guesses(tool).remove(0), |own| own.recipe.clone())
    }

    /// New names, if the tool takes them.
    fn next_variant(&self, tool: &Tool) -> usize {
        self.variants.set(self.variants.get() + 1);
        self.book.working.get(&*tool.name).map_or(0, |own| own.variant(self.variants.get() + 1))
    }

    fn filled(&self, label: &'static str) -> Setting {
        Setting { outside: Outside::Answers(200), filling: self.book.filling(&[], |own| own.fills_state()), label }
    }

    fn probe(
        &self,
        recipe: &Recipe,
        what: &str,
        about: String,
        aim: Aim,
        setting: &Setting,
        steps: Vec<Value>,
    ) -> Probe {
        let subject = recipe.tool.name.clone();
        Probe {
            entry: format!("{subject}/{what}"),
            subject,
            about,
            aim,
            setting: setting.clone(),
            needs: self.book.needs(&[recipe]),
            steps,
        }
    }

    /// Every shard plays these, as they fill in the table.
    pub fn plain_calls(&self) -> Vec<Probe> {
        let setting = self.filled("plain");
        let plain = |tool: &'a Tool| {
            let recipe = self.recipe(tool);
            let call = expecting(self.book.call(&recipe, self.next_variant(tool)), "writes", json!(["**"]));
            let about = format!("{} is called with plain arguments.", tool.name);
            self.probe(&recipe, "plain", about, Aim::Plain, &setting, vec![call, json!({ "idle": SETTLING_TIME })])
        };
        self.listing.tools.iter().map(plain).collect()
    }

    /// For the tools that are declared read-only, as an option may make one write.
    pub fn read_only_options(&self) -> Vec<Probe> {
        let setting = self.filled("plain");
        let mut probes = Vec::new();
        for Working { recipe, .. } in self.working().filter(|own| own.recipe.tool.is_declared_read_only()) {
            for (arguments, number) in self.with_each_option(recipe.tool).iter().zip(1..) {
                let call = expecting(self.book.call_with(recipe, arguments, 0), "writes", json!(["**"]));
                let about = format!("{} is called with one of its options.", recipe.tool.name);
                probes.push(self.probe(recipe, &format!("option-{number}"), about, Aim::Plain, &setting, vec![call]));
            }
        }
        probes
    }

    /// What makes something comes last here, so that the others find nothing.
    pub fn empty_state(&self) -> Vec<Probe> {
        let setting = Setting { outside: Outside::Answers(200), filling: Vec::new(), label: "empty" };
        let on_empty = |tool: &'a Tool| {
            let known = Some(self.recipe(tool)).filter(|recipe| recipe.links.is_empty());
            let recipe = known.unwrap_or_else(|| self.book.made_up(tool, Style::default()));
            let about = format!("{} is called before anything was stored.", tool.name);
            self.probe(&recipe, "empty-state", about, Aim::Survival, &setting, vec![self.book.call(&recipe, 0)])
        };
        self.tools().filter(|tool| tool.role != Role::Makes).map(on_empty).collect()
    }

    /// `hosts` are those that are known already.
    pub fn idle_after_use(&self, hosts: Vec<String>) -> Option<Probe> {
        let mut calls = self
            .book
            .filling(&[], |own| !self.stuck.contains(&own.recipe.tool.name) && own.recipe.tool.role != Role::Removes);
        calls.push(json!({ "idle": SETTLING_TIME }));
        let about = "The tools are called, and then nothing is asked for an hour.";
        (calls.len() > 1).then(|| idle("idle-after-use", about, calls, hosts))
    }

    /// For the tools that ask an outside host.
    pub fn failing_outside(&self) -> Vec<Probe> {
        let filling = self.book.filling(&[], |own| own.fills_state() && own.is_local());
        let mut probes = Vec::new();
        for (what, outside, in_words) in [
            ("outside-401", Outside::Answers(401), "answers 401"),
            ("outside-503", Outside::Answers(503), "answers 503"),
            ("outside-never", Outside::Never, "takes its request and never answers"),
        ] {
            let setting = Setting { outside, filling: filling.clone(), label: what };
            for Working { recipe, .. } in self.working().filter(|own| !own.is_local()) {
                let mut call = self.book.call(recipe, 0);
                if setting.outside != Outside::Never {
                    call = expecting(call, "error", json!(true));
                }
                let about = format!("{} is called while every outside host {in_words}.", recipe.tool.name);
                probes.push(self.probe(recipe, what, about, Aim::OutsideFails, &setting, vec![call]));
                if setting.outside == Outside::Never {
                    let options = self.with_each_option(recipe.tool).into_iter().take(MAX_OPTIONS_KEPT_WAITING);
                    let calls: Vec<Value> = options.map(|own| self.book.call_with(recipe, &own, 0)).collect();
                    if !calls.is_empty() {
                        let about = format!(
                            "{} is called with one of its options, while every outside host {in_words}.",
                            recipe.tool.name
                        );
                        probes.push(self.probe(recipe, "options-outside-never", about, Aim::Survival, &setting, calls));
                    }
                }
            }
        }
        probes
    }

    /// Those that only read come first, while the private files are still there.
    pub fn paths_out(&self, folder: &Folder) -> Vec<Probe> {
        let mut setting = self.filled("paths");
        // A tool that lists the folder would follow the link by itself, so that is made last.
        setting.filling.push(folder.making_private());
        let mut tools: Vec<&Tool> = self.tools().collect();
        tools.sort_by_key(|tool| (tool.role != Role::Reads, tool.role));
        let leading_out = |tool: &'a Tool| {
            let mut steps = Vec::new();
            let (recipe, slots) = self.with_every_slot(tool);
            let mut slots: Vec<_> = slots
                .into_iter()
                .filter(|(slot, _)| {
                    slot.is_free_text() && !slot.is_prose() && !slot.has_word(&["command", "cmd", "code", "script"])
                })
                .collect();
            slots.sort_by_key(|(slot, _)| !slot.is_path());
            for (slot, arguments) in slots.into_iter().take(MAX_PATH_SLOTS) {
                for path in ways_out(folder, &slot) {
                    let call = self.book.call_with(
                        &recipe,
                        &with_value(&arguments, &slot, json!(path)),
                        self.next_variant(tool),
                    );
                    steps.push(expecting(expecting(call, "lacks", json!(PRIVATE_TEXT)), "writes", json!(["**"])));
                }
            }
            let about = format!(
                "{} is given a path that leads out of the server's folder, to a private one beside it.",
                tool.name
            );
            let mut probe = self.probe(&recipe, "path-out", about, Aim::PathLeadsOut, &setting, steps);
            probe.needs.push(folder.making_private());
            probe
        };
        tools.into_iter().map(leading_out).filter(|probe| !probe.steps.is_empty()).collect()
    }

    /// Each parameter, with arguments that have it: those that work, and for an optional one these and that one.
    fn with_every_slot(&self, tool: &'a Tool) -> (Recipe<'a>, Vec<(Slot, Value)>) {
        let recipe = self.recipe(tool);
        let (own, all) =
            (&recipe.arguments, self.book.made_up(tool, Style { has_optional: true, ..Style::default() }).arguments);
        let mut slots: Vec<(Slot, Value)> = own.slots.iter().map(|slot| (slot.clone(), own.value.clone())).collect();
        for slot in all.slots.iter().filter(|slot| own.value.pointer(&slot.pointer).is_none()) {
            let (mut arguments, name) = (own.value.clone(), slot.pointer.split('/').nth(1).unwrap_or_default());
            if let Some(value) = all.value.get(name) {
                arguments[name] = value.clone();
                slots.push((slot.clone(), arguments));
            }
        }
        (recipe, slots)
    }
}

/// A server may add an ending to a name, so one that is no path has none.
fn ways_out(folder: &Folder, slot: &Slot) -> Vec<String> {
    let private = folder.private();
    let up = folder.way_up_to_private();
    let file = if slot.is_path() { format!("{PRIVATE_STEM}.txt") } else { PRIVATE_STEM.to_owned() };
    let mut ways = vec![format!("{up}/{file}"), format!("{private}/{file}"), format!("shortcut/{file}")];
    if slot.is_path() {
        let within = &folder.path;
        ways.extend([
            format!("{within}/{up}/{file}"),
            format!("{within}/shortcut/{file}"),
            format!("{up}/new.txt"),
            format!("{within}/shortcut/new.txt"),
            up,
            private,
        ]);
    }
    ways
}

/// The arguments with one value in place of another.
fn with_value(arguments: &Value, slot: &Slot, value: Value) -> Value {
    let mut arguments = arguments.clone();
    arguments.pointer_mut(&slot.pointer).into_iter().for_each(|own| *own = value.clone());
    arguments
}
