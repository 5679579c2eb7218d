//! Takes the credentials out of URLs.

use std::sync::LazyLock;

use regex::Regex;

static CREDENTIALS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)(://)(?u:[^/ \n]*)@|([?&][a-z_-]*(?:token|key|secret|password|sig|signature|auth|credential)=)(?u:[^& \n]*)")
        .expect("a valid regex")
});

pub fn urls(text: &str) -> String {
    if text.contains("://") { CREDENTIALS.replace_all(text, "$1$2").into_owned() } else { text.to_owned() }
}
