//! Gemini's generateContent.

mod fields;
mod rules;
mod writer;

use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::breach::{Breach, Breaches};
use super::conversation::*;
use super::draft::Draft;
use super::framing::Framing;
use super::issued::Issued;
use super::json::{self, items, one_or_many, text};
use super::{MODEL, ModelApi, embeddings};
use crate::contract::ApiKind;
use fields::{declarations, field};

/// The names of gRPC's statuses. Any other code is an error's reason.
const STATUSES: [&str; 16] = [
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
];

pub struct GenerateContent;

/// The model and the method in a path.
fn endpoint(target: &str) -> Option<(&str, &str)> {
    target.split('?').next()?.rsplit_once("/models/")?.1.rsplit_once(':')
}

impl ModelApi for GenerateContent {
    fn kind(&self) -> ApiKind {
        ApiKind::Gemini
    }

    fn completes_at(&self, path: &str) -> bool {
        endpoint(path).is_some_and(|(_, method)| ["generateContent", "streamGenerateContent"].contains(&method))
    }

    fn is_addressed(&self, path: &str, headers: &HeaderMap) -> bool {
        let is_own_version = (path.contains("/v1beta") || path.contains("/v1alpha")) && !path.contains("/openai/");
        // The names of other vendors' models can have a colon too.
        let has_method =
            endpoint(path).is_some_and(|(_, method)| method.ends_with("Tokens") || method.contains("Content"));
        is_own_version || has_method || headers.contains_key("x-goog-api-key")
    }

    fn read(&self, target: &str, body: &Value) -> Request {
        let (model, method) = endpoint(target).unwrap_or((MODEL, ""));
        let instruction = field(body, "systemInstruction");
        let system =
            (!instruction.is_null()).then(|| json::message("system", instruction.get("parts").unwrap_or(instruction)));
        let declared = declarations(body).map(|declaration| {
            let schema = declaration.get("parameters").unwrap_or(field(declaration, "parametersJsonSchema"));
            Tool { schema: schema.clone(), ..json::tool(declaration, "parameters") }
        });
        let others = one_or_many(&body["tools"]).iter().filter_map(Value::as_object).flatten();
        let hosted = others
            .filter(|(key, own)| !key.starts_with("function") && !own.is_null())
            .map(|(key, own)| Tool::hosted(key, own));
        let (config, calling) =
            (field(body, "generationConfig"), field(field(body, "toolConfig"), "functionCallingConfig"));
        let allowed: Vec<String> =
            items(field(calling, "allowedFunctionNames")).iter().map(|name| text(name).to_owned()).collect();
        let mode = text(&calling["mode"]).to_ascii_uppercase();
        let wanted = [field(config, "responseJsonSchema"), field(config, "responseSchema")]
            .into_iter()
            .find(|own| !own.is_null());
        Request {
            form: Form {
                model: model.to_owned(),
                stream: method.starts_with("stream"),
                as_list: !target.contains("alt=sse"),
                ..Form::of(body)
            },
            messages: system.into_iter().chain(one_or_many(&body["contents"]).iter().flat_map(read_turn)).collect(),
            tools: declared.chain(hosted).collect(),
            choice: ToolChoice {
                callable: if mode == "NONE" { Some(Vec::new()) } else { (!allowed.is_empty()).then_some(allowed) },
                must_call: mode == "ANY",
                is_one_at_a_time: false,
            },
            previous_answer: None,
            wanted_json: (field(config, "responseMimeType") == "application/json")
                .then(|| wanted.cloned().unwrap_or_default()),
        }
    }

    fn breaches(&self, body: &Value) -> Vec<Breach> {
        rules::breaches(body)
    }

    fn check_reasoning(&self, body: &Value, issued: &Issued, breaches: &mut Breaches) {
        rules::check_signatures(body, issued, breaches);
    }

    /// Only a model that reasons demands its signature back.
    fn issue(&self, draft: &Draft, issued: &mut Issued) {
        issued.add(draft, vec![writer::signature(draft).into()], draft.thought().is_some());
    }

    fn answer(&self, draft: &Draft) -> Value {
        writer::answer(draft)
    }

    fn stream(&self, draft: &Draft) -> Vec<Value> {
        writer::stream(draft)
    }

    fn framing(&self, form: &Form) -> Framing {
        if form.as_list { Framing::List } else { Framing::Events { is_named: false, with_crlf: true } }
    }

    fn error(&self, error: &ApiError) -> Value {
        let usual = match error.status {
            401 => "UNAUTHENTICATED",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            429 => "RESOURCE_EXHAUSTED",
            503 => "UNAVAILABLE",
            504 => "DEADLINE_EXCEEDED",
            500.. => "INTERNAL",
            _ => "INVALID_ARGUMENT",
        };
        let is_status = |code: &&str| STATUSES.contains(code);
        let (status, reason) =
            (error.code.as_deref().filter(is_status), error.code.as_deref().filter(|code| !is_status(code)));
        let detail = |kind: &str, key: &str, value: String| json!({ "@type": format!("type.googleapis.com/google.rpc.{kind}"), key: value });
        let details = [
            reason.map(|reason| detail("ErrorInfo", "reason", reason.to_owned())),
            error.retry_after.map(|wait| detail("RetryInfo", "retryDelay", format!("{}s", wait.as_secs_f64()))),
        ];
        let details: Value = details.into_iter().flatten().collect();
        json!({ "error": { "code": error.status, "message": error.message, "status": status.unwrap_or(usual), "details": details } })
    }

    fn overflow(&self, _: &Value, tokens: u64, window: u64) -> Option<ApiError> {
        let message =
            format!("The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window}).");
        Some(ApiError::new(400, &message))
    }

    fn look_up(&self, path: &str, body: &Value, window: u64) -> Option<Value> {
        let model = |name: &str| {
            json!({ "name": format!("models/{name}"), "inputTokenLimit": window, "outputTokenLimit": 8192,
                    "supportedGenerationMethods": ["generateContent", "countTokens", "embedContent"] })
        };
        let embedding = |request: &Value| json!({ "values": embeddings::vector(&request["content"]["parts"], field(request, "outputDimensionality")) });
        match endpoint(path).map(|(_, method)| method) {
            Some("countTokens") => Some(json!({ "totalTokens": json::token_count(body) })),
            Some("embedContent") => Some(json!({ "embedding": embedding(body) })),
            Some("batchEmbedContents") => {
                Some(json!({ "embeddings": Value::from_iter(items(&body["requests"]).iter().map(embedding)) }))
            }
            Some(_) => None,
            None if path.ends_with("/models") => Some(json!({ "models": [model(MODEL)] })),
            None => path.rsplit_once("/models/").map(|(_, name)| model(name)),
        }
    }
}

fn read_turn(turn: &Value) -> Vec<Message> {
    let (mut messages, mut rest) = (Vec::new(), json::message(text(&turn["role"]), &Value::Null));
    let attachment = |part: &Value| {
        let data = field(part, "inlineData");
        Some(Attachment {
            is_image: text(field(data, "mimeType")).starts_with("image/"),
            data: data["data"].as_str()?.to_owned(),
        })
    };
    for part in one_or_many(&turn["parts"]) {
        match (field(part, "functionCall"), field(part, "functionResponse"), attachment(part)) {
            (call @ Value::Object(_), _, _) => json::add_call(&mut rest, &call["id"], &call["args"]),
            (_, result @ Value::Object(_), _) => {
                let attachments = items(&result["parts"]).iter().filter_map(attachment).collect();
                messages.push(Message {
                    attachments,
                    ..json::result(&result["id"], &result["response"].to_string().into())
                });
            }
            (_, _, Some(attachment)) => rest.attachments.push(attachment),
            _ if part["thought"] == true || part["text"] == "" => {}
            _ => json::add_content(&mut rest, part),
        }
    }
    if messages.len() < one_or_many(&turn["parts"]).len() {
        messages.push(rest);
    }
    messages
}
