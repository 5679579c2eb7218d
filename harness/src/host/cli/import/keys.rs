//! Tells the keys in a setting from the rest of it.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use regex::Regex;

/// A long run of letters and digits, or a word that vendors' keys begin with.
pub const SECRET_VALUE: &str = r"[A-Za-z0-9+]*[0-9][A-Za-z0-9+]{15,}|[A-Za-z0-9+]{15,}[0-9]|\b(sk|pk|gh[pousr]|xox[a-z]|glpat|hf)[-_]|(?i:bearer |password=|token=|key=|secret=)";
const KEY_NAME: &str = r"(?i)(key|token|secret|pass(word|wd|phrase)|credentials?|cookies?|authorization|(^|[-_])(pass|pwd?|pat|auth|bearer|dsn|sig|signature|session|keys|secrets))($|[-_])";
/// Such a name says something about a key, as `AUTH_MODE` does.
const NAME_ABOUT_KEY: &str = r"(?i)[-_](mode|type|method|scheme|file|path|dir|ur[il]|host|port|endpoint|name|user(name)?|header|env|scopes?|limit|timeout|ttl)$";
const PLAIN_VALUE: &str = r"(?i)^(|true|false|yes|no|none|on|off|[01]|(\.{1,2}|~|/sandbox|/suite|/tmp)/.*)$";
/// The start of a key that is kept, as a server may check it before it takes the key.
const PREFIX: &str = r"^([\w-]+: )?(Bearer |Basic )?(sk-(ant-(api\d\d-)?|proj-|or-v1-)?|[spr]k_(live_|test_)?|gh[pousr]_|github_pat_|xox[a-z]-|xapp-|glpat-|hf_|ntn_|secret_|lin_api_|tvly-(dev-)?|pplx-|fc-|sbp_|figd_|sntry[su]_|AIza)?";
/// What of a URL can hold a key: the user's name or password, a part of the path, and a parameter.
const URL_PART: &str = r"://(?:[^:/@]*:(?<password>[^?#]*)|(?<user>[^:/@]*))@[^/?#]*|://[^/?#]*|/(?<part>[^/?#]*)|[?&;](?<name>[^=&;]*)=(?<value>[^&;#]*)";

pub struct Keys {
    key_name: Regex,
    name_about_key: Regex,
    key_value: Regex,
    plain_value: Regex,
    prefix: Regex,
    url_part: Regex,
}

impl Keys {
    pub fn new() -> Result<Self> {
        Ok(Self {
            key_name: Regex::new(KEY_NAME)?,
            name_about_key: Regex::new(NAME_ABOUT_KEY)?,
            key_value: Regex::new(SECRET_VALUE)?,
            plain_value: Regex::new(PLAIN_VALUE)?,
            prefix: Regex::new(PREFIX)?,
            url_part: Regex::new(URL_PART)?,
        })
    }

    /// Where the keys are in the value of the setting `name`, in order.
    pub fn find(&self, name: &str, value: &str) -> Vec<Range<usize>> {
        // In JSON or a sentence, what stands around a URL may be a key too.
        if !value.contains("://") || value.contains([' ', '"']) {
            return self.whole(name, value, 0).into_iter().collect();
        }
        let in_part = |found: regex::Captures| {
            let name = if found.name("password").is_some() { "password" } else { "" };
            let name = found.name("name").map_or(name, |name| name.as_str());
            let text = ["password", "user", "part", "value"].into_iter().find_map(|group| found.name(group))?;
            self.whole(name, text.as_str(), text.start())
        };
        self.url_part.captures_iter(value).filter_map(in_part).collect()
    }

    /// All of a value that is a key, but for its prefix. It begins at `offset`.
    fn whole(&self, name: &str, value: &str, offset: usize) -> Option<Range<usize>> {
        let is_plain = self.plain_value.is_match(value) || value.starts_with('/') && Path::new(value).exists();
        let is_named_so = self.key_name.is_match(name) && !self.name_about_key.is_match(name);
        let is_header = value.split_once(": ").is_some_and(|(header, _)| self.key_name.is_match(header));
        let is_key = !is_plain && (is_named_so || is_header || self.key_value.is_match(value));
        is_key.then(|| offset + self.prefix.find(value).map_or(0, |prefix| prefix.end())..offset + value.len())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_keys_of_a_setting_are_found() {
        let keys = super::Keys::new().unwrap();
        for (name, value, wanted) in [
            ("API_URL", "https://api.test/v1?page=2", &[][..]),
            ("REGION", "eu-west-1", &[]),
            ("MAX_TOKENS", "4000", &[]),
            ("AUTH_MODE", "basic", &[]),
            ("AUTHOR", "me", &[]),
            ("API_KEY", "/sandbox/work/key", &[]),
            ("DB_PASSWORD", "1234", &["1234"]),
            ("apiKey", "made-up", &["made-up"]),
            ("ACCESS", "ghp_madeup", &["madeup"]),
            ("OPENAI_API_KEY", "sk-proj-madeup", &["madeup"]),
            ("--header", "Authorization: Bearer madeup", &["madeup"]),
            ("--header", "X-Api-Key: madeup", &["madeup"]),
            ("DATABASE_URL", "postgres://me:p@ss/1@db.test:5432/shop?ssl=1", &["p@ss/1"]),
            ("HOOK", "https://hooks.test/T1/a1b2c3d4e5f6g7h8i9?api_key=madeup", &["a1b2c3d4e5f6g7h8i9", "madeup"]),
            ("SENTRY_DSN", "https://a1b2c3d4e5f6g7h8i9@errors.test/1", &["a1b2c3d4e5f6g7h8i9"]),
        ] {
            let found: Vec<&str> = keys.find(name, value).into_iter().map(|key| &value[key]).collect();
            assert_eq!(found, wanted, "{name}={value}");
        }
    }
}
