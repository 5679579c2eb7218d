//! Lets a profile use the files beside it with a suite that is somewhere else, whose own folder is at /suite.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::node::{Entry, Kind, Node};
use super::source::Source;
use crate::contract::template::literal;

/// `/suite` at the start of a path, with the name that follows it.
static IN_SUITE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?<before>^|[^\w./-])/suite(?<rest>/(?<name>[\w.-]*)|$|[^\w.-])").expect("a valid regex")
});

fn folder_of(file: &Path) -> Option<PathBuf> {
    Path::new(".").join(file.parent()?).canonicalize().ok()
}

/// Points the profile's paths under /suite at its own folder, and gives that folder if any now needs it. A file that a
/// user's suite has too stays the suite's.
pub fn bring_along(profile: &mut Node, file: &Path, suite: &Source) -> Option<Node> {
    let (own, suite_folder) = (folder_of(file)?, folder_of(&suite.path)?);
    let is_built_in = suite.name.starts_with("builtin:");
    let is_beside = |name: &str| own.join(name).exists() && (is_built_in || !suite_folder.join(name).exists());
    let (folder, mut is_needed) = (literal(own.to_str()?), false);
    let mut moved = |found: &Captures| match is_beside(found.name("name").map_or("", |name| name.as_str())) {
        true => {
            is_needed = true;
            format!("{}{folder}{}", &found["before"], &found["rest"])
        }
        false => found[0].to_owned(),
    };
    // In `image`, /suite holds only the inputs.
    for key in profile.entries_mut().iter_mut().filter(|key| key.key != "image") {
        key.value.change_texts(&mut |text| *text = IN_SUITE.replace_all(text, &mut moved).into_owned());
    }
    is_needed.then(|| Node::string(folder, &profile.at))
}

pub fn add_mount(suite: &mut Node, folder: Node) {
    let mounts = suite.get("image").map_or(&[][..], |image| image.items_of("mounts"));
    if mounts.iter().any(|mount| mount.text().map(Path::new) == folder.text().map(Path::new)) {
        return;
    }
    let at = folder.at.clone();
    let mounts = Node { kind: Kind::List([mounts, &[folder]].concat()), at: at.clone() };
    let mut image = suite.get("image").cloned().unwrap_or_else(|| Node::empty_map(&at));
    image.merge_entry(Entry::new("mounts".to_owned(), at.clone(), mounts));
    suite.merge_entry(Entry::new("image".to_owned(), at, image));
}
