//! Likely slips in a suite that do not stop it from running.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::source::Mistake;

/// The file, line and column, and the message.
type Identity = (Option<(String, usize, usize)>, String);

thread_local! {
    /// Any part of loading may warn, and this spares each a parameter for it.
    static GIVEN: RefCell<BTreeMap<Identity, Mistake>> = const { RefCell::new(BTreeMap::new()) };
}

impl Mistake {
    /// Makes this a warning of the suite that is being loaded. It is said once, however many scenarios share its key.
    pub(super) fn warn(self) {
        let place = self.at.as_ref().map(|at| (at.source.name.clone(), at.line, at.column));
        GIVEN.with_borrow_mut(|given| given.insert((place, self.message.clone()), self));
    }
}

/// What `load` returns, and the warnings that it gave, in the order of their places.
pub fn given_by<Loaded>(load: impl FnOnce() -> Loaded) -> (Loaded, Vec<Mistake>) {
    let loaded = load();
    (loaded, GIVEN.take().into_values().collect())
}
