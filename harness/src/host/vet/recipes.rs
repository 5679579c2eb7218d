//! The arguments with which each tool works, and the calls that must come before it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::arguments::{ArgumentMaker, Arguments, PathStyle, Style, varied};
use super::folder::Folder;
use super::links::{self, Link};
use super::listing::{Role, Tool};
use super::observation::{FAILURE_IN_WORDS, Seen};
use crate::contract::template::literal;
use crate::protocol::mcp::validity::Validator;

/// For each parameter, this many of the values that other tools give are tried.
const MAX_LINKS: usize = 3;

#[derive(Clone)]
pub struct Recipe<'a> {
    pub tool: &'a Tool,
    pub arguments: Arguments,
    pub links: Vec<Link>,
    /// The tool asks its client's model.
    samples: bool,
}

/// A recipe that got past its tool's validation.
pub struct Working<'a> {
    pub recipe: Recipe<'a>,
    pub seen: Seen,
    /// It also works with made-up names that nothing has yet.
    pub takes_new_names: bool,
}

pub struct Cookbook<'a> {
    pub server: &'a str,
    pub folder: Option<&'a Folder>,
    pub examples: &'a [(String, String)],
    /// By tool. A tool comes after those whose values it takes.
    pub working: IndexMap<&'a str, Working<'a>>,
    /// The tools whose error spoke of sampling.
    pub samplers: BTreeSet<&'a str>,
}

pub fn has_worked(seen: &Seen) -> bool {
    seen.is_success() && !FAILURE_IN_WORDS.is_match(&seen.result.text)
}

impl<'a> Cookbook<'a> {
    pub fn made_up(&self, tool: &'a Tool, style: Style) -> Recipe<'a> {
        let arguments =
            ArgumentMaker { root: tool.schema(), style, folder: self.folder, examples: self.examples }.arguments();
        Recipe { tool, arguments, links: Vec::new(), samples: self.samplers.contains(&*tool.name) }
    }

    /// The likeliest first. Those that the schema forbids are left out, unless all are.
    pub fn first_guesses(&self, tool: &'a Tool) -> Vec<Recipe<'a>> {
        let paths = [PathStyle::Made, PathStyle::Existing, PathStyle::Folder];
        let required = paths.into_iter().flat_map(|path| {
            [false, true].map(|prefers_examples| Style { path, prefers_examples, has_optional: false })
        });
        let styles = required.chain(paths.map(|path| Style { path, has_optional: true, prefers_examples: false }));
        let mut seen = BTreeSet::new();
        let all: Vec<Recipe> = styles
            .map(|style| self.made_up(tool, style))
            .filter(|own| seen.insert(own.arguments.value.to_string()))
            .collect();
        let validator = Validator::new(tool.schema());
        let is_valid = |own: &Recipe| {
            validator.as_ref().is_none_or(|validator| validator.misfit(&varied(&own.arguments.value, 0)).is_none())
        };
        let (valid, others): (Vec<_>, Vec<_>) = all.into_iter().partition(is_valid);
        if valid.is_empty() { others } else { valid }
    }

    /// With what the tools that work have given. A tool that works already gets these only for its ids.
    pub fn later_guesses(&self, tool: &'a Tool) -> Vec<Recipe<'a>> {
        let known = self.working.get(&*tool.name);
        if known.is_some_and(|own| !own.recipe.links.is_empty() || tool.role == Role::Makes)
            || self.is_giver(&tool.name)
        {
            return Vec::new();
        }
        let givers = self
            .working
            .values()
            .filter(|own| own.recipe.tool.role != Role::Removes && has_worked(&own.seen) && own.is_local());
        let given: Vec<Link> =
            givers.flat_map(|own| links::given_by(&own.recipe.tool.name, &own.seen.result)).collect();
        let bases = known.map_or_else(|| self.first_guesses(tool), |own| vec![own.recipe.clone()]);
        let linked = |rank: usize| {
            let mut recipe = bases.first()?.clone();
            for slot in recipe
                .arguments
                .slots
                .clone()
                .iter()
                .filter(|slot| links::takes_id(slot) || known.is_none() && !slot.is_prose())
            {
                let mut fitting: Vec<&Link> = given.iter().filter(|link| link.fit(&tool.name, slot) > 0).collect();
                fitting.sort_by_key(|link| Reverse(link.fit(&tool.name, slot)));
                if let Some(link) = fitting.get(rank).or(fitting.first()) {
                    *recipe.arguments.value.pointer_mut(&slot.pointer)? = link.template(slot).into();
                    recipe.links.push((*link).clone());
                }
            }
            Some(recipe).filter(|recipe| !recipe.links.is_empty())
        };
        let mut guesses: Vec<Recipe> = (0..MAX_LINKS).filter_map(linked).collect();
        guesses.dedup_by(|one, other| one.links == other.links);
        // What it needs may exist by now.
        guesses.extend(bases.into_iter().filter(|_| known.is_none()));
        guesses
    }

    fn is_giver(&self, tool: &str) -> bool {
        self.working.values().flat_map(|own| &own.recipe.links).any(|link| link.giver == tool)
    }

    pub fn learn(&mut self, recipe: Recipe<'a>, seen: Seen, takes_new_names: bool) {
        self.working.shift_remove(&*recipe.tool.name);
        self.working.insert(&recipe.tool.name, Working { recipe, seen, takes_new_names });
    }

    /// A step with the recipe's own arguments, which takes any answer.
    pub fn call(&self, recipe: &Recipe, variant: usize) -> Value {
        self.call_with(recipe, &recipe.arguments.value, variant)
    }

    pub fn call_with(&self, recipe: &Recipe, arguments: &Value, variant: usize) -> Value {
        let mut call = json!({ "tool": format!("{}.{}", self.server, literal(&recipe.tool.name)) });
        if *arguments != json!({}) {
            call["args"] = varied(arguments, variant);
        }
        if recipe.samples {
            call["client"] = json!({ "sample": "Three jars." });
        }
        call["expect"] = json!({ "error": "any" });
        json!({ "call": call })
    }

    /// The step of the tool `giver`, with a capture for each of these links that it gives.
    pub fn capturing<'l>(&self, mut step: Value, giver: &str, links: impl Iterator<Item = &'l Link>) -> Value {
        links
            .filter(|link| link.giver == giver)
            .for_each(|link| step["call"]["capture"][link.name()] = json!(link.path));
        step
    }

    /// The calls that give the values of these links and of the working recipes, and those that `is_wanted` picks.
    pub fn filling(&self, more_links: &[Link], is_wanted: impl Fn(&Working) -> bool) -> Vec<Value> {
        let links: Vec<Link> =
            self.working.values().flat_map(|own| own.recipe.links.clone()).chain(more_links.to_vec()).collect();
        self.calls_for(links, is_wanted)
    }

    /// Only the calls that give the values which these recipes take.
    pub fn needs(&self, recipes: &[&Recipe]) -> Vec<Value> {
        self.calls_for(recipes.iter().flat_map(|recipe| recipe.links.clone()).collect(), |_| false)
    }

    fn calls_for(&self, mut links: Vec<Link>, is_wanted: impl Fn(&Working) -> bool) -> Vec<Value> {
        let mut steps = Vec::new();
        for (name, own) in self.working.iter().rev() {
            if is_wanted(own) || links.iter().any(|link| link.giver == *name) {
                steps.push(self.capturing(self.call(&own.recipe, 0), name, links.iter()));
                links.extend(own.recipe.links.clone());
            }
        }
        steps.reverse();
        steps
    }
}

impl Working<'_> {
    pub fn fills_state(&self) -> bool {
        self.recipe.tool.role == Role::Makes && has_worked(&self.seen)
    }

    /// Whether it asked no outside host.
    pub fn is_local(&self) -> bool {
        self.seen.requests.is_empty()
    }

    /// The variant of the names for a probe with this number, so that what it makes does not exist yet.
    pub fn variant(&self, number: usize) -> usize {
        if self.takes_new_names { number } else { 0 }
    }
}
