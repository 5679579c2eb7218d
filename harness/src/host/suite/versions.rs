//! Refuses a version that is left empty. An installer would take the latest, and the run would not test the bump.

use std::sync::LazyLock;

use regex::Regex;

use super::node::Node;
use super::source::Mistake;
use crate::contract::template::Scope;

/// What stands before a version or a git ref, and then the end of the entry or of a clause.
static EMPTY_VERSION: LazyLock<Regex> =
    LazyLock::new(|| regex(r"([<>=!~]=|[<>^]|@[~=v]?|#(semver:)?)\s*(\.[*x]\s*)?($|[,;#)])"));
/// In a shell line, only what a template gives can be taken for a version.
static TEMPLATED_VERSION: LazyLock<Regex> = LazyLock::new(|| regex(r"[\w\]](@|==)(?<template>(\{\{.*?\}\})+)"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid regex")
}

pub fn package_lacks_version(package: &str) -> bool {
    package.contains(['<', '>', '=', '^', '@', '#']) && EMPTY_VERSION.is_match(package)
}

pub fn image_lacks_version(name: &str) -> bool {
    // A registry's IPv6 address has colons of its own.
    name.rsplit(']')
        .next()
        .unwrap_or(name)
        .trim_start_matches(':')
        .split([':', '@'])
        .any(|part| part.trim().is_empty() || part.starts_with('-'))
}

pub fn line_lacks_version(line: &str, scope: &Scope) -> bool {
    let is_empty = |template: &str| scope.render(template).is_ok_and(|version| version.trim().is_empty());
    line.contains("{{") && TEMPLATED_VERSION.captures_iter(line).any(|found| is_empty(&found["template"]))
}

/// The mistake for the entry of `image` at `path`.
pub fn empty(root: &Node, path: &[&str]) -> Mistake {
    let mistake = root.mistake(&[&["image"], path].concat(), format!("a version in `image.{}` is empty", path[0]));
    mistake.help("if it comes from a var, give that a value with --set")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_an_empty_version_from_none_and_from_a_range() {
        let lacking = [
            "ms@",
            "@a/b@",
            "ms@ ",
            "ms@^",
            "ms@~",
            "ms@v",
            "ms@>=",
            "a@npm:b@",
            "github:a/b#",
            "mcp[cli]==",
            "mcp~= ",
            "mcp>=,<2",
            "mcp==.*",
            "mcp== ; os_name == 'posix'",
            "a @ git+https://x.test/a@#egg=a",
        ];
        let whole = [
            "ms",
            "@a/b",
            "@a/b@1",
            "ms@*",
            "ms@next",
            "ms@^2.x",
            "github:a/b#v1",
            "mcp[ws]<2",
            "mcp>=1,<2",
            "mcp==1.*",
            "mcp; os_name == 'posix'",
            "a @ git+https://x.test/a@dev#egg=a",
        ];
        assert_eq!(lacking.iter().find(|package| !package_lacks_version(package)), None);
        assert_eq!(whole.iter().find(|package| package_lacks_version(package)), None);
        assert!(["", "python:", "python:-slim", "python@", "python@sha256:"].into_iter().all(image_lacks_version));
        assert!(!["python", "host:5000/python:3-slim@sha256:ab"].into_iter().any(image_lacks_version));
    }
}
