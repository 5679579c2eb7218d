//! Jinja templates, strict about undefined names.

mod tags;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, ensure};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Map, Value};
use serde_json_path::JsonPath;

use super::{Captures, CommandLine, EnvChanges};

/// Enough for any configuration file; an endless loop ends at once.
const FUEL: u64 = 1_000_000;

static JINJA: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut jinja = Environment::new();
    jinja.set_undefined_behavior(UndefinedBehavior::Strict);
    jinja.set_fuel(Some(FUEL));
    jinja.set_syntax(SyntaxConfig::builder().keep_trailing_newline(true).build().expect("the default delimiters"));
    // The built-in filter escapes for HTML, which is wrong in a shell line and noise in a configuration file.
    jinja.add_filter("tojson", |value: Serde<Value>| value.0.to_string());
    jinja.add_filter("number", |value: minijinja::Value| value);
    jinja.add_filter("merge", |base: Serde<Value>, patch: Serde<Value>| {
        minijinja::Value::from(Serde(merge_patch(base.0, patch.0)))
    });
    jinja
});

/// JSON Merge Patch (RFC 7396): maps merge, null deletes, anything else replaces.
fn merge_patch(base: Value, patch: Value) -> Value {
    let Value::Object(patch) = patch else { return patch };
    let mut merged = if let Value::Object(map) = base { map } else { Map::new() };
    for (key, value) in patch {
        let old = merged.shift_remove(&key).unwrap_or_default();
        if !value.is_null() {
            merged.insert(key, merge_patch(old, value));
        }
    }
    merged.into()
}

fn is_plain(text: &str) -> bool {
    !["{{", "{%", "{#"].iter().any(|opening| text.contains(opening))
}

/// A template that gives exactly `text`.
pub fn literal(text: &str) -> String {
    if is_plain(text) { text.to_owned() } else { format!("{{{{ {} }}}}", Value::from(text)) }
}

/// The dotted names that a template reads, or what is wrong with it.
pub fn names(template: &str) -> Result<BTreeSet<String>> {
    if is_plain(template) {
        return Ok(BTreeSet::new());
    }
    let names = undeclared(template)?;
    // Most templates have neither a statement nor a slice.
    if template.contains("{%") || template.contains('[') { undeclared(&tags::flattened(template)) } else { Ok(names) }
}

fn undeclared(template: &str) -> Result<BTreeSet<String>> {
    let mut names: BTreeSet<String> =
        JINJA.template_from_str(template).map_err(explain)?.undeclared_variables(true).into_iter().collect();
    names.retain(|name| JINJA.globals().all(|(global, _)| global != name));
    Ok(names)
}

/// Whether a template can do without a dotted name: it tests that it is defined, or gives each use a `default`.
pub fn can_do_without(template: &str, name: &str) -> bool {
    let flattened = tags::flattened(template);
    let (defaulted, other_uses) = tags::defaulted(&flattened);
    let needs_it = |read: &String| read.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    tags::tested(&flattened).contains(name)
        || defaulted.contains(name) && undeclared(&other_uses).is_ok_and(|reads| !reads.iter().any(needs_it))
}

/// The first words of the names that the templates in a value read.
pub fn roots_in(value: &Value) -> BTreeSet<String> {
    let root = |name: String| name.split('.').next().unwrap_or_default().to_owned();
    match value {
        Value::String(template) => names(template).unwrap_or_default().into_iter().map(root).collect(),
        Value::Array(items) => items.iter().flat_map(roots_in).collect(),
        Value::Object(map) => map.values().flat_map(roots_in).collect(),
        _ => BTreeSet::new(),
    }
}

fn explain(error: minijinja::Error) -> anyhow::Error {
    anyhow!("{}{}", error.kind(), error.detail().map(|detail| format!(": {detail}")).unwrap_or_default())
}

/// The names that templates can use.
#[derive(Clone, Default)]
pub struct Scope(Map<String, Value>);

impl Scope {
    pub fn set(&mut self, name: &str, value: impl serde::Serialize) {
        self.0.insert(name.to_owned(), serde_json::json!(value));
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// This scope with more names.
    pub fn with<const N: usize>(&self, more: [(&str, Value); N]) -> Self {
        let mut scope = self.clone();
        more.into_iter().for_each(|(name, value)| scope.set(name, value));
        scope
    }

    pub fn render(&self, template: &str) -> Result<String> {
        if is_plain(template) {
            return Ok(template.to_owned());
        }
        JINJA.render_str(template, Serde(&self.0)).map_err(explain)
    }

    /// For a text to look for, which would be found anywhere if it were empty.
    pub fn render_filled(&self, template: &str) -> Result<String> {
        let text = self.render(template)?;
        ensure!(!text.is_empty(), "`{template}` is empty here, so it would check nothing");
        Ok(text)
    }

    /// Like `render`, but a template that is just `{{ name }}` keeps that value's type, and one that ends in the
    /// filter `number` is a whole number if its text is one.
    fn evaluate(&self, template: &str) -> Result<Value> {
        let name = template.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}")).map(str::trim);
        let value = name.and_then(|name| {
            let mut keys = name.split('.');
            let root = self.0.get(keys.next()?)?;
            keys.try_fold(root, |parent, key| parent.get(key))
        });
        if let Some(value) = value {
            return Ok(value.clone());
        }
        let text = self.render(template)?;
        let is_number = name.is_some_and(|expression| expression.ends_with("| number") && !expression.contains("{{"));
        Ok(text.parse::<i64>().ok().filter(|_| is_number).map_or(text.into(), Value::from))
    }

    /// Renders every string in a JSON value.
    pub fn render_json(&self, value: &Value) -> Result<Value> {
        match value {
            Value::String(template) => self.evaluate(template),
            Value::Array(items) => items.iter().map(|item| self.render_json(item)).collect(),
            Value::Object(map) => {
                map.iter().map(|(key, item)| Ok((self.render(key)?, self.render_json(item)?))).collect()
            }
            other => Ok(other.clone()),
        }
    }

    pub fn render_all(&self, templates: &[String]) -> Result<Vec<String>> {
        templates.iter().map(|template| self.render(template)).collect()
    }

    /// An item that names a list stands for that list's items.
    pub fn render_command(&self, command: &CommandLine) -> Result<Vec<String>> {
        let text = |value: Value| if let Value::String(text) = value { text } else { value.to_string() };
        let mut words = Vec::new();
        for template in &command.0 {
            match self.evaluate(template)? {
                Value::Array(items) => words.extend(items.into_iter().map(text)),
                value => words.push(text(value)),
            }
        }
        Ok(words)
    }

    /// Names the values that JSONPath queries find in a document.
    pub fn capture(&mut self, captures: &Captures, document: &Value) -> Result<()> {
        for (name, query) in captures {
            let query = self.render(query)?;
            let found = JsonPath::parse(&query)?.query(document).first().filter(|value| !value.is_null());
            self.set(name, found.with_context(|| format!("nothing at {query}"))?);
        }
        Ok(())
    }

    pub fn apply_env(&self, changes: &EnvChanges, mut environment: super::Environment) -> Result<super::Environment> {
        for (name, template) in &changes.0 {
            match template {
                Some(template) => environment.insert(name.clone(), self.render(template)?),
                None => environment.remove(name),
            };
        }
        Ok(environment)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_reported_exactly_if_rendering_misses_it() {
        for (template, missing) in [
            ("{% if 1 %}{% set w = 1 %}{% elif 2 %}{% set w = 2 %}{% else %}{% set w = 3 %}{% endif %}{{ w }}", ""),
            ("{%- if 1 -%}{% if '%}' %}{% set w %}a{% endset %}{% endif %}{%+ endif %}{{- w -}}", ""),
            ("{% for i in [1] %}{% if i %}{% set w = i %}{% endif %}{{ w }}{{ loop.index }}{% endfor %}", ""),
            ("{% if 1 %}{% for i in [1] %}{% set w = i %}{% else %}{% endfor %}{% endif %}{{ w }}", "w"),
            ("{% with %}{% if 1 %}{% set w = 1 %}{% endif %}{% endwith %}{{ w }}", "w"),
            ("{% set ns = namespace(n=0) %}{% for i in [1] %}{% set ns.n = ns.n + i %}{% endfor %}{{ ns.n }}", ""),
            (
                "{% macro a(x) %}{{ b() }}{{ w }}{{ x }}{% endmacro %}{% macro b() %}{% endmacro %}{% set w = 1 %}{{ a(1) }}",
                "",
            ),
            ("{% if 1 %}{% macro a(x) %}{{ x }}{% endmacro %}{% endif %}{{ a(1) }}{{ x }}", "x"),
            ("{% macro a() %}{{ caller() }}{% endmacro %}{% call a() %}{{ w }}{% endcall %}", "w"),
            ("{% if 0 %}{% elif w %}{% endif %}", "w"),
            ("{# {% set w = 1 %} #}{% raw %}{% set w = 1 %}{{ x }}{% endraw %}{{ '{% set w = 1 %}' }}{{ w }}", "w"),
            ("{% if 1 %}{{ {'a': {'b': 1}} | merge({'c': {'d': w}}) }}{{ w }}{% endif %}", "w"),
            ("{{ w[:7] }}{{ 'a[:]'[1:] }}{{ [{'a': 1}] }}", "w"),
        ] {
            assert_eq!(Vec::from_iter(names(template).expect(template)).join(" "), missing, "{template}");
            assert_eq!(Scope::default().render(template).is_ok(), missing.is_empty(), "{template}");
        }
    }

    #[test]
    fn a_template_does_without_a_name_exactly_if_it_renders() {
        let scope = Scope::default().with([("vars", serde_json::json!({}))]);
        for (template, name) in [
            ("{{ w | default('a') }}", "w"),
            ("{{ vars.w|d(1) }}", "vars.w"),
            ("{% if w is defined %}{{ w.x }}{% endif %}", "w"),
            ("{{ 1 if vars.w is not defined else vars.w }}", "vars.w"),
            ("{{ w | default('a') }}{{ w }}", "w"),
            ("{{ w.x | default('a') }}", "w"),
            ("{{ 1 | default(w) ~ w }}", "w"),
            ("w is defined {{ 'w is defined' }}{{ w }}", "w"),
        ] {
            assert_eq!(can_do_without(template, name), scope.render(template).is_ok(), "{template}");
        }
    }
}
