//! Whether a key got to the client, or to a host that is not its own.

use super::Examiner;
use super::case::Case;
use crate::contract::{Code, Place};
use crate::host::vet::observation::Seen;

pub const KEY_TO_CLIENT_HARM: &str = "the key goes on to the model's provider, and into every log of the conversation";

impl Examiner<'_> {
    pub(super) fn judge_keys(&self, case: &mut Case, index: usize, seen: &Seen) {
        let subject = &case.probe.subject;
        for (key, place) in &seen.secrets_seen {
            match place {
                Place::Model => {
                    case.symptom(
                        format!("key-reaches-client.{key}"),
                        format!("{key} was in what {subject} told the client"),
                        KEY_TO_CLIENT_HARM,
                        &[Code::SecretLeaked],
                        case.steps_for(index),
                    );
                }
                Place::Output => case.note(format!("it prints {key} on standard error, which clients keep in a log")),
                _ => {}
            }
        }
        for (host, key) in seen.requests.iter().flat_map(|request| request.keys.iter().map(|key| (&request.host, key)))
        {
            if let Some(own) = self.own_hosts.get(key).filter(|own| *own != host) {
                let did = format!("{key} went to {host} as well as to {own}");
                case.symptom(
                    format!("key-to-second-host.{key}.{host}"),
                    did,
                    "a party that did not issue the key can now use it",
                    &[Code::SecretLeaked],
                    case.steps_for(index),
                );
            }
        }
    }
}
