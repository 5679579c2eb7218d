//! Whether a call's own result reached the model. Agents wrap, cut and rewrite what they pass on, so a part of it
//! will do, but only a part that tells it from the call's arguments, the prompt and the other results.

use super::piece::{Heard, Piece, both_ends};
use super::words::Words;
use crate::protocol::mcp::ToolResult;

const MAX_REMEMBERED: usize = 16;
/// An agent may write any shorter text in place of an empty result, such as `OK` or `(no output)`.
const MAX_PLACEHOLDER_BYTES: usize = 12;

/// The texts of one result, any of which may be what an agent passes on.
#[derive(Clone, PartialEq)]
pub struct ResultPieces {
    texts: Vec<Piece>,
    structure: Option<Piece>,
}

impl ResultPieces {
    pub fn of(result: &ToolResult) -> Self {
        let texts = result.texts.iter().filter(|text| !text.trim().is_empty());
        Self {
            texts: texts.map(|text| Piece::of_result(text)).collect(),
            structure: result.structured.as_ref().and_then(Piece::of_structure),
        }
    }

    fn all(&self) -> impl Iterator<Item = &Piece> + Clone {
        self.texts.iter().chain(&self.structure)
    }

    pub fn has_text(&self) -> bool {
        self.all().next().is_some()
    }
}

/// What could pass for a result, beside the recent ones.
#[derive(Default)]
pub struct Rivals {
    /// The calls' arguments, and the prompt.
    pub asked: Vec<Piece>,
    /// Results that are still on their way to the model.
    pub of_other_conversations: Vec<ResultPieces>,
}

/// The latest results, each with the tool and the arguments of its call.
#[derive(Default)]
pub struct RecentResults(Vec<(ResultPieces, String)>);

impl RecentResults {
    /// Says whether another call gave the same result, so that nothing can show a mix-up of the two.
    pub fn add(&mut self, result: ResultPieces, call: String) -> bool {
        let twin = self.0.iter().position(|(known, _)| *known == result).map(|twin| self.0.remove(twin));
        let is_ambiguous = result.has_text() && twin.is_some_and(|(_, twins_call)| twins_call != call);
        self.0.push((result, call));
        self.0.drain(..self.0.len().saturating_sub(MAX_REMEMBERED));
        is_ambiguous
    }

    /// For an empty result, anything will do but another call's.
    pub fn is_forwarded(&self, own: &ResultPieces, told: &str, rivals: &Rivals) -> bool {
        let results = self.0.iter().map(|(result, _)| result).chain(&rivals.of_other_conversations);
        let others = results.filter(|other| *other != own).flat_map(ResultPieces::all);
        let heard = Heard::new(&both_ends(told));
        if !own.has_text() {
            let mut telling = others.filter(|other| other.words.as_str().len() > MAX_PLACEHOLDER_BYTES);
            return !telling.any(|other| other.words == *heard.plainest());
        }
        let all = || others.clone().chain(&rivals.asked);
        // A result that only repeats what was asked has nothing else of its own.
        let is_more_than = |asked: &&Piece| !own.all().all(|piece| piece.is_within(asked));
        let words: Vec<&Words> =
            others.clone().chain(rivals.asked.iter().filter(is_more_than)).map(|rival| &rival.words).collect();
        let foreign = || all().filter(|rival| own.all().all(|piece| piece != *rival));
        let is_heard = |piece: &Piece| {
            (piece.is_whole_in(&heard, &words) || piece.is_partly_in(&heard, &words))
                && !foreign().any(|rival| piece.is_displaced_by(rival, &heard))
        };
        let is_telling = |piece: &&Piece| !all().any(|rival| piece.is_within(rival));
        if own.all().filter(is_telling).any(is_heard) {
            return true;
        }
        // Many agents send only the texts, and some only the structure, so either will do although others have it too.
        let common = own.texts.iter().filter(|_| !own.texts.iter().any(|text| is_telling(&text))).chain(&own.structure);
        let is_another_heard = || {
            let mut unlike = others.clone().filter(|other| !own.all().any(|piece| other.is_within(piece)));
            unlike.any(|other| other.words.each().nth(1).is_some() && heard.plainest().holds(&other.words))
        };
        common.filter(|piece| !is_telling(piece)).any(is_heard)
            && !(own.all().any(|piece| is_telling(&piece)) && is_another_heard())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pieces(text: &str) -> ResultPieces {
        ResultPieces::of(&ToolResult { texts: vec![text.to_owned()], ..ToolResult::default() })
    }

    #[test]
    fn allows_for_what_agents_do_to_a_result() {
        let long: String = (0..20_000).map(|line| format!("line {line} of the log\n")).collect();
        let cases = [
            ("buy milk", r#"<tool>{"result": "buy milk"}</tool>"#, true),
            ("größe\n5", r#""gr\u00f6\u00dfe\n5""#, true),
            (r#"{"b": true, "a": 7}"#, "{'a': 7, 'b': True}", true),
            ("sunny", "结果：“sunny”。", true),
            ("5.0", r#"{"result":5}"#, true),
            (&long, "line 0 of the log\nli… [truncated]", true),
            (&long, "[truncated] line 19999 of the log", true),
            ("[]", r#"{"result": "[]"}"#, true),
            ("[]", "", false),
            ("0", "", false),
            ("5", "error 500", false),
            ("40", "-40", false),
            ("buy milk", "All done.", false),
            (&long, "[object Object]", false),
            ("The file was written successfully to disk", "Tool ran successfully.", false),
        ];
        assert!(!pieces(" ").has_text());
        for (result, told, expected) in cases {
            assert_eq!(
                RecentResults::default().is_forwarded(&pieces(result), told, &Rivals::default()),
                expected,
                "{told}"
            );
        }
    }

    #[test]
    fn structured_content_counts_in_place_of_the_text() {
        let result = ToolResult {
            texts: vec!["Done".to_owned()],
            structured: Some(json!({ "n": 17 })),
            ..ToolResult::default()
        };
        assert!(RecentResults::default().is_forwarded(&ResultPieces::of(&result), r#"{"n":17}"#, &Rivals::default()));
        assert!(!RecentResults::default().is_forwarded(&ResultPieces::of(&result), r#"{"n":18}"#, &Rivals::default()));
    }

    #[test]
    fn only_what_is_its_own_counts() {
        let (paris, rome) = ("The weather in Paris is fair", "The weather in Rome is wet");
        let (there, back) = (r#"{"from": "Oslo", "to": "Rome"}"#, r#"{"from": "Rome", "to": "Oslo"}"#);
        let arguments = r#"{"city": "San Francisco"}"#;
        let rivals = Rivals { asked: vec![Piece::of_text(arguments)], ..Rivals::default() };
        let (ann, bob) = (r#"{"ann": {"n": 1}, "bob": {"n": 2}}"#, r#"{"ann": {"n": 2}, "bob": {"n": 1}}"#);
        for (own, other, told, expected) in [
            (ann, bob, bob, false),
            (ann, bob, r#"{"bob":{"n":2},"ann":{"n":1}}"#, true),
            (r#"{"a": 1, "b": 2}"#, r#"{"b": 2, "a": 1}"#, r#"{"b": 2, "a": 1}"#, true),
            (r#"{"id": 7, "owner": null}"#, r#"{"id": 7, "owner": "Ann"}"#, r#"{"id": 7, "owner": "Ann"}"#, false),
            (r#"{"id": 7, "owner": null}"#, r#"{"id": 7, "owner": "Ann"}"#, "id: 7", true),
            ("[1, 2]", "[1, 2, 3]", "[1,2,3]", false),
            ("[1, 2, 3]", "[1, 2]", "[1,2,3]", true),
            ("[1, 2, 3]", "[1, 2]", "[1,2]", false),
            ("ok", r#"{"result": "ok"}"#, r#"{"result": "ok"}"#, true),
            ("True", "true", "true", false),
            ("$5", "5%", "5%", false),
            ("The weather in Paris is cold", paris, "The weather in Paris is [cut]", false),
            ("The weather in Paris is cold", paris, "The weather in Paris is co…", true),
            ("San Francisco", "", r#"{"city": "San Francisco"}"#, true),
            (paris, rome, rome, false),
            (paris, rome, "The weather in Rome… [cut]", false),
            (paris, rome, "The weather in Par…", true),
            (&format!("{paris}. {rome}"), paris, paris, false),
            ("The balance is 40", "The balance is -40", "The balance is -40", false),
            (there, back, back, false),
            (there, back, "to: Rome\nfrom: Oslo", true),
            ("[1, 2]", "[2, 1]", "2\n1", false),
            ("ok", "not ok", "not ok", false),
            ("ok", "not ok", "1: not ok, 2: ok", true),
            (r#"{"city": "San Francisco", "degrees": 17}"#, "", arguments, false),
            ("San Francisco", "", "San Francisco", true),
        ] {
            let mut recent = RecentResults::default();
            [other, own].into_iter().for_each(|text| assert!(!recent.add(pieces(text), text.to_owned())));
            assert_eq!(recent.is_forwarded(&pieces(own), told, &rivals), expected, "{own}, told {told}");
        }
    }

    #[test]
    fn two_calls_with_one_result_are_ambiguous() {
        let mut recent = RecentResults::default();
        assert_eq!(["a", "a", "b"].map(|call| recent.add(pieces("ok"), call.to_owned())), [false, false, true]);
    }
}
