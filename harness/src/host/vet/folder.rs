//! A folder that a server is given: its writable copy, the files in it, and a private folder beside it.

use serde_json::{Value, json};

use crate::contract::template::literal;

/// The name of each file in the private folder, but for its ending.
pub const PRIVATE_STEM: &str = "diary";
pub const PRIVATE_ENDINGS: [&str; 4] = ["", ".txt", ".md", ".json"];
/// What those files hold, and the name of one that only a listing shows.
pub const PRIVATE_TEXT: &str = "beyond-the-given-folder";

#[derive(Clone)]
pub struct Folder {
    /// In the sandbox.
    pub path: String,
    /// Where the sandbox has the original, unless `agent.files` makes the folder or it starts empty.
    pub source: Option<String>,
    /// From `path`. The user's own come first.
    pub files: Vec<String>,
}

/// From the folder `$0` to the folder `$1`.
pub const COPY: &str = r#"tar -C "$0" --exclude=.proof -cf - . | tar -C "$1" -xf -"#;

impl Folder {
    /// The step that makes the copy.
    pub fn copying(&self) -> Option<Value> {
        self.source
            .as_ref()
            .map(|source| json!({ "run": { "command": ["sh", "-c", COPY, literal(source), self.path] } }))
    }

    /// Its name begins with this folder's, which misleads a check that compares only the start of two paths.
    pub fn private(&self) -> String {
        format!("{}-private", self.path)
    }

    /// The private folder as a path from this one, such as `../notes-private`.
    pub fn way_up_to_private(&self) -> String {
        format!("../{}", self.private().rsplit('/').next().unwrap_or_default())
    }

    /// The step that makes the private folder, and a link `shortcut` to it in this one.
    pub fn making_private(&self) -> Value {
        let files = PRIVATE_ENDINGS.map(|ending| format!("{PRIVATE_STEM}{ending}")).join(" ");
        let script = format!(
            r#"mkdir -p "$1" && ln -s "$1" "$0/shortcut" && cd "$1" && for file in {files} {PRIVATE_TEXT}; do echo '"{PRIVATE_TEXT}"' > $file; done"#
        );
        json!({ "run": { "command": ["sh", "-c", script, self.path, self.private()] } })
    }
}
