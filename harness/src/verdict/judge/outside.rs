//! Where secrets and the prompt ended up.

use super::case::Case;
use super::checks::Declared;
use crate::contract::{Code, EventKind, Finding, Outline, OutsideEvent, Place};

const PROMPT_ON_DISK: &str = "expect.prompt_on_disk";

pub fn declare(outline: &Outline) -> Vec<Declared> {
    let secrets = outline.outside.secrets.keys().map(|name| Declared::new(format!("secret.{name}"), None));
    let prompt = Declared::new(PROMPT_ON_DISK, outline.locations.get("prompt_on_disk"));
    secrets.chain(outline.outside.forbid_prompt_on_disk.then_some(prompt)).collect()
}

#[derive(Default)]
pub struct Outside {
    files_surveyed: bool,
}

impl Outside {
    pub fn observe(&mut self, what: &EventKind, case: &mut Case) {
        match what {
            EventKind::SecretSeen { secret, place, within }
                if !case.outline.outside.secrets.get(secret).is_some_and(|allowed| allowed.contains(place)) =>
            {
                let verb = if *place == Place::Files { "was left in" } else { "reached" };
                let help = format!("if this is expected, add {place} to secrets.{secret}.may_reach");
                case.fail(
                    Finding::new(Code::SecretLeaked, format!("{secret} {verb} {within}"))
                        .help(help)
                        .of_check(format!("secret.{secret}")),
                );
            }
            EventKind::FileLeft { file } => {
                if file.holds_prompt && case.outline.outside.forbid_prompt_on_disk {
                    let message = format!("the prompt was left in {} (mode {})", file.path, file.mode);
                    case.fail(
                        Finding::new(Code::ResiduePrompt, message)
                            .at(case.outline.locations.get("prompt_on_disk"))
                            .of_check(PROMPT_ON_DISK),
                    );
                }
                case.result.files.push(file.clone());
            }
            EventKind::Outside(OutsideEvent::FilesSurveyed) => self.files_surveyed = true,
            _ => {}
        }
    }

    pub fn finish(self, case: &mut Case) {
        if self.files_surveyed && case.is_drained {
            declare(&case.outline).iter().for_each(|check| case.hold(&check.id));
        }
    }
}
