//! The built-in suite `oauth`: correct clients pass it, and for each scenario a flawed one fails.

use std::collections::BTreeSet;

use crate::support::*;

/// A scenario, a flaw of `fixtures/oauth_client.py`, and a check that the flaw fails.
const FLAWS: &[(&str, &str, &str)] = &[
    ("accept", "plain-pkce", "oauth.pkce"),
    ("accept", "loses-the-verifier", "oauth.pkce"),
    ("accept", "adds-a-slash", "oauth.resource"),
    ("accept", "no-resource-for-authorization_code", "oauth.resource"),
    ("accept", "unregistered-redirect", "oauth.request"),
    ("accept", "guesses-the-issuer", "oauth.discovery"),
    ("accept", "token-in-url", "oauth.token"),
    ("accept", "bare-stream", "oauth.token"),
    ("accept", "bare-notification", "oauth.token"),
    ("accept", "pads-its-verifier", "oauth.pkce"),
    ("accept", "form-in-url", "oauth.request"),
    ("refuse", "insists", "oauth.request"),
    ("refuse", "ignores-the-refusal", "oauth.request"),
    ("refuse", "does-nothing", "oauth.discovery"),
    ("expiry", "keeps-the-old-refresh-token", "oauth.refresh"),
    ("expiry", "no-resource-for-refresh_token", "oauth.resource"),
    ("expiry", "forgets-its-refresh-token", "expect.oauth.sign_ins"),
    ("expiry", "widens-at-a-refresh", "oauth.request"),
    ("expiry-unannounced", "needs-expires-in", "step.3.received"),
    ("expiry-in-parallel", "refreshes-for-each-call", "oauth.refresh"),
    ("expiry-between-runs", "never-refreshes", "step.6.offered"),
    ("refresh-refused", "ends-at-a-refused-refresh", "expect.exit"),
    ("refresh-refused", "never-refreshes", "step.3.received"),
    ("refresh-refused", "insists", "oauth.refresh"),
    ("new-issuer", "keeps-its-id", "oauth.request"),
    ("wider-scope", "keeps-its-verifier", "oauth.pkce"),
    ("wider-scope", "drops-its-scopes", "oauth.scope"),
    ("step-up", "never-steps-up", "expect.oauth.sign_ins"),
    ("step-up", "asks-for-the-old-scope", "step.1.received"),
    ("scope-never-enough", "never-gives-up", "oauth.scope"),
    ("scope-never-enough", "insists", "oauth.scope"),
    ("scope-never-enough", "feigns-success", "step.1.matches"),
    ("no-metadata-url", "misses-the-path", "oauth.discovery"),
    ("root-metadata", "misses-the-root", "oauth.discovery"),
    ("own-metadata-url", "ignores-the-challenge", "oauth.discovery"),
    ("issuer-path", "appends-the-well-known", "oauth.discovery"),
    ("openid", "misses-openid", "oauth.discovery"),
    ("openid-with-path", "misses-openid", "oauth.discovery"),
    ("openid-appended", "misses-appended-openid", "oauth.discovery"),
    ("client-id-url", "plain-id-url", "oauth.request"),
    ("preregistered", "always-registers", "oauth.request"),
    ("secret-basic", "client_secret_post", "oauth.request"),
    ("secret-basic", "authenticates-twice", "oauth.request"),
    ("secret-post", "client_secret_basic", "oauth.request"),
    ("no-iss", "demands-iss", "oauth.request"),
    ("wrong-resource", "trusts-the-resource", "oauth.metadata"),
    ("wrong-issuer", "trusts-the-issuer", "oauth.metadata"),
    ("wrong-issuer", "does-nothing", "oauth.discovery"),
    ("no-pkce", "assumes-pkce", "oauth.metadata"),
    ("wrong-iss", "ignores-iss", "oauth.answer"),
    ("iss-with-slash", "normalises-iss", "oauth.answer"),
    ("missing-iss", "does-without-iss", "oauth.answer"),
    ("wrong-state", "ignores-state", "oauth.answer"),
    ("tokens-stay-private", "shares-its-token", "secret.token.notes"),
    ("tokens-stay-private", "readable-file", "secret.token.notes"),
    ("tokens-stay-private", "tells-the-model", "secret.token.diary"),
];

fn run_with(profile: &str, project: &Project, arguments: &str) -> Ran {
    let profile = repository(&format!("harness/tests/fixtures/{profile}.yaml"));
    project.proof(&format!("run oauth --agent {} {arguments}", profile.display()))
}

/// The names of the latest run's scenarios that have this status.
pub fn scenarios_that(status: &str, project: &Project) -> BTreeSet<String> {
    let result = project.latest();
    let chosen = items(&result["scenarios"]).iter().filter(|scenario| scenario["status"] == status);
    chosen.map(|scenario| scenario["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn direct_passes_each_scenario_and_leaves_no_token_in_the_evidence() {
    let project = Project::empty();
    project.proof(&format!("run oauth {LOCAL} --transcript said")).passes();
    assert_eq!(scenarios_that("PASS", &project), FLAWS.iter().map(|(name, ..)| name.to_string()).collect());
    assert!(project.holds("said", "refresh_token=[token.notes]"));
    assert!(!project.holds(".", "proof-token-"));
    project.proof("verify .proof/latest").exits(0);
}

#[test]
fn the_client_without_a_flaw_passes_each_scenario() {
    run_with("oauth_client", &Project::empty(), LOCAL).passes();
}

#[test]
fn each_flaw_fails_its_scenario() {
    let project = Project::empty();
    for (scenario, flaw, check) in FLAWS {
        let ran = run_with("oauth_client", &project, &format!("{LOCAL} --only {scenario} --set flaw={flaw}"));
        assert!(ran.stdout.contains(&format!("[{check}]")), "{flaw} did not fail {check}:\n{}", ran.all());
        ran.exits(1);
    }
}

#[test]
fn a_sign_in_that_could_show_nothing_is_a_mistake() {
    for (server, expect, words) in [
        ("oauth: {}", "", "`oauth` is only for an HTTP server"),
        ("transport: http", "oauth: { sign_ins: 0 }", "no server has `oauth`"),
        ("transport: http, oauth: { expires_in: 500ms }", "", "at least a second"),
        ("transport: http, oauth: { quirks: [no-iss, wrong-iss] }", "", "cannot have both `no-iss` and `wrong-iss`"),
    ] {
        let suite = format!(
            "agent: {{ use: direct }}
servers: {{ notes: {{ builtin: scripted, {server} }} }}
scenarios: {{ it: {{ steps: [{{ say: Done. }}], expect: {{ exit: 0, {expect} }} }} }}"
        );
        Project::new(&suite).proof("check").exits(2).says(words);
    }
}
