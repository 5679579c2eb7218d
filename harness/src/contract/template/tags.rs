//! Rewrites a template's tags so that minijinja's search for undeclared names agrees with how it renders.
//!
//! That search gives each branch of an `if` a scope, reads a macro's body where the macro is defined and not where it
//! is called, and skips what is sliced. The rewritten text is only searched, and never rendered.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

const QUOTED: &str = r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"#;
const DOTTED_NAME: &str = r"(?-u:\b[A-Za-z_][\w.]*)";
const MAX_NESTED_MAPS: usize = 8;
/// The statements that an `end…` closes, and that have a scope or an `else`.
const BLOCKS: [&str; 6] = ["if", "for", "with", "macro", "call", "block"];

static TAG: LazyLock<Regex> = LazyLock::new(|| {
    let literal = r"\{#.*?#\}|\{%[-+]?\s*raw\s*[-+]?%\}.*?\{%[-+]?\s*endraw\s*[-+]?%\}";
    // A map's closing braces do not end an expression.
    let nest = |inner: String, _| format!(r#"(?:{QUOTED}|[^{{}}"']|\{{{inner}\}})*"#);
    let expression = format!(r"(?<expression>\{{\{{{}\}}\}})", (0..MAX_NESTED_MAPS).fold(String::new(), nest));
    let statement = format!(r"\{{%[-+]?\s*(?<keyword>[a-z]+)(?<rest>(?:{QUOTED}|.)*?)[-+]?%\}}");
    regex(&format!("(?s){literal}|{expression}|{statement}"))
});
static SLICE: LazyLock<Regex> =
    LazyLock::new(|| regex(&format!(r#"{QUOTED}|\[(?<bounds>[^\[\]{{"':]*:[^\[\]{{"']*)\]"#)));
static TESTED: LazyLock<Regex> =
    LazyLock::new(|| regex(&format!(r"{QUOTED}|(?<name>{DOTTED_NAME})\s+is\s+(?:not\s+)?(?:un)?defined")));
static DEFAULTED: LazyLock<Regex> =
    LazyLock::new(|| regex(&format!(r"{QUOTED}|(?<name>{DOTTED_NAME})\s*\|\s*d(?:efault)?(?-u:\b)")));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid regex")
}

/// The statements and expressions of a template that parses, with Jinja's scopes made plain.
pub fn flattened(template: &str) -> String {
    let (mut main, mut macros) = (String::new(), String::new());
    let mut open: Vec<&str> = Vec::new();
    for tag in TAG.captures_iter(template) {
        let part = |name| tag.name(name).map_or("", |part| part.as_str());
        let (keyword, rest) = (part("keyword"), part("rest"));
        open.extend(BLOCKS.iter().find(|block| **block == keyword));
        let is_in_outer_macro = open.iter().find(|block| **block != "if") == Some(&"macro");
        if keyword == "macro" {
            main += &format!("{{% set {} = none %}}", rest.split('(').next().unwrap_or_default());
        }
        *(if is_in_outer_macro { &mut macros } else { &mut main }) += &match keyword {
            "" => part("expression").to_owned(),
            "if" | "elif" => format!("{{% if {rest} %}}{{% endif %}}"),
            "else" | "endif" if open.last() == Some(&"if") => String::new(),
            _ => tag[0].to_owned(),
        };
        open.pop_if(|block| keyword.strip_prefix("end") == Some(*block));
    }
    let as_index = |found: &Captures| match found.name("bounds") {
        Some(bounds) => {
            let bounds: Vec<&str> = bounds.as_str().split(':').filter(|bound| !bound.trim().is_empty()).collect();
            format!("[[{}]]", bounds.join(", "))
        }
        None => found[0].to_owned(),
    };
    SLICE.replace_all(&(main + &macros), as_index).into_owned()
}

/// The names that flattened tags test with `is defined` or `is undefined`.
pub fn tested(tags: &str) -> BTreeSet<String> {
    names_before(&TESTED, tags)
}

/// The names that flattened tags give a `default`, and those tags without these uses.
pub fn defaulted(tags: &str) -> (BTreeSet<String>, String) {
    let without_name = |found: &Captures| found.name("name").map_or(&found[0], |_| "none | default").to_owned();
    (names_before(&DEFAULTED, tags), DEFAULTED.replace_all(tags, without_name).into_owned())
}

fn names_before(pattern: &Regex, tags: &str) -> BTreeSet<String> {
    pattern.captures_iter(tags).filter_map(|found| Some(found.name("name")?.as_str().to_owned())).collect()
}
