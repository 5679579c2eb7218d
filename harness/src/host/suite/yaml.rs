//! Reads one YAML or JSON file into a tree, resolving anchors and merge keys.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use granit_parser::{Event, Marker, Parser, ScalarStyle, ScanError, Span};

use super::node::{Entry, Kind, Node};
use super::source::{Mistake, Position, Source};

const MAX_BYTES: u64 = 4 << 20;
const MAX_DEPTH: usize = 64;
/// Counted after aliases are expanded.
const MAX_NODES: usize = 1_000_000;

pub fn read_text(path: &Path) -> Result<String, Mistake> {
    let unreadable = |error| Mistake::new(format!("cannot read {}: {error}", path.display()));
    let mut bytes = Vec::new();
    std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Mistake::new(format!("{} is over 4 MiB, the limit for a suite file", path.display())));
    }
    String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|byte| *byte == b'\n').count();
        Mistake::new(format!("{}:{line} is not UTF-8 text", path.display())).help("save the file as UTF-8")
    })
}

pub fn read(path: &Path, name: String) -> Result<Node, Mistake> {
    parse(Source { name, path: path.to_owned(), text: read_text(path)? })
}

/// A file with nothing in it is an empty map.
pub fn parse(mut source: Source) -> Result<Node, Mistake> {
    source.text = source.text.trim_start_matches('\u{feff}').to_owned();
    let source = Arc::new(source);
    let events = Parser::new_from_str(&source.text);
    let mut reader = Reader { events, source: source.clone(), anchors: HashMap::new(), nodes: 0 };
    let mut root: Option<Node> = None;
    while let Some((event, at)) = reader.next()? {
        let node = reader.node(event, at, 0)?;
        if !matches!(node.kind, Kind::Blank | Kind::Null) {
            if root.is_some() {
                return Err(node.at.mistake("a second YAML document starts here").help("remove the `---` above it"));
            }
            root = Some(node);
        }
    }
    Ok(root.unwrap_or_else(|| Node::empty_map(&Position { source: source.clone(), line: 1, column: 1 })))
}

struct Reader<Events> {
    events: Events,
    source: Arc<Source>,
    anchors: HashMap<usize, Node>,
    nodes: usize,
}

impl<'a, Events: Iterator<Item = Result<(Event<'a>, Span), ScanError>>> Reader<Events> {
    fn position(&self, marker: &Marker) -> Position {
        Position { source: self.source.clone(), line: marker.line(), column: marker.col() + 1 }
    }

    /// The next event that starts a node, or `None` at the end of a list, a map or the file.
    fn next(&mut self) -> Result<Option<(Event<'a>, Position)>, Mistake> {
        while let Some(next) = self.events.next() {
            let (mut event, span) = next.map_err(|error| self.syntax_error(&error))?;
            // The parser fills a blank in with `~`.
            if let Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } = &mut event
                && value == "~"
                && span.slice(&self.source.text) != Some("~")
            {
                *value = "".into();
            }
            match event {
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                Event::Scalar { .. }
                | Event::Alias { .. }
                | Event::SequenceStart { .. }
                | Event::MappingStart { .. } => {
                    return Ok(Some((event, self.position(&span.start))));
                }
                _ => {}
            }
        }
        Ok(None)
    }

    fn syntax_error(&self, error: &ScanError) -> Mistake {
        let at = self.position(error.marker());
        let mut nearby = self.source.text.lines().zip(1..).skip(at.line.saturating_sub(1)).take(2);
        let indented_by_tab = |line: &str| line.chars().take_while(|c| c.is_whitespace()).any(|c| c == '\t');
        if let Some((_, line)) = nearby.find(|(text, _)| indented_by_tab(text)) {
            return Position { line, column: 1, ..at }.mistake("a tab indents this line").help("indent with spaces");
        }
        let line = self.source.text.lines().nth(at.line.saturating_sub(1)).unwrap_or_default();
        let mistake = at.mistake(format!("not valid YAML: {}", error.info()));
        if line.contains("{{") { mistake.help(QUOTE_TEMPLATES) } else { mistake }
    }

    fn spend(&mut self, nodes: usize, depth: usize, at: &Position) -> Result<(), Mistake> {
        self.nodes += nodes;
        if depth > MAX_DEPTH {
            return Err(at.mistake(format!("nested more than {MAX_DEPTH} deep, the limit for a suite")));
        }
        if self.nodes > MAX_NODES {
            return Err(
                at.mistake(format!("more than {MAX_NODES} values once aliases are expanded, the limit for a suite"))
            );
        }
        Ok(())
    }

    fn node(&mut self, event: Event<'a>, at: Position, depth: usize) -> Result<Node, Mistake> {
        self.spend(1, depth, &at)?;
        let (kind, anchor) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let quoted = !matches!(style, ScalarStyle::Plain { .. }) || tag.is_some();
                let kind = match &*value {
                    "" if !quoted => Kind::Blank,
                    "~" | "null" | "Null" | "NULL" if !quoted => Kind::Null,
                    text => Kind::Scalar { text: text.to_owned(), quoted },
                };
                (kind, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => {
                let mut items = Vec::new();
                while let Some((event, at)) = self.next()? {
                    items.push(self.node(event, at, depth + 1)?);
                }
                (Kind::List(items), anchor_id)
            }
            Event::MappingStart { anchor_id, .. } => (Kind::Map(self.entries(depth + 1)?), anchor_id),
            Event::Alias { anchor_id, .. } if self.anchors.contains_key(&anchor_id) => {
                let node = self.anchors[&anchor_id].clone();
                self.spend(node.weight(), depth + node.depth(), &at)?;
                return Ok(node);
            }
            _ => return Err(at.mistake("this alias is inside the value that it names")),
        };
        let node = Node { kind, at };
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn entries(&mut self, depth: usize) -> Result<Vec<Entry>, Mistake> {
        let (mut entries, mut inherited, mut keys) = (Vec::new(), Vec::new(), HashSet::new());
        while let Some((event, at)) = self.next()? {
            let key = match self.node(event, at.clone(), depth)?.kind {
                Kind::Scalar { text, .. } => text,
                Kind::Map(_) => return Err(at.mistake("YAML reads an unquoted `{{` as a map").help(QUOTE_TEMPLATES)),
                _ => return Err(at.mistake("a key must be text")),
            };
            let (event, value_at) = self.next()?.ok_or_else(|| at.mistake("this key has no value"))?;
            let value = self.node(event, value_at, depth)?;
            if key == "<<" {
                if let Some(other) = value.items().iter().find(|item| !matches!(item.kind, Kind::Map(_))) {
                    return Err(other.at.mistake("`<<` takes a map, or a list of maps"));
                }
                inherited.extend(value.items().iter().flat_map(Node::entries).cloned());
            } else if keys.insert(key.clone()) {
                entries.push(Entry::new(key, at, value));
            } else {
                return Err(at.mistake(format!("duplicate key `{key}`")).help("remove one of the two, or join them"));
            }
        }
        entries.extend(inherited.into_iter().filter(|entry: &Entry| keys.insert(entry.key.clone())));
        Ok(entries)
    }
}

const QUOTE_TEMPLATES: &str = "put a value that holds a template in quotes, as in \"{{ prompt }}\"";
