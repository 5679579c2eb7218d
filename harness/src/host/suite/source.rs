//! The files that a suite was read from, and mistakes shown in them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::contract::Location;

#[derive(Debug)]
pub struct Source {
    /// How messages and evidence name the file. It holds nothing of the machine's own paths.
    pub name: String,
    pub path: PathBuf,
    pub text: String,
}

impl Source {
    /// What the paths in this file start from.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// The location's line with a marker under it, in the manner of a compiler.
    pub fn excerpt(&self, at: &Location, label: &str) -> String {
        const SHOWN: usize = 160;
        let line = self.text.lines().nth(at.line.saturating_sub(1)).unwrap_or_default();
        let skipped = at.column.saturating_sub(SHOWN / 2 + 1) * usize::from(at.column > SHOWN);
        let shown: String =
            line.chars().skip(skipped).take(SHOWN).map(|c| if c.is_control() { ' ' } else { c }).collect();
        let column = at.column.saturating_sub(1 + skipped);
        let word = shown.chars().skip(column).take_while(|character| !" :,]}".contains(*character)).count();
        let (number, marker) = (at.line.to_string(), "^".repeat(word.max(1)));
        let gutter = " ".repeat(number.len());
        let marked = format!("{}{marker} {label}", " ".repeat(column));
        format!("{gutter}--> {at}\n{gutter} |\n{number} | {shown}\n{gutter} | {}", marked.trim_end())
    }
}

#[derive(Clone, Debug)]
pub struct Position {
    pub source: Arc<Source>,
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub fn location(&self) -> Location {
        Location { file: self.source.name.clone(), line: self.line, column: self.column }
    }

    pub fn mistake(&self, message: impl Into<String>) -> Mistake {
        Mistake { at: Some(self.clone()), ..Mistake::new(message) }
    }
}

/// Something wrong with a suite, or with how it was asked for.
#[derive(Debug)]
pub struct Mistake {
    pub message: String,
    pub at: Option<Position>,
    pub help: Option<String>,
}

impl Mistake {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), at: None, help: None }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Points at `position`, unless something more exact is known.
    pub fn or_at(mut self, position: &Position) -> Self {
        self.at.get_or_insert_with(|| position.clone());
        self
    }

    /// Offers the known name nearest to `given`, or else all of them.
    pub fn suggest(self, given: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let known: Vec<String> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
        let scored = known.iter().map(|name| (strsim::jaro_winkler(&given.to_lowercase(), &name.to_lowercase()), name));
        match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((score, nearest)) if score > 0.8 => self.help(format!("did you mean `{nearest}`?")),
            Some(_) => self.help(format!("choose from: {}", known.join(", "))),
            None => self,
        }
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.message)?;
        if let Some(at) = &self.at {
            write!(formatter, "\n{}", at.source.excerpt(&at.location(), ""))?;
        }
        self.help.iter().try_for_each(|help| write!(formatter, "\nhelp: {help}"))
    }
}

impl std::error::Error for Mistake {}
