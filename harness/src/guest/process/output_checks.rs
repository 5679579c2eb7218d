//! `expect.stdout` and `expect.stderr`, checked as the agent's output streams by.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::contract::template::{self, Scope};
use crate::contract::{EventKind, MAX_MATCHED_OUTPUT_BYTES, Matcher, Side, TextExpect};
use crate::guest::record::needles::{Escaping, Scanner};
use crate::guest::record::recorder::Recorder;
use crate::guest::record::text_check::{Medium, TextCheck, templates};

/// The final answer is looked for in this much of the end.
const LAST_BYTES: usize = 1 << 20;

pub struct OutputChecks {
    side: Side,
    expect: TextExpect,
    /// By matcher and place in its list.
    scanners: BTreeMap<(Matcher, usize), Scanner>,
    /// All of the output, if a regex or a template needs it.
    kept: Option<Vec<u8>>,
    /// The end of the latest run's output, if the laws need it.
    last: Option<Vec<u8>>,
}

impl OutputChecks {
    /// A template can name a value that is yet to be captured, so only fixed texts are searched for on the way.
    pub fn new(side: Side, expect: &TextExpect, scope: &Scope, keeps_last: bool) -> Self {
        let (mut scanners, mut kept) = (BTreeMap::new(), None);
        for matcher in expect.matchers() {
            for (place, template) in templates(matcher, expect).iter().enumerate() {
                let check = is_fixed(template).then(|| TextCheck::new(matcher, template, scope, Medium::Output));
                match check.and_then(|check| check.ok()?.scanner()) {
                    Some(scanner) => drop(scanners.insert((matcher, place), scanner)),
                    None => kept = Some(Vec::new()),
                }
            }
        }
        Self { side, expect: expect.clone(), scanners, kept, last: keeps_last.then(Vec::new) }
    }

    pub fn feed(&mut self, chunk: &[u8], recorder: &Recorder) {
        self.scanners.values_mut().for_each(|scanner| drop(scanner.feed(chunk)));
        if let Some(last) = &mut self.last {
            last.extend_from_slice(chunk);
            if last.len() > 2 * LAST_BYTES {
                last.drain(..last.len() - LAST_BYTES);
            }
        }
        match &mut self.kept {
            Some(kept) if kept.len() + chunk.len() <= MAX_MATCHED_OUTPUT_BYTES => kept.extend_from_slice(chunk),
            Some(_) => recorder.limit("the bytes of output under `matches` or a template", MAX_MATCHED_OUTPUT_BYTES),
            None => {}
        }
    }

    pub fn begin_run(&mut self) {
        self.last.iter_mut().for_each(Vec::clear);
    }

    pub fn last_printed(&self) -> String {
        String::from_utf8_lossy(&Escaping::Terminal.undo(self.last.as_deref().unwrap_or_default())).into_owned()
    }

    /// Of an agent that was stopped, only what it should not have printed tells anything.
    pub fn judge(&self, scope: &Scope, recorder: &Recorder, was_stopped: bool) {
        for check in self.expect.matchers() {
            let unmet =
                self.unmet(check, scope).unwrap_or_else(|error| Some(format!("{error:#}")).filter(|_| !was_stopped));
            if !was_stopped || check == Matcher::Lacks && unmet.is_some() {
                let event = EventKind::Checked { part: None, check, held: unmet.is_none(), side: self.side };
                recorder.event_with(event, &unmet.unwrap_or_default());
            }
        }
    }

    fn unmet(&self, matcher: Matcher, scope: &Scope) -> Result<Option<String>> {
        for (place, template) in templates(matcher, &self.expect).iter().enumerate() {
            let check = TextCheck::new(matcher, template, scope, Medium::Output)?;
            let is_found = match self.scanners.get(&(matcher, place)) {
                Some(scanner) => !scanner.found.is_empty(),
                None => check.is_found_in(self.kept.as_deref().unwrap_or_default()),
            };
            if let Some(problem) = check.problem(is_found) {
                return Ok(Some(problem));
            }
        }
        Ok(None)
    }
}

fn is_fixed(template: &str) -> bool {
    template::names(template).is_ok_and(|names| names.is_empty())
}
