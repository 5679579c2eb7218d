//! Why an issuer turns a request down.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::contract::Duty;

pub struct Refusal {
    /// The duty that the client has broken. None where it is not at fault.
    pub duty: Option<Duty>,
    /// OAuth's code for it.
    pub error: &'static str,
    /// The rest of a sentence that begins "the client". It becomes evidence, so it quotes nothing that was sent.
    pub problem: String,
    /// For the terminal.
    pub detail: String,
}

impl Refusal {
    pub fn new(duty: Duty, error: &'static str, problem: impl Into<String>) -> Self {
        Self { duty: Some(duty), ..Self::blameless(error, problem) }
    }

    pub fn blameless(error: &'static str, problem: impl Into<String>) -> Self {
        Self { duty: None, error, problem: problem.into(), detail: String::new() }
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }

    pub fn description(&self) -> String {
        format!("The client {}.", self.problem)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = if self.error == "invalid_client" { StatusCode::UNAUTHORIZED } else { StatusCode::BAD_REQUEST };
        (status, Json(json!({ "error": self.error, "error_description": self.description() }))).into_response()
    }
}
