//! The modules use each other one way, as `docs/architecture.md` says.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use crate::docs::{files, found};
use crate::support::*;

type Module = Vec<String>;

/// The paths in one `use` tree, such as `a::{b, c::{self, d}}`.
fn flatten(tree: &str) -> Vec<String> {
    let Some((prefix, rest)) = tree.split_once('{') else { return vec![tree.trim().to_owned()] };
    let mut depth = 0;
    let is_separator = |character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == ',' && depth == 0
    };
    let branches = rest.trim_end().trim_end_matches('}').split(is_separator).flat_map(flatten);
    branches.map(|branch| format!("{}{branch}", prefix.trim())).collect()
}

/// For each source file's module, the modules that it names. What a folder re-exports is traced to its file.
fn uses() -> BTreeMap<Module, BTreeSet<Module>> {
    let module = |path: &std::path::Path| -> Module {
        let within = path.strip_prefix(repository("harness/src")).unwrap().with_extension("");
        within.iter().map(|name| name.to_str().unwrap().to_owned()).filter(|name| name != "mod").collect()
    };
    let code = |text: &String| text.split("#[cfg(test)]").next().unwrap().to_owned();
    let sources: BTreeMap<Module, String> =
        files("harness/src", "rs").iter().map(|(path, text)| (module(path), code(text))).collect();
    let items = |text: &String| found(r"pub (?:struct|enum|type|trait|const|fn) (\w+)", text);
    let public: BTreeMap<&Module, Vec<String>> = sources.iter().map(|(module, text)| (module, items(text))).collect();
    let resolve = |own: &Module, path: &str| {
        let mut target = own.clone();
        for name in path.split("::") {
            match name {
                "crate" => target.clear(),
                "super" => drop(target.pop()),
                _ if sources.contains_key(&[&target[..], &[name.to_owned()]].concat()) => target.push(name.to_owned()),
                _ => {
                    let mut within = public.iter().filter(|(module, _)| module.starts_with(&target));
                    return within
                        .find(|(_, items)| items.iter().any(|item| item == name))
                        .map_or(target.clone(), |(module, _)| module.to_vec());
                }
            }
        }
        target
    };
    let named = |text: &String| {
        [
            found(r"(?-u:\b)use ((?:crate|super)::[^;]*);", text),
            found(r"(?-u:\b)((?:crate|super)(?:::\w+)+)[^:\w]", text),
        ]
        .concat()
    };
    let of_file = |(own, text): (&Module, &String)| {
        (own.clone(), named(text).iter().flat_map(|tree| flatten(tree)).map(|path| resolve(own, &path)).collect())
    };
    sources.iter().map(of_file).collect()
}

/// Each use as one between two members of the same folder. A folder's `mod.rs` ties its members together, and is none.
static USES_BETWEEN_SIBLINGS: LazyLock<BTreeSet<(String, String)>> = LazyLock::new(|| {
    let mut pairs = BTreeSet::new();
    for (user, used) in uses().iter().flat_map(|(user, all)| all.iter().map(move |used| (user, used))) {
        if let Some(fork) = user.iter().zip(used).position(|(left, right)| left != right) {
            pairs.insert((user[..=fork].join("/"), used[..=fork].join("/")));
        }
    }
    pairs
});

#[test]
fn no_folder_has_a_circle() {
    let mut pairs = USES_BETWEEN_SIBLINGS.clone();
    assert!(pairs.contains(&("guest/script/dialogue".to_owned(), "guest/script/surface".to_owned())));
    // What uses nothing, or is used by nothing, is in no circle.
    loop {
        let (users, used): (BTreeSet<String>, BTreeSet<String>) = pairs.iter().cloned().unzip();
        let before = pairs.len();
        pairs.retain(|(from, to)| used.contains(from) && users.contains(to));
        if pairs.len() == before {
            break;
        }
    }
    assert_eq!(pairs, BTreeSet::new());
}

#[test]
fn modules_depend_one_way() {
    let page = &files("docs/architecture.md", "md")[0].1;
    let rows = found(r"(?m)^\| \d+ \| ([^|]*) \|", page);
    let level = |module: &str| rows.iter().position(|row| row.contains(&format!("`{module}`")));
    let pairs = &*USES_BETWEEN_SIBLINGS;
    let is_ordered =
        |module: &str| !module.contains('/') || module.starts_with("guest/") && module.matches('/').count() == 1;
    for (user, used) in pairs.iter().filter(|(user, _)| is_ordered(user)) {
        assert!(level(used).is_some() && level(used) < level(user), "{user} uses {used}");
    }
    assert!(pairs.contains(&("host".to_owned(), "verdict".to_owned())));
}
