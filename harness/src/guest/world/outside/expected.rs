//! Holds each request against `expect.requests`. The judge does the counting.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use axum::http::request::Parts;
use memchr::memmem;
use regex::bytes::Regex;

use super::escapes;
use super::routes::RouteMatcher;
use crate::contract::template::Scope;
use crate::contract::{Matcher, RequestFit, RequestPattern};

pub struct ExpectedRequests(Vec<Entry>);

struct Entry {
    route: RouteMatcher,
    contains: Vec<String>,
    lacks: Vec<String>,
    matches: Option<Regex>,
}

impl ExpectedRequests {
    pub fn new(patterns: &[RequestPattern], scope: &Scope) -> Result<Self> {
        let prepare = |RequestPattern { route, body }: &RequestPattern| {
            let matches = body.matches.as_ref().map(|pattern| Result::<_>::Ok(Regex::new(&scope.render(pattern)?)?));
            Ok(Entry {
                route: RouteMatcher::new(route)?,
                contains: scope.render_all(&body.contains)?,
                lacks: scope.render_all(&body.lacks)?,
                matches: matches.transpose()?,
            })
        };
        patterns.iter().map(prepare).collect::<Result<_>>().map(Self).context("`expect.requests`")
    }

    fn about(&self, host: &str, head: &Parts) -> impl Iterator<Item = (usize, &Entry)> {
        (1..).zip(&self.0).filter(move |(_, entry)| entry.route.fits(host, head))
    }

    pub fn needs_body(&self, host: &str, head: &Parts) -> bool {
        let has_matcher =
            |entry: &Entry| !entry.contains.is_empty() || !entry.lacks.is_empty() || entry.matches.is_some();
        self.about(host, head).any(|(_, entry)| has_matcher(entry))
    }

    pub fn fits(&self, host: &str, head: &Parts, body: &[u8]) -> Vec<RequestFit> {
        self.about(host, head).map(|(entry, expected)| RequestFit { entry, unmet: expected.unmet(body) }).collect()
    }
}

impl Entry {
    fn unmet(&self, body: &[u8]) -> BTreeSet<Matcher> {
        let outcomes = [
            (Matcher::Contains, self.contains.iter().all(|text| holds(body, text))),
            (Matcher::Lacks, !self.lacks.iter().any(|text| holds(body, text))),
            (Matcher::Matches, self.matches.as_ref().is_none_or(|regex| regex.is_match(body))),
        ];
        outcomes.into_iter().filter(|(_, held)| !held).map(|(matcher, _)| matcher).collect()
    }
}

/// As it is, or escaped as in JSON or a form.
fn holds(body: &[u8], text: &str) -> bool {
    let (forms, mut is_found) = ([text.to_owned(), text.replace(' ', "+")], false);
    escapes::each_layer(body, text.len(), &mut |layer| {
        is_found |= forms.iter().any(|form| memmem::find(layer, form.as_bytes()).is_some());
    });
    is_found
}
