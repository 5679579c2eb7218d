//! How long the scenario took on the subject's clock.

use super::case::Case;
use super::checks::{Declared, Needs};
use crate::contract::{EventKind, Outline};

const DURATION: &str = "expect.duration";

pub fn declare(outline: &Outline) -> Vec<Declared> {
    let check = Declared::new(DURATION, outline.locations.get("duration")).needing(Needs::WholeRun);
    outline.duration.map(|_| check).into_iter().collect()
}

#[derive(Default)]
pub struct Timekeeper {
    subject_ms: u64,
}

impl Timekeeper {
    pub fn observe(&mut self, _: &EventKind, case: &mut Case) {
        self.subject_ms = self.subject_ms.max(case.subject_ms);
    }

    pub fn finish(self, case: &mut Case) {
        case.result.subject_ms = case.has_checks().then_some(self.subject_ms);
    }
}
