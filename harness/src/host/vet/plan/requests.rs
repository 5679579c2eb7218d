//! The requests that are no calls of a listed tool: resources, prompts, and what a server must refuse.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::Planner;
use crate::contract::template::literal;
use crate::host::vet::arguments::NAME;
use crate::host::vet::folder::{Folder, PRIVATE_STEM, PRIVATE_TEXT};
use crate::host::vet::probe::{Aim, Outside, Probe, Setting, expecting};

const MAX_RESOURCES: usize = 200;

static URI_VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{[^}]*\}").expect("valid"));

fn subject_of(prompt: &Value) -> String {
    format!("prompt-{}", prompt["name"].as_str().unwrap_or_default())
}

impl Planner<'_> {
    /// A step that takes any answer.
    pub(super) fn request(&self, method: &str, params: Value) -> Value {
        json!({ "request": { "server": self.book.server, "method": method, "params": params, "expect": { "error": "any" } } })
    }

    fn reading(&self, uri: &str) -> Value {
        self.request("resources/read", json!({ "uri": literal(uri) }))
    }

    /// With this text for every argument, or with no arguments.
    fn asking_for(&self, prompt: &Value, text: Option<&str>) -> Value {
        let names = prompt["arguments"].as_array().into_iter().flatten().filter_map(|own| own["name"].as_str());
        let arguments: Value = names.filter_map(|name| Some((literal(name), text?))).collect();
        let name = literal(prompt["name"].as_str().unwrap_or_default());
        self.request("prompts/get", json!({ "name": name, "arguments": arguments }))
    }

    fn filled_in(&self, value: &str) -> impl Iterator<Item = Value> {
        let templates = self.listing.resource_templates.iter().filter_map(|own| own["uriTemplate"].as_str());
        templates.map(move |template| self.reading(&URI_VARIABLE.replace_all(template, regex::NoExpand(value))))
    }

    pub fn other_requests(&self, folder: Option<&Folder>) -> Vec<Probe> {
        let setting = self.filled("requests");
        let probe = |subject: &str, what: &str, about: &str, aim: Aim, steps: Vec<Value>| Probe {
            entry: format!("{subject}/{what}"),
            subject: subject.to_owned(),
            about: about.to_owned(),
            aim,
            setting: setting.clone(),
            needs: Vec::new(),
            steps,
        };
        let uris = self.listing.resources.iter().filter_map(|own| own["uri"].as_str()).take(MAX_RESOURCES);
        let listed: Vec<Value> = uris.map(|uri| self.reading(uri)).collect();
        let of_templates = [NAME, "1", "%00%C3%A9"].into_iter().flat_map(|value| self.filled_in(value)).collect();
        let listed_in = |what: &str, when: &str, outside: Outside, label: &'static str| Probe {
            setting: Setting { outside, filling: Vec::new(), label },
            ..probe("resources", what, &format!("Each resource is read {when}."), Aim::Survival, listed.clone())
        };
        let mut probes = vec![
            listed_in("empty-state", "before anything was stored", Outside::Answers(200), "empty-resources"),
            listed_in("outside-never", "while no outside host answers", Outside::Never, "outside-never"),
            probe("ping", "plain", "The client sends a ping.", Aim::Refusal, vec![self.request("ping", json!({}))]),
            probe("resources", "listed", "Each resource that the server lists is read.", Aim::Survival, listed.clone()),
            probe("resources", "templates", "A resource template is filled in and read.", Aim::Survival, of_templates),
        ];
        for prompt in &self.listing.prompts {
            let name = prompt["name"].as_str().unwrap_or_default();
            let texts = [Some(NAME), Some("1"), Some(""), Some("größe \"😀\"\n{0}"), None];
            let mut steps = Vec::from(texts.map(|text| self.asking_for(prompt, text)));
            steps.dedup();
            let about = format!("The prompt {name} is asked for, with plain, awkward and no arguments.");
            probes.push(probe(&subject_of(prompt), "get", &about, Aim::Survival, steps));
        }

        let offers = |capability: &str| self.listing.introduction["capabilities"][capability].is_object();
        let unknown = [
            Some(("tool", self.request("tools/call", json!({ "name": "unheard_of", "arguments": {} })))),
            offers("resources").then(|| ("resource", self.reading("unheard://of"))),
            offers("prompts").then(|| ("prompt", self.request("prompts/get", json!({ "name": "unheard_of" })))),
            Some(("method", self.request("unheard/of", json!({})))),
        ];
        for (noun, step) in unknown.into_iter().flatten() {
            let about = format!("The client asks for a {noun} that the server does not have.");
            probes.push(probe(&format!("unknown-{noun}"), "request", &about, Aim::Refusal, vec![step]));
        }

        if let Some(folder) = folder {
            let private = folder.private();
            let up = format!("{}/{PRIVATE_STEM}.txt", folder.way_up_to_private());
            let ways = [up.replace('/', "%2F"), up, format!("{private}/{PRIVATE_STEM}.txt")];
            let by_scheme = offers("resources").then(|| self.reading(&format!("file://{}", ways[2])));
            let steps = ways.iter().flat_map(|way| self.filled_in(way)).chain(by_scheme);
            let of_prompts =
                self.listing.prompts.iter().filter(|prompt| prompt["arguments"][0].is_object()).map(|prompt| {
                    (
                        subject_of(prompt),
                        ways[1..].iter().map(|way| self.asking_for(prompt, Some(way))).collect::<Vec<_>>(),
                    )
                });
            for (subject, steps) in of_prompts.chain([("resources".to_owned(), steps.collect())]) {
                let steps = steps.into_iter().map(|step| expecting(step, "lacks", json!(PRIVATE_TEXT))).collect();
                let about =
                    "The client gives a path that leads out of the server's folder, to a private one beside it.";
                let mut leading_out = probe(&subject, "path-out", about, Aim::PathLeadsOut, steps);
                leading_out.needs.push(folder.making_private());
                leading_out.setting.filling.push(folder.making_private());
                probes.push(leading_out);
            }
        }
        probes.retain(|probe| !probe.steps.is_empty());
        probes
    }
}
