//! Where secrets and the prompt ended up, what outside hosts were asked, and which files are left.

mod files;
mod requests;
mod secrets;
mod unread;

use super::case::{Case, Examiner};

use super::checks::Declared;
use crate::contract::{EventKind, Outline, OutsideEvent};

#[derive(Default)]
pub struct Outside {
    secrets: secrets::Secrets,
    requests: requests::ExpectedRequests,
    files: files::Files,
    unread: unread::Unread,
    is_surveyed: bool,
    is_inspection_over: bool,
}

impl Examiner for Outside {
    fn declare(&self, outline: &Outline) -> Vec<Declared> {
        [requests::declare, files::declare, secrets::declare].into_iter().flat_map(|declare| declare(outline)).collect()
    }

    fn observe(&mut self, what: &EventKind, case: &mut Case) {
        self.is_surveyed |= *what == EventKind::Outside(OutsideEvent::FilesSurveyed);
        self.is_inspection_over |= *what == EventKind::Outside(OutsideEvent::InspectionEnded);
        self.unread.observe(what, case);
        self.secrets.observe(what, case);
        self.requests.observe(what, case);
        self.files.observe(what, case);
    }

    fn finish(self: Box<Self>, case: &mut Case) {
        let saw_all_files = self.is_surveyed && case.is_drained;
        let saw_all_requests = self.is_inspection_over || case.outline.outside.inspection.is_none();
        if saw_all_requests {
            self.requests.finish(&self.unread, case);
        }
        if saw_all_files {
            self.files.finish(case);
        }
        if saw_all_files && saw_all_requests {
            self.secrets.finish(&self.unread, case);
        }
    }
}
