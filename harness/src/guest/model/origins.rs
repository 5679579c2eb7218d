//! Works out which server's tool is behind each name that the agent offers. Every agent has its own scheme.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use aho_corasick::AhoCorasick;
use indexmap::IndexMap;

use super::parameters::parameters;
use crate::protocol::mcp::{ListedTool, Listing};
use crate::protocol::model::{Tool, ToolKind};

/// A server, and its name for a tool.
pub type Origin = (String, String);

/// Why a name is taken for a tool, from the best reason to the weakest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Resemblance {
    /// The description begins with a line of `SERVER__TOOL`, as when `direct` has had to change the name.
    Declared,
    /// It ends in the server's name and the tool's.
    Qualified,
    /// It has both, and more: a hash, say. The description or the parameters agree.
    Decorated,
    /// It is the tool's name alone.
    Bare,
    /// It has the tool's name and more. The description or the parameters agree.
    Prefixed,
    /// Only the description shows it, as when a long name is cut.
    Described,
}

/// A server's name, and one of its tools.
type Listed<'a> = (&'a String, &'a ListedTool);

/// A server's tool that an offered one may stand for. The best sorts first, so the order of the fields matters.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate<'a> {
    resemblance: Resemblance,
    name_lengths: Reverse<usize>,
    disagrees: bool,
    respells_tool: bool,
    respells_or_omits_server: bool,
    /// The offered tool's place in the request.
    index: usize,
    server: &'a String,
    name: &'a String,
}

/// Gives each offered name at most one server tool, and each server tool at most one name.
pub fn assign(tools: &[Tool], listing: &Listing) -> Vec<Option<Origin>> {
    let listed = || listing.iter().flat_map(|(server, tools)| tools.values().map(move |listed| (server, listed)));
    let mut by_words: HashMap<String, Vec<Listed>> = HashMap::new();
    listed().for_each(|own| by_words.entry(words(&own.1.name)).or_default().push(own));
    let declared: HashMap<String, Listed> = listed().map(|own| (format!("{}__{}", own.0, own.1.name), own)).collect();

    let mut candidates = Vec::new();
    for (index, tool) in tools.iter().enumerate().filter(|(_, tool)| tool.kind != ToolKind::Hosted) {
        let full_name = tool.full_name();
        let offered = words(&full_name);
        let by_name = runs_of_words(&offered).filter_map(|run| by_words.get(run)).flatten();
        let by_name = by_name.filter_map(|own| Some((resemblance(&offered, tool, own.0, own.1)?, own)));
        let by_line =
            tool.description.lines().next().and_then(|line| declared.get(line)).map(|own| (Resemblance::Declared, own));
        for (resemblance, (server, listed)) in by_name.chain(by_line) {
            candidates.push(Candidate {
                resemblance,
                name_lengths: Reverse(server.len() + listed.name.len()),
                disagrees: !agrees(tool, listed),
                respells_tool: !full_name.contains(&listed.name),
                respells_or_omits_server: !full_name.contains(server.as_str()),
                index,
                server,
                name: &listed.name,
            });
        }
    }
    candidates.sort();
    // Beside `files__read`, a bare `write` is the agent's own tool, even if the server has one of that name.
    let qualified: HashSet<&String> = candidates
        .iter()
        .filter(|found| found.resemblance == Resemblance::Qualified)
        .map(|found| found.server)
        .collect();
    let (mut origins, mut taken) = (vec![None; tools.len()], HashSet::new());
    for Candidate { resemblance, index, server, name, .. } in candidates {
        let is_agents_own = resemblance == Resemblance::Bare
            && qualified.contains(server)
            && !same_description(&tools[index], &listing[server][name]);
        if !is_agents_own && origins[index].is_none() && taken.insert((server, name)) {
            origins[index] = Some((server.clone(), name.clone()));
        }
    }
    assign_by_description(tools, listed().filter(|(server, own)| !taken.contains(&(*server, &own.name))), &mut origins);
    origins
}

fn assign_by_description<'a>(tools: &[Tool], left: impl Iterator<Item = Listed<'a>>, origins: &mut [Option<Origin>]) {
    if origins.iter().all(Option::is_some) {
        return;
    }
    let mut by_description: IndexMap<&str, Vec<Listed>> = IndexMap::new();
    for (description, own) in left.filter_map(|own| Some((telling_description(own.1)?, own))) {
        by_description.entry(description).or_default().push(own);
    }
    by_description.values_mut().for_each(|alike| alike.reverse());
    let Ok(finder) = AhoCorasick::new(by_description.keys()) else { return };
    for (tool, origin) in tools.iter().zip(origins).filter(|(_, origin)| origin.is_none()) {
        let found = finder
            .find_overlapping_iter(&tool.description)
            .filter(|found| !by_description[found.pattern().as_usize()].is_empty());
        let longest = found.max_by_key(aho_corasick::Match::len).map(|found| found.pattern().as_usize());
        *origin = longest
            .and_then(|index| by_description[index].pop())
            .map(|(server, own)| (server.clone(), own.name.clone()));
    }
}

/// Every stretch of whole words in the result of `words`.
fn runs_of_words(words: &str) -> impl Iterator<Item = &str> {
    const MAX_WORDS: usize = 64;
    let gaps = move |from: usize| words[from..].match_indices('_').map(move |(gap, _)| from + gap).take(MAX_WORDS);
    gaps(0).flat_map(move |start| gaps(start).map(move |end| &words[start..=end]))
}

fn resemblance(offered: &str, tool: &Tool, server: &str, listed: &ListedTool) -> Option<Resemblance> {
    let (server, name) = (words(server), words(&listed.name));
    let is_qualified = offered.ends_with(&format!("{server}{}", &name[1..]));
    match offered.contains(&name) {
        true if is_qualified => Some(Resemblance::Qualified),
        true if offered == name => (agrees(tool, listed) || parameters(&tool.schema) == parameters(&listed.schema))
            .then_some(Resemblance::Bare),
        true if agrees(tool, listed) => {
            Some(if offered.contains(&server) { Resemblance::Decorated } else { Resemblance::Prefixed })
        }
        true if offered.contains(&format!("{server}{}", &name[1..])) && ends_in_hash(offered) => {
            Some(Resemblance::Decorated)
        }
        _ => same_description(tool, listed).then_some(Resemblance::Described),
    }
}

fn same_description(tool: &Tool, listed: &ListedTool) -> bool {
    telling_description(listed).is_some_and(|description| tool.description.contains(description))
}

/// Agents put words around a description, and cut a long one.
fn telling_description(listed: &ListedTool) -> Option<&str> {
    let description = listed.description.trim();
    description.contains(' ').then(|| &description[..description.floor_char_boundary(200)])
}

/// Whether the description or the parameters are the same.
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

/// A name's words in lower case, each between underscores: `_get_item_`.
fn words(name: &str) -> String {
    let words = name.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    words.fold("_".to_owned(), |all, word| all + &word.to_lowercase() + "_")
}
