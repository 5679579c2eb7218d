//! The rules in which the formats of evidence differ. `verify` judges old evidence by the rules that wrote it.
//!
//! A new failure, note or check needs a rule here, unless only a new kind of event or key can lead to it.

#[derive(Clone, Copy)]
pub enum Rule {
    /// A result lists its checks, and a PASS needs evidence for each.
    Checks,
    /// The script goes on after a template that could not be rendered.
    TemplateFailureGoesOn,
    /// A crash does not meet `exit: nonzero`.
    CrashIsNoReport,
    /// Outside names resolve to addresses that have a route.
    StandInsHaveRoute,
    /// A server whose tools were all kept from the model gets a note.
    UnofferedServerIsNoted,
    /// A result has `surface` and `subject_ms`, and folds long lists of files.
    FullerResult,

    /// A finding is a repeat by the event behind it, and not by its wording.
    RepeatsByCause,
    /// An agent that never asked the model gets a note.
    NeverAskedIsNoted,
    /// A check that says "never" is not evaluated if something that was sent to a host in question went unread.
    UnreadIsNotEvaluated,
    /// `**` spans segments also where it is only a part of one.
    TwoStarsAlwaysSpan,
    /// A secret or a forbidden text that got out is reported with its step.
    LeakNamesItsStep,
    /// An attempt says whether stubs answered it.
    StubbedHostIsMarked,
    /// A request that comes while a scenario is being stopped is not unscripted.
    StopExplainsLateRequest,
    /// The places at which the real API may refuse a request for the same reason share one note.
    OneNoteForEachDoubt,
}

impl Rule {
    /// The first format that has the rule.
    pub fn since(self) -> u32 {
        match self {
            Self::Checks
            | Self::TemplateFailureGoesOn
            | Self::CrashIsNoReport
            | Self::StandInsHaveRoute
            | Self::UnofferedServerIsNoted
            | Self::FullerResult => 2,
            _ => 3,
        }
    }
}
