//! Calls each tool in rounds, until its arguments get past its validation.

use std::collections::BTreeSet;

use serde_json::json;

use super::listing::{Listing, Role};
use super::observation::Seen;
use super::probe::{Aim, Outside, Probe, Setting, expecting};
use super::recipes::{Cookbook, Recipe, has_worked};
use super::tally::Tally;

/// Enough for a tool that takes what a second gives, which takes what a third gives.
const ROUNDS: usize = 3;
const READ_ONLY_WORDS: [&str; 2] = ["EROFS", "Read-only file system"];
const READ_ONLY_NOTE: &str = "it could not write, as its own folder is read-only here; give it a place for its data under \
                              /sandbox/home, with -e or an argument";

/// Gives the tools that kept a core busy until the scenario was stopped.
pub async fn learn<'a>(book: &mut Cookbook<'a>, listing: &'a Listing, tally: &Tally<'_>) -> Vec<String> {
    let mut stuck: Vec<String> = Vec::new();
    let mut unable_to_write = BTreeSet::new();
    for round in 0..ROUNDS {
        let tools = listing.tools.iter().filter(|tool| !stuck.contains(&tool.name));
        let guesses = tools.map(|tool| if round == 0 { book.first_guesses(tool) } else { book.later_guesses(tool) });
        let guesses: Vec<Vec<Recipe>> = guesses.filter(|own| !own.is_empty()).collect();
        let links: Vec<_> = guesses.iter().flatten().flat_map(|recipe| recipe.links.clone()).collect();
        let setting = Setting {
            outside: Outside::Answers(200),
            filling: book.filling(&links, |own| own.fills_state()),
            label: "learning",
        };
        let probes: Vec<Probe> = guesses.iter().map(|own| probe(book, own, &setting)).collect();

        let mut has_news = false;
        for (guesses, played) in guesses.into_iter().zip(tally.stage.play_all(&probes).await) {
            let (tool, seen) = (guesses[0].tool, played.as_ref().map_or(&[][..], |played| played.seen()));
            if seen.iter().any(|own| own.is_timed_out) {
                stuck.push(tool.name.clone());
            }
            if seen.iter().any(|own| !has_worked(own) && own.result.text.to_lowercase().contains("sampling")) {
                has_news |= book.samplers.insert(&tool.name);
            }
            if seen.iter().any(|own| READ_ONLY_WORDS.iter().any(|words| own.result.text.contains(words))) {
                unable_to_write.insert(&*tool.name);
            }
            let per_guess = seen.chunks(if tool.role == Role::Makes { 2 } else { 1 });
            // A tool that asks a host is past its validation, whatever it makes of the answer.
            let rank = |own: &Seen| [has_worked(own), !own.requests.is_empty()].iter().position(|holds| *holds);
            let ranked =
                guesses.into_iter().zip(per_guess).filter_map(|(recipe, seen)| Some((rank(&seen[0])?, recipe, seen)));
            if let Some((_, recipe, seen)) = ranked.min_by_key(|(rank, ..)| *rank) {
                book.learn(recipe, seen[0].clone(), seen.get(1).is_some_and(has_worked));
                has_news = true;
            }
        }
        if !has_news {
            break;
        }
    }
    for tool in unable_to_write.into_iter().filter(|tool| !book.working.contains_key(tool)) {
        tally.note(READ_ONLY_NOTE.to_owned(), Some(tool));
    }
    stuck
}

/// A tool that makes something is also tried with other names.
fn probe(book: &Cookbook, guesses: &[Recipe], setting: &Setting) -> Probe {
    let tool = guesses[0].tool;
    let variants = if tool.role == Role::Makes { 0..2 } else { 0..1 };
    let calls = guesses.iter().flat_map(|recipe| variants.clone().map(move |variant| book.call(recipe, variant)));
    Probe {
        entry: String::new(),
        subject: tool.name.clone(),
        about: String::new(),
        aim: Aim::Learning,
        setting: setting.clone(),
        needs: Vec::new(),
        steps: calls.map(|call| expecting(call, "writes", json!(["**"]))).collect(),
    }
}
