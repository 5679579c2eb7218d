//! A value together with the place in the suite where it was written.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer};

use super::source::{Mistake, Position};
use crate::contract::Location;

thread_local! {
    /// serde has no way to hand a position to a type, so the deserializer leaves it here.
    static READING: RefCell<Option<Position>> = const { RefCell::new(None) };
}

/// Says where the next value to be read stands: at its key, or for an item of a list at itself.
pub fn reading(position: &Position) {
    READING.set(Some(position.clone()));
}

/// A value that was left out has its default, and no position.
#[derive(Clone, Debug, Default)]
pub struct Located<T> {
    value: T,
    at: Option<Position>,
}

impl<T> Located<T> {
    pub fn mistake(&self, message: impl Into<String>) -> Mistake {
        Mistake { at: self.at.clone(), ..Mistake::new(message) }
    }

    pub fn require(&self, holds: bool, message: &str) -> Result<(), Mistake> {
        if holds { Ok(()) } else { Err(self.mistake(message)) }
    }

    /// Points a mistake here, unless something more exact is known.
    pub fn locate(&self, mistake: Mistake) -> Mistake {
        Mistake { at: mistake.at.or_else(|| self.at.clone()), ..mistake }
    }

    pub fn is_written(&self) -> bool {
        self.at.is_some()
    }

    pub fn location(&self) -> Option<Location> {
        self.at.as_ref().map(Position::location)
    }
}

impl<T: Clone> Located<T> {
    pub fn get(&self) -> T {
        self.value.clone()
    }
}

impl<T> Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Located<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let at = READING.with_borrow(Clone::clone);
        Ok(Self { value: T::deserialize(deserializer)?, at })
    }
}

impl<T: JsonSchema> JsonSchema for Located<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}
