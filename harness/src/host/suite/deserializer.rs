//! Turns a tree into typed values, with each error at the line that caused it.

use std::fmt::Display;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde_json::Value;

use super::node::{Entry, Kind, Node};
use super::source::Mistake;
use super::step::{Action, Step};
use super::{hints, located};
use crate::contract::{CommandLine, EnvChanges, FreeForm};

/// The one key that may stand beside a step's own.
const STEP_QUIRKS: &str = "quirks";

pub fn typed<T: DeserializeOwned>(node: &Node) -> Result<T, Mistake> {
    T::deserialize(node).map_err(|mistake| mistake.or_at(&node.at))
}

impl de::Error for Mistake {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message.to_string())
    }

    fn unknown_variant(given: &str, known: &'static [&'static str]) -> Self {
        Self::new(format!("`{given}` is not known here")).suggest(given, known)
    }

    fn missing_field(key: &'static str) -> Self {
        Self::new(format!("the key `{key}` is missing"))
    }
}

impl<'de> IntoDeserializer<'de, Mistake> for &'de Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl Node {
    fn wrong(&self, wanted: &str) -> Mistake {
        let found = match &self.kind {
            Kind::Blank | Kind::Null => "nothing".to_owned(),
            Kind::Scalar { text, .. } => format!("`{}`", text.chars().take(60).collect::<String>()),
            Kind::List(_) => "a list".to_owned(),
            Kind::Map(_) => "a map".to_owned(),
        };
        let mistake = self.at.mistake(format!("expected {wanted}, found {found}"));
        if wanted == "text" { mistake.help("put text that holds `: `, `[` or `{` in quotes") } else { mistake }
    }

    fn map(&self) -> Result<&[Entry], Mistake> {
        let Kind::Map(entries) = &self.kind else { return Err(self.wrong("a map of keys and values")) };
        match entries.iter().find(|entry| matches!(entry.value.kind, Kind::Blank)) {
            Some(blank) => Err(blank.at.mistake(format!("`{}` has no value", blank.key)).help(
                "check the indentation of the next line, or write {} for an empty map, \"\" for empty text, null to delete",
            )),
            None => Ok(entries),
        }
    }
}

/// Reads a map's entries, and gives an error that has no position yet that of the entry being read.
struct Entries<'de, Rest> {
    rest: Rest,
    current: Option<&'de Entry>,
}

fn entries<'de>(rest: impl Iterator<Item = &'de Entry>) -> impl de::MapAccess<'de, Error = Mistake> {
    Entries { rest, current: None }
}

impl<'de, Rest: Iterator<Item = &'de Entry>> de::MapAccess<'de> for Entries<'de, Rest> {
    type Error = Mistake;

    fn next_key_seed<K: de::DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Mistake> {
        self.current = self.rest.next();
        let Some(entry) = self.current else { return Ok(None) };
        seed.deserialize(entry.key.as_str().into_deserializer())
            .map(Some)
            .map_err(|error: Mistake| error.or_at(&entry.at))
    }

    fn next_value_seed<V: de::DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Mistake> {
        let entry = self.current.expect("serde asks for a key before its value");
        located::reading(&entry.at);
        seed.deserialize(&entry.value).map_err(|error| error.or_at(&entry.at))
    }
}

fn is_set(entry: &&Entry) -> bool {
    !matches!(entry.value.kind, Kind::Null)
}

macro_rules! whole_numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
            visitor.visit_u64(self.text().and_then(|text| text.parse().ok()).ok_or_else(|| self.wrong("a whole number"))?)
        }
    )*};
}

impl<'de> Deserializer<'de> for &'de Node {
    type Error = Mistake;

    /// For free-form values: an unquoted scalar is a number or a boolean if JSON would say so.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        match &self.kind {
            Kind::Blank | Kind::Null => visitor.visit_unit(),
            Kind::Scalar { text, quoted } => match (quoted, serde_json::from_str(&text.to_lowercase())) {
                (false, Ok(value @ (Value::Bool(_) | Value::Number(_)))) => {
                    value.deserialize_any(visitor).map_err(de::Error::custom)
                }
                _ => visitor.visit_str(text),
            },
            Kind::List(items) => visitor.visit_seq(SeqDeserializer::new(items.iter())),
            Kind::Map(all) => visitor.visit_map(entries(all.iter())),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_str(self.text().ok_or_else(|| self.wrong("text"))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let value = self.text().and_then(|text| text.to_lowercase().parse().ok());
        visitor.visit_bool(value.ok_or_else(|| self.wrong("true or false"))?)
    }

    whole_numbers!(deserialize_u16 deserialize_u32 deserialize_u64);

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        if matches!(self.kind, Kind::Null) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        if matches!(self.kind, Kind::Null) {
            return Err(self.wrong("text"));
        }
        visitor.visit_seq(SeqDeserializer::new(self.items().iter().inspect(|item| located::reading(&item.at))))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Mistake> {
        match self.text() {
            Some(line) if hints::is::<CommandLine>(name) && line.contains(' ') => Err(self
                .at
                .mistake("a command is a list of words, not one string")
                .help(hints::for_command_in_one_string(line))),
            // In these a null is a value, not a deleted key.
            _ if hints::is::<EnvChanges>(name) || hints::is::<FreeForm>(name) => {
                visitor.visit_newtype_struct(MapAccessDeserializer::new(entries(self.map()?.iter())))
            }
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_map(entries(self.map()?.iter().filter(is_set)))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        if hints::is::<Step>(name) {
            let quirks = self.entry(STEP_QUIRKS).filter(is_set).map(|entry| (STEP_QUIRKS, &entry.value));
            return visitor.visit_map(MapDeserializer::new([("action", self)].into_iter().chain(quirks)));
        }
        if let Some(unknown) = self.entries().iter().find(|entry| !keys.contains(&entry.key.as_str())) {
            let mistake = unknown.at.mistake(format!("unknown key `{}`", unknown.key));
            return Err(match hints::for_unknown_key(&unknown.key, keys) {
                Some(hint) => mistake.help(hint),
                None => mistake.suggest(&unknown.key, keys),
            });
        }
        if let Some(text) = self.text() {
            return match hints::short_form_key(name) {
                Some(key) => visitor.visit_map(MapDeserializer::new(std::iter::once((key, self)))),
                None => Err(Mistake {
                    help: hints::for_text_in_place_of(name, text),
                    ..self.wrong("a map of keys and values")
                }),
            };
        }
        let kept =
            self.map()?.iter().filter(|entry| is_set(entry) || !entry.overrides && hints::needs_text(name, &entry.key));
        visitor.visit_map(entries(kept)).map_err(|error| error.or_at(&self.at))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        let wanted = || format!("one of: {}", variants.join(", "));
        let is_own = |entry: &&Entry| entry.key != STEP_QUIRKS || !hints::is::<Action>(name);
        match (self.text(), &self.entries().iter().filter(is_own).collect::<Vec<_>>()[..]) {
            (Some(text), _) => visitor.visit_enum(text.into_deserializer()),
            (_, [_]) => visitor.visit_enum(MapAccessDeserializer::new(entries(self.map()?.iter().filter(is_own)))),
            (_, [first, second, ..]) => Err(second
                .at
                .mistake(format!("`{}` cannot stand beside `{}`", second.key, first.key))
                .help(format!("indent it under `{}`, or start a new item with `- `", first.key))),
            _ => Err(self.wrong(&wanted())),
        }
        .map_err(|error: Mistake| error.or_at(&self.at))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct identifier
    }
}
