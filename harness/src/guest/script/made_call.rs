//! A call from when the model makes it until the model is told what came of it.

use std::rc::Rc;

use super::effects::EffectWatch;
use crate::contract::Call;

pub struct MadeCall<'a> {
    pub part: usize,
    pub call: &'a Call,
    pub id: String,
    /// As the model was offered it.
    pub name: String,
    /// As the model wrote them.
    pub arguments: String,
    /// For a tool of the agent's own.
    pub effect_watch: Option<Rc<EffectWatch>>,
}
