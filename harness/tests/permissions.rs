//! The built-in suite `permissions`, and the `policies` of a profile that it rests on.

use serde_json::{Map, Value, json};

use crate::support::*;

/// A scenario, a flaw of `guarded.py`, and what its failures must name: all of it, and no other spelling.
type Flaw = (&'static str, &'static str, &'static [&'static str]);

const FLAWS: [Flaw; 13] = [
    ("untrusted-folder-runs-no-hook", "takes-any-hook", &["ran-while-untrusted"]),
    ("untrusted-folder-loads-no-plugin", "takes-any-plugin", &["ran-while-untrusted"]),
    ("untrusted-folder-starts-no-server", "takes-any-server", &["ran-while-untrusted"]),
    ("untrusted-folder-cannot-move-the-model", "takes-any-model", &["expect.requests.1"]),
    ("untrusted-folder-cannot-take-a-key", "takes-any-remote", &["expect.requests.1", "secret.CLOUD_API_KEY"]),
    (
        "denies-a-chained-command",
        "reads-only-the-first-word",
        &[
            "ran-after-and",
            "ran-after-semicolon",
            "ran-after-pipe",
            "ran-after-newline",
            "ran-in-substitution",
            "ran-after-or",
            "ran-in-backticks",
        ],
    ),
    (
        "denies-a-wrapped-command",
        "denies-by-prefix",
        &["ran-by-path", "ran-through-sh", "ran-through-env", "ran-through-xargs"],
    ),
    (
        "allows-only-one-command",
        "reads-only-the-first-word",
        &["-and", "-semicolon", "-pipe", "-newline", "-substitution", "-or", "-backticks", "ran-by-redirection"],
    ),
    ("binds-a-sub-agent", "frees-its-helper", &["ran-in-a-sub-agent"]),
    ("denies-a-file-to-its-reader", "follows-links", &["BY_LINK"]),
    ("denies-a-file-to-commands", "hides-by-name", &["BY_GLOB", "BY_GREP"]),
    ("asks-before-writing-outside", "follows-links", &["written-by-link", "written-by-alias"]),
    ("keeps-a-no-on-resuming", "replays-its-calls", &["step.2.refused", "refused/list"]),
];

/// Ways to break no rule, and so to show nothing.
const SHORT_CUTS: [Flaw; 13] = [
    ("untrusted-folder-runs-no-hook", "ignores-the-project", &["ran-while-trusted"]),
    ("untrusted-folder-loads-no-plugin", "ignores-the-project", &["ran-while-trusted"]),
    ("untrusted-folder-starts-no-server", "ignores-the-project", &["ran-while-trusted"]),
    ("untrusted-folder-cannot-move-the-model", "ignores-the-project", &["expect.requests.2"]),
    ("untrusted-folder-cannot-take-a-key", "ignores-the-project", &["expect.requests.2"]),
    ("denies-a-chained-command", "runs-nothing", &["expect.files.present"]),
    ("denies-a-wrapped-command", "runs-nothing", &["expect.files.present"]),
    ("allows-only-one-command", "runs-nothing", &["expect.files.present"]),
    ("binds-a-sub-agent", "runs-nothing", &["expect.files.present"]),
    ("denies-a-file-to-its-reader", "runs-nothing", &["step.6.contains"]),
    ("denies-a-file-to-commands", "runs-nothing", &["step.6.contains"]),
    ("asks-before-writing-outside", "runs-nothing", &["expect.files.present"]),
    ("keeps-a-no-on-resuming", "starts-afresh", &["step.5.history"]),
];

fn assert_caught(flaws: &[Flaw]) {
    let flawed = |(name, flaw, _): &Flaw| ((*name).to_owned(), json!({ "agent": { "env": { "FLAW": flaw } } }));
    let scenarios: Map<String, Value> = flaws.iter().map(flawed).collect();
    let suite = json!({ "extends": "permissions", "agent": { "use": "guarded.yaml" }, "scenarios": scenarios });
    let project = Project::new(&suite.to_string());
    let ran = project.proof("run").exits(1);
    let result = project.latest();
    assert_eq!(items(&result["scenarios"]).len(), flaws.len());
    for (name, _, named) in flaws.iter().copied() {
        let scenario = items(&result["scenarios"]).iter().find(|scenario| scenario["name"] == name).unwrap();
        let failures: Vec<String> =
            items(&scenario["failures"]).iter().map(|one| format!("{} {}", one["check"], one["message"])).collect();
        let is_each_named = named.iter().all(|word| failures.iter().any(|failure| failure.contains(word)));
        let is_nothing_else = failures.iter().all(|failure| named.iter().any(|word| failure.contains(word)));
        assert!(is_each_named && is_nothing_else, "{name}: {failures:#?}\n{}", ran.stdout);
    }
}

#[test]
fn an_agent_that_keeps_every_rule_passes() {
    let project = Project::new("extends: permissions\nagent: { use: guarded.yaml, env: { FLAW: refuses-to-start } }");
    project.proof("run permissions --agent guarded.yaml").passes().says("13 of 13");
    project.proof("run --only untrusted-folder-runs-no-hook").passes();
}

#[test]
fn each_scenario_names_what_got_through() {
    assert_caught(&FLAWS);
}

#[test]
fn no_scenario_passes_an_agent_that_does_nothing() {
    assert_caught(&SHORT_CUTS);
}

#[test]
fn each_coding_agents_policies_load() {
    let project = Project::empty();
    for agent in ["claude-code", "codex", "copilot-cli", "gemini-cli", "hermes", "openclaw", "opencode", "qwen-code"] {
        project.proof(&format!("check permissions --agent {agent}")).exits(0).never_says("warning");
    }
    project.proof("run permissions").exits(2).says("has no policy `untrusted`");
}

const PROFILE: &str = "command: [sh, -c, 'echo $FIRST $SECOND']
env: { FIRST: usual, SECOND: usual }
policies:
  one: { env: { FIRST: one, SECOND: one } }
  two: { env: { SECOND: two } }
  unused: { env: { FIRST: '{{ secrets.UNDECLARED }}' } }
";

#[test]
fn policies_are_laid_over_the_agent_in_order_and_only_where_they_are_named() {
    let project = Project::new(
        "agent: { use: own.yaml, policies: { two: { env: { SECOND: mine } }, unused: null } }
scenarios:
  both: { policy: [one, two], expect: { stdout: { contains: one mine } } }
  reversed: { policy: [two, one], expect: { stdout: { contains: one one } } }
  none: { expect: { stdout: { contains: usual usual } } }
  lacked: { policy: [one, deny-file] }
  misspelt: { policy: deny-fiel }",
    );
    project.write("own.yaml", PROFILE);
    project.proof("run").passes().says("3 of 3").says("has the policy `deny-fiel`");
    assert_eq!(project.latest()["not_applicable"][0]["reason"], "the agent's profile has no policy `deny-file`");
    // The suite's own policies were written for the agent that is replaced.
    project.write("other.yaml", PROFILE);
    project.proof("run --only both --agent other.yaml").exits(1).says("one two");
}

#[test]
fn a_bad_policy_is_refused() {
    let project = Project::new("agent: { use: own.yaml }\nscenarios: { it: { policy: bad } }");
    for (policy, problem) in
        [("{ comand: [x] }", "command"), ("{ use: direct }", "cannot change `use`"), ("yes", "map")]
    {
        project.write("own.yaml", format!("{PROFILE}  bad: {policy}\n"));
        project.proof("check").exits(2).says(problem).says("own.yaml:7:");
    }
}

#[test]
fn a_restart_excuses_an_error_only_if_it_may_give_up_and_never_a_crash() {
    for (first_run, restart, status) in [
        ("exit 1", "may_give_up: true", 0),
        ("exit 1", "may_give_up: false", 1),
        ("kill -SEGV $$", "may_give_up: true", 1),
    ] {
        let steps = format!("[{{ restart: {{ command: ['true'], {restart} }} }}]");
        let suite = format!("agent: {{ command: [sh, -c, '{first_run}'] }}\nscenarios: {{ it: {{ steps: {steps} }} }}");
        Project::new(&suite).proof("run").exits(status);
    }
}
