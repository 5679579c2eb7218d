//! What a server asks for when it turns a request away.

use std::collections::{BTreeSet, HashMap};

use axum::http::{Response, StatusCode, header};
use regex::Regex;

pub struct Challenge {
    pub metadata_url: Option<String>,
    pub scopes: BTreeSet<String>,
    /// The token is good, but not for this request.
    pub wants_wider_scope: bool,
}

impl Challenge {
    /// Nothing, unless another token could help.
    pub fn of<Body>(response: &Response<Body>) -> Option<Self> {
        if !matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return None;
        }
        let parameter = Regex::new(r#"(\w+)\s*=\s*(?:"([^"]*)"|([^\s,]+))"#).expect("a valid regex");
        let headers =
            response.headers().get_all(header::WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        let parameters: HashMap<String, &str> = headers
            .flat_map(|header| parameter.captures_iter(header).map(|found| found.extract().1))
            .map(|[name, value]| (name.to_ascii_lowercase(), value))
            .collect();
        let wants_wider_scope = response.status() == StatusCode::FORBIDDEN;
        (!wants_wider_scope || parameters.get("error") == Some(&"insufficient_scope")).then(|| Self {
            metadata_url: parameters.get("resource_metadata").map(|url| (*url).to_owned()),
            scopes: parameters
                .get("scope")
                .iter()
                .flat_map(|scope| scope.split_whitespace())
                .map(str::to_owned)
                .collect(),
            wants_wider_scope,
        })
    }
}
