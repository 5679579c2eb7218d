//! A stream adds up to the whole answer, a broken one holds no whole call, and every quirk shows.

use std::time::Duration;

use proof::contract::{ApiKind, BreakPoint, MODEL_QUIRKS, QuirkTarget, StreamBreak, StreamFault};
use proof::protocol::model::ApiError;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

use super::*;

/// What a client makes of an answer.
#[derive(Debug, Default, PartialEq)]
struct Heard {
    thought: String,
    signatures: String,
    text: String,
    refusal: String,
    calls: Vec<HeardCall>,
    finish: String,
}

#[derive(Debug, Default, PartialEq)]
struct HeardCall {
    id: String,
    name: String,
    arguments: String,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// As the standard for server-sent events says, which also reads nothing of an event that never ends.
fn events(delivery: &Delivery) -> Vec<Value> {
    let body = str::from_utf8(&delivery.body).unwrap().replace("\r\n", "\n");
    let data = |event: &str| event.split('\n').filter_map(|line| line.strip_prefix("data:")).collect::<String>();
    let texts: Vec<String> = match delivery.headers["content-type"].to_str().unwrap() {
        "text/event-stream" => body.split_inclusive("\n\n").filter(|event| event.ends_with("\n\n")).map(data).collect(),
        "application/x-ndjson" => body.split('\n').map(str::to_owned).collect(),
        _ => vec![body],
    };
    texts.iter().filter_map(|text| serde_json::from_str(text).ok()).collect()
}

impl Heard {
    fn of(path: &str, delivery: &Delivery) -> Self {
        let mut heard = Self::default();
        events(delivery).iter().for_each(|event| match path {
            CHAT => heard.add_chat(&event["choices"][0]),
            RESPONSES => heard.add_responses(event),
            MESSAGES => heard.add_messages(event),
            GEMINI => heard.add_gemini(event),
            _ => heard.add_ollama(event),
        });
        heard
    }

    fn begin_call(&mut self, id: &Value, name: &Value, arguments: &Value) {
        let arguments = if arguments.is_object() { arguments.to_string() } else { text(arguments).to_owned() };
        self.calls.push(HeardCall { id: text(id).to_owned(), name: text(name).to_owned(), arguments });
    }

    fn add_chat(&mut self, choice: &Value) {
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        self.thought += text(delta.get("reasoning_content").unwrap_or(&delta["reasoning"]));
        self.signatures += text(&delta["reasoning_details"][0]["signature"]);
        self.text += text(&delta["content"]);
        self.refusal += text(&delta["refusal"]);
        self.finish += text(&choice["finish_reason"]);
        for piece in list(&delta["tool_calls"]) {
            let function = &piece["function"];
            if piece["id"].is_string() {
                self.begin_call(&piece["id"], &function["name"], &function["arguments"]);
            } else {
                let index = piece["index"].as_u64().map_or(self.calls.len() - 1, |index| index as usize);
                self.calls[index].arguments += text(&function["arguments"]);
            }
        }
    }

    fn add_responses(&mut self, event: &Value) {
        let delta = text(&event["delta"]);
        match text(&event["type"]).trim_start_matches("response.") {
            "output_item.added" => self.add_item(&event["item"]),
            "output_item.done" => self.signatures += text(&event["item"]["encrypted_content"]),
            "reasoning_summary_text.delta" => self.thought += delta,
            "output_text.delta" => self.text += delta,
            "refusal.delta" => self.refusal += delta,
            "function_call_arguments.delta" => self.calls.last_mut().unwrap().arguments += delta,
            "completed" | "incomplete" | "" => {
                let response = event.get("response").unwrap_or(event);
                self.finish = [&response["status"], &response["incomplete_details"]["reason"]].map(text).concat();
                for item in list(&event["output"]) {
                    self.add_item(item);
                    self.signatures += text(&item["encrypted_content"]);
                }
            }
            _ => {}
        }
    }

    fn add_item(&mut self, item: &Value) {
        self.thought += text(&item["summary"][0]["text"]);
        self.text += text(&item["content"][0]["text"]);
        self.refusal += text(&item["content"][0]["refusal"]);
        if item["type"] == "function_call" {
            self.begin_call(&item["call_id"], &item["name"], &item["arguments"]);
        }
    }

    fn add_messages(&mut self, event: &Value) {
        for part in list(&event["content"]).iter().chain([&event["content_block"], &event["delta"], event]) {
            self.thought += text(&part["thinking"]);
            self.signatures += text(part.get("signature").unwrap_or(&part["data"]));
            self.text += text(&part["text"]);
            self.finish += text(&part["stop_reason"]);
            if part["type"] == "tool_use" {
                let input = if event["type"] == "message" { &part["input"] } else { &Value::Null };
                self.begin_call(&part["id"], &part["name"], input);
            } else if part["type"] == "input_json_delta" {
                self.calls.last_mut().unwrap().arguments += text(&part["partial_json"]);
            }
        }
    }

    fn add_gemini(&mut self, event: &Value) {
        let candidate = &event["candidates"][0];
        self.finish += text(candidate.get("finishReason").unwrap_or(&event["promptFeedback"]["blockReason"]));
        for part in list(&candidate["content"]["parts"]) {
            *(if part["thought"] == true { &mut self.thought } else { &mut self.text }) += text(&part["text"]);
            self.signatures += text(&part["thoughtSignature"]);
            if let Some(call) = part.get("functionCall") {
                self.begin_call(&call["id"], &call["name"], &call["args"]);
            }
        }
    }

    fn add_ollama(&mut self, event: &Value) {
        self.thought += text(&event["message"]["thinking"]);
        self.text += text(&event["message"]["content"]);
        self.finish += text(&event["done_reason"]);
        for call in list(&event["message"]["tool_calls"]) {
            self.begin_call(&call["id"], &call["function"]["name"], &call["function"]["arguments"]);
        }
    }

    fn with_plain_arguments(mut self) -> Self {
        for HeardCall { arguments, .. } in &mut self.calls {
            let parsed = serde_json::from_str::<Value>(if arguments.is_empty() { "{}" } else { arguments });
            *arguments = parsed.unwrap().to_string();
        }
        self
    }
}

fn any_answer() -> impl Strategy<Value = Answer> {
    let words = || "[a-c \"\\\\\n\u{2028}é東😀]{1,60}";
    let value =
        prop_oneof![words().prop_map(Value::from), (0..200).prop_map(Value::from), Just(json!([{ "a": null }]))];
    let arguments = prop::collection::vec(("[a-zü]{1,5}", value), 0..4).prop_map(Value::from_iter);
    let finish = select(vec![Finish::Stop, Finish::Length, Finish::ContentFilter, Finish::Refusal]);
    let parts = (prop::option::of(words()), prop::option::of(words()), prop::collection::vec(arguments, 0..3), finish);
    parts.prop_map(|(thought, text, calls, finish)| {
        let finish = if calls.is_empty() { finish } else { Finish::Stop };
        let calls = calls.iter().map(|arguments| call("find", &arguments.to_string()));
        let blocks = thought.map(Block::Reasoning).into_iter().chain(text.map(Block::Text)).chain(calls).collect();
        Answer { blocks, finish }
    })
}

/// One of the APIs, and some of its quirks.
fn any_provider() -> impl Strategy<Value = (&'static str, Vec<ModelQuirk>)> {
    (0..PATHS.len()).prop_flat_map(|index| {
        let rows = MODEL_QUIRKS.iter().filter(|row| row.apis.contains(&ApiKind::ALL[index]));
        // This reader goes by the index. `direct` reads that dialect in `cases/model.yaml`.
        let quirks: Vec<_> = rows.map(|row| row.quirk).filter(|quirk| *quirk != ModelQuirk::IndexZero).collect();
        (Just(PATHS[index]), subsequence(quirks, 0..4))
    })
}

fn hear(path: &str, quirks: &[ModelQuirk], streams: bool, reply: &Reply) -> Heard {
    Heard::of(path, &deliver(path, quirks, streams, reply))
}

fn deliver(path: &str, quirks: &[ModelQuirk], streams: bool, reply: &Reply) -> Delivery {
    let mut model = Model::with(None, quirks);
    let mut received = model.receive(path, &sound(path));
    received.request.form.id = "fixed".to_owned();
    model.respond(&mut received, streams, reply)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_stream_adds_up_to_its_whole_answer((path, quirks) in any_provider(), answer in any_answer()) {
        let reply = Reply::Answer(answer.clone());
        let [mut whole, streamed] = [false, true].map(|streams| hear(path, &quirks, streams, &reply).with_plain_arguments());
        // Only a stream has the quirk that brings this reasoning.
        if quirks.contains(&ModelQuirk::LateEncryption) {
            whole.signatures.clone_from(&streamed.signatures);
        }
        prop_assert_eq!(&streamed, &whole);
        let is_blocked = whole.finish == "PROHIBITED_CONTENT";
        prop_assert!(!whole.finish.is_empty() && (is_blocked || (whole.text + &whole.refusal).ends_with(&answer.text())));
        prop_assert!(whole.calls.iter().map(|call| &call.arguments).eq(answer.calls().map(|call| &call.arguments)));
    }

    #[test]
    fn only_the_last_break_point_leaves_a_call_whole(
        (path, quirks) in any_provider(),
        answer in any_answer(),
        fault in select(vec![StreamFault::Cut, StreamFault::Stall, StreamFault::Malformed, StreamFault::End, StreamFault::Error, StreamFault::Limit]),
        at in prop::option::of(select(vec![BreakPoint::Start, BreakPoint::Text, BreakPoint::Name, BreakPoint::Value, BreakPoint::Member, BreakPoint::Last])),
    ) {
        let heard = hear(path, &quirks, true, &Reply::Broken(StreamBreak { fault, at }, answer.clone()));
        prop_assert_eq!(heard.finish.is_empty(), fault != StreamFault::Limit, "{:?}", heard);
        if at != Some(BreakPoint::Last) {
            prop_assert!(heard.calls.len() <= 1 && heard.calls.iter().all(|call| serde_json::from_str::<Value>(&call.arguments).is_err()), "{:?}", heard);
        } else if !quirks.contains(&ModelQuirk::EmptyBody) {
            prop_assert_eq!(heard.with_plain_arguments().calls.len(), answer.calls().count());
        }
    }
}

fn saving(arguments: &str) -> Answer {
    let blocks = vec![Block::Text("Saving it.".to_owned()), call("save", arguments), call("save", "{}")];
    Answer { blocks, finish: Finish::Stop }
}

#[test]
fn an_answer_breaks_where_it_is_told_to_or_else_just_before() {
    use BreakPoint::*;
    const TWO: &str = r#"{"title":"Lentils","count":12}"#;
    let table = [
        (TWO, Some(Start), "", None),
        (TWO, Some(Text), "Savin", None),
        (TWO, Some(Name), "Saving it.", Some("")),
        (TWO, Some(Value), "Saving it.", Some(r#"{"title":"Len"#)),
        (TWO, Some(Member), "Saving it.", Some(r#"{"title":"Lentils""#)),
        (TWO, None, "Saving it.", Some(r#"{"title":"Lenti"#)),
        (r#"{"title":"Lentils"}"#, Some(Member), "Saving it.", Some(r#"{"title":"Len"#)),
        ("{}", Some(Value), "Saving it.", Some("{")),
    ];
    for path in [CHAT, RESPONSES, MESSAGES] {
        for (arguments, at, text, kept) in table {
            let reply = Reply::Broken(StreamBreak { fault: StreamFault::End, at }, saving(arguments));
            let heard = hear(path, &[], true, &reply);
            assert_eq!((&*heard.text, heard.calls.first().map(|call| &*call.arguments)), (text, kept), "{path} {at:?}");
        }
    }
}

#[test]
fn an_unstreamed_answer_breaks_in_the_apis_own_form() {
    let cut = Some(r#"{"title":"Lentils""#);
    let limits = [
        ("length", cut),
        ("max_output_tokens", cut),
        ("max_tokens", Some(r#"{"title":"Lentils"}"#)),
        ("MAX_TOKENS", None),
        ("length", None),
    ];
    for (path, (reason, arguments)) in PATHS.into_iter().zip(limits) {
        let broken = |fault| {
            let how = StreamBreak { fault, at: Some(BreakPoint::Member) };
            deliver(path, &[], false, &Reply::Broken(how, saving(r#"{"title":"Lentils","count":12}"#)))
        };
        let (limited, short) = (Heard::of(path, &broken(StreamFault::Limit)), broken(StreamFault::End));
        assert!(limited.finish.ends_with(reason), "{limited:?}");
        assert_eq!(limited.calls.last().map(|call| &*call.arguments), arguments, "{path}");
        assert!(short.status == 200 && !short.body.is_empty() && events(&short).is_empty(), "{path}");
        assert_eq!(broken(StreamFault::Error).status, 500);
    }
}

#[test]
fn only_a_cut_inside_a_character_costs_a_pause() {
    for path in PATHS {
        let of_text = |text| deliver(path, &[], true, &Reply::Answer(Answer::of_text(text, Finish::Stop)));
        let wide = of_text("Größe");
        assert!(!wide.pauses.is_empty() && str::from_utf8(&wide.body[..wide.cuts[0]]).is_err());
        assert!(of_text("Size").pauses.is_empty());
    }
    let (mut model, reply) = (Model::new(), Reply::Answer(Answer::of_text("Größe", Finish::Stop)));
    let mut received = model.receive(CHAT, &sound(CHAT));
    let paused: Duration = (0..1000).flat_map(|_| model.respond(&mut received, true, &reply).pauses).sum();
    assert!(paused < Duration::from_secs(1));
}

/// A reply of the kind that a quirk changes.
fn reply_for(target: QuirkTarget) -> Reply {
    let broken = |fault| {
        Reply::Broken(
            StreamBreak { fault, at: None },
            Answer { blocks: vec![call("save", r#"{"a":12}"#)], finish: Finish::Stop },
        )
    };
    match target {
        QuirkTarget::Texts => Reply::Answer(Answer::of_text("Done.", Finish::Stop)),
        QuirkTarget::EmptyAnswers => Reply::Answer(Answer::of_text("", Finish::Stop)),
        QuirkTarget::FilteredAnswers => Reply::Answer(Answer::of_text("No.", Finish::ContentFilter)),
        QuirkTarget::Errors => {
            let error = ApiError { retry_after: Some(Duration::from_secs(360)), ..ApiError::new(429, "Later.") };
            Reply::Error { error, skips_wait: false }
        }
        QuirkTarget::ErrorEvents => broken(StreamFault::Error),
        QuirkTarget::EarlyEnds => broken(StreamFault::End),
        QuirkTarget::Limits => broken(StreamFault::Limit),
        _ => Reply::Answer(saving(r#"{"a":12}"#)),
    }
}

#[test]
fn every_quirk_changes_its_replies_in_each_of_its_apis() {
    let varying = regex::Regex::new(r#""created(_at)?":[^,]*|req_\w+"#).unwrap();
    for row in MODEL_QUIRKS {
        for (path, api) in PATHS.into_iter().zip(ApiKind::ALL) {
            let reply = reply_for(row.target);
            let [plain, rough] = [&[][..], &[row.quirk]].map(|quirks| {
                let Delivery { headers, body, .. } = deliver(path, quirks, true, &reply);
                format!("{headers:?}{}", varying.replace_all(str::from_utf8(&body).unwrap(), ""))
            });
            let is_usual =
                [(GEMINI, ModelQuirk::Crlf), (MESSAGES, ModelQuirk::EmptyArguments)].contains(&(path, row.quirk));
            assert_eq!(plain != rough, row.apis.contains(&api) && !is_usual, "{} in {path}", row.name);
        }
    }
}

#[test]
fn a_wait_is_a_date_or_a_reset() {
    let headers = |quirk| deliver(CHAT, &[quirk], false, &reply_for(QuirkTarget::Errors)).headers;
    assert_eq!(headers(ModelQuirk::RetryDate)["retry-after"], "Thu, 01 Jan 1970 00:06:00 GMT");
    let reset = headers(ModelQuirk::NoRetryAfter);
    assert!(reset["x-ratelimit-reset-tokens"] == "6m0s" && !reset.contains_key("retry-after"));
}
