//! Renders the templates of hosts and paths, which are filled in before the sandbox starts.

use crate::contract::layout::{HOME, WORK};
use crate::contract::template::Scope;
use crate::host::suite::located::Located;
use crate::host::suite::source::Mistake;

pub type Globs = Located<Vec<String>>;

pub fn with_folders(vars: &Scope) -> Scope {
    vars.with([("home", HOME.into()), ("work", WORK.into())])
}

pub fn render<T>(template: &str, of: &Located<T>, scope: &Scope) -> Result<String, Mistake> {
    scope
        .render(template)
        .map_err(|error| of.mistake(format!("{error:#}")).help("only vars, home and work are known here"))
}

pub fn render_all(templates: &Globs, scope: &Scope) -> Result<Vec<String>, Mistake> {
    templates.iter().map(|template| render(template, templates, scope)).collect()
}
