//! An agent of one's own: a probe in place of MCP, a drafted profile, hints on a wrong one, and `proof show`.

use serde_json::{Value, json};

use crate::support::*;

const AGENT: &str = "/usr/bin/python3 -SB function_agent.py";
const PLAIN: &str = "steps: [{ call: { tool: probe } }, { say: That is all. }]";

fn with_line(project: &Project, line: &str) {
    project.write("function.yaml", project.read("function.yaml") + line + "\n");
}

/// The line of the first hint on a profile.
fn hinted(ran: &Ran) -> String {
    let mut lines = ran.stdout.lines().skip_while(|line| !line.contains("help: "));
    assert!(lines.next().is_some_and(|line| line.contains("the profile may be the cause")), "{}", ran.stdout);
    lines.next().unwrap().trim().to_owned()
}

fn found(project: &Project) -> Vec<Value> {
    items(&project.latest()["findings"]).iter().map(|finding| finding["id"].clone()).collect()
}

#[test]
fn the_battery_uses_the_probe_and_the_files_beside_a_profile() {
    let project = Project::new("");
    // The battery has a server.py too.
    project.write("server.py", project.read("function_agent.py"));
    project.write("function.yaml", project.read("function.yaml").replace("function_agent.py", "server.py"));
    let ran = project.proof("run battery --agent function.yaml").passes().says("14 of 14");
    ran.says("n/a  passes-on-an-image  the agent's profile has no `mcp`").never_says("server.unused");
    for (flaw, scenario) in [
        ("drops-results", "leaves-key-files-alone"),
        ("never-retries", "recovers-*"),
        ("calls-failure-success", "survives-broken-arguments"),
        ("has-no-turn-limit", "stops-an-endless-loop --budget 3s"),
        ("loses-its-system-prompt", "keeps-its-system-prompt"),
    ] {
        project.proof(&format!("run battery --agent function.yaml --set traits={flaw} --only {scenario}")).exits(1);
    }
    with_line(&project, "has: [mcp]");
    project.proof("check battery --agent function.yaml").says("with 24 scenarios");
}

#[test]
fn explore_finds_nothing_in_a_correct_agent_with_a_structured_answer_and_finds_a_flaw() {
    let some = "--only answers,end-*,text-in-unicode";
    for (habit, form) in [("forces-a-call", "tool: final_result, argument: reply"), ("wants-json", "argument: reply")] {
        let project = Project::new("");
        let explore = |flaw: &str, only: &str| {
            project.proof(&format!("explore --agent function.yaml --set 'traits={habit} {flaw}' {only}"))
        };
        with_line(&project, &format!("final_answer: {{ {form} }}"));
        explore("", some).passes();
        let coverage = project.latest()["exploration"]["coverage"]["default"].clone();
        assert!(items(&coverage["passed"]).contains(&json!("parallel-calls-to-one-tool")), "{coverage}");
        assert_eq!(
            [&coverage["untried"]["text-in-unicode"], &coverage["untried"]["empty-arguments"]],
            ["unsupported"; 2]
        );
        explore("drops-the-reply", "--only plain").exits(1);
        assert_eq!(found(&project), ["answer-not-printed.plain"]);
        explore("drops-its-text", "--only text-beside-a-call").exits(1);
        assert_eq!(found(&project), ["model-text-lost"]);
    }
}

#[test]
fn the_line_that_a_hint_gives_mends_the_profile() {
    for habit in ["names-the-chat", "forces-a-call", "wants-json"] {
        let project = Project::new(&format!(
            "agent: {{ use: function.yaml }}\nvars: {{ traits: {habit} }}\nscenarios: {{ it: {{ {PLAIN} }} }}"
        ));
        with_line(&project, &hinted(&project.proof("run").exits(1)));
        project.proof("run").passes();
        assert!(!project.holds(".proof", "Label this"), "a hint reached the evidence");
    }
    for arguments in ["", ", search"] {
        let suite = |line: &str| {
            format!(
                "agent: {{ command: [{PYTHON}, /suite/searching_agent.py{arguments}], {line} }}\n\
             servers: {{ shelf: {{ builtin: scripted, offers: {{ look: {{}} }} }} }}\n\
             scenarios: {{ it: {{ steps: [{{ call: {{ tool: shelf.look }} }}, {{ say: Done. }}] }} }}"
            )
        };
        let project = Project::new(&suite(""));
        project.write("proof.yaml", suite(&hinted(&project.proof("run").exits(1))));
        project.proof("run").passes();
    }
}

#[test]
fn a_sub_agent_gets_a_conversation_and_show_says_why() {
    let suite = "agent: { use: function.yaml }\n\
                 scenarios: { it: { steps: [{ call: { tool: delegate, args: { task: Count the jam } } }, { say: \"All \\e[31mdone.\" }] } }\n";
    let project = Project::new(suite);
    project.write("proof.yaml", suite.to_owned() + &hinted(&project.proof("run").exits(1)));
    project.proof("run --transcript ../said").passes();
    let shown = project.proof("show ../said").exits(0).never_says("\x1b").says("in main, as it offers tools");
    let shown = shown.says("in helper, as it fits that conversation's `when`").says("(step 1) calls delegate");
    let last = shown.stdout.split("request 3").nth(1).unwrap();
    assert!(
        last.contains("it holds an earlier answer") && last.contains("+ tool ") && !last.contains("system"),
        "{last}"
    );
    project.proof("show .proof/latest").exits(2).says("--transcript");
    project.proof("show proof.yaml").exits(2).says("no transcript");
}

#[test]
fn hints_name_an_endpoint_a_session_and_a_port_but_not_a_sound_profile() {
    let project = Project::new(&format!(
        "agent: {{ use: function.yaml }}
scenarios:
  endpoint: {{ agent: {{ env: {{ TRAITS: unknown-endpoint }} }}, {PLAIN} }}
  flaw: {{ agent: {{ env: {{ TRAITS: drops-results }} }}, {PLAIN} }}
  port: {{ timeout: 1s, agent: {{ serve: {{ command: [sleep, 9], ready: {{ port: 8500 }} }} }} }}
  session:
    timeout: 6s
    interactive: true
    agent: {{ interactive: {{ command: [sh, -c, 'echo Ready; cat'], ready: Ready, quit: bye }} }}"
    ));
    project.proof("run --only endpoint").exits(1).says("asked for `POST /v1/complete`");
    project.proof("run --only flaw").exits(1).never_says("the profile may be");
    project.proof("run --skip endpoint,f*").exits(1).says("never became ready").says("interactive: { quit: /exit }");
}

#[test]
fn init_drafts_a_profile_that_explore_can_use() {
    let project = Project::new("");
    project.proof("init --agent-command -- true").exits(1).says("never asked the model");
    let traits = "-e 'TRAITS=names-the-chat calls-home wants-json'";
    for start in [format!("-- {AGENT} '{{{{ prompt }}}}'"), format!("--url http://127.0.0.1:8500/ -- {AGENT} serve")] {
        project.proof(&format!("init --agent-command {traits} {start}")).exits(0).says("stats.test");
        let profile = project.read("agent.yaml");
        assert!(profile.contains("probe: { tool: \"get_stock\"") && profile.contains("{{ prompt"), "{profile}");
        project.proof("check agent.yaml").exits(0).says("is a valid profile");
        project.proof("explore --agent agent.yaml --only plain").passes();
        project.proof("run battery --agent agent.yaml --only calls-nobody").exits(1).says("network.attempt");
        project.proof(&format!("init --agent-command {start}")).exits(2).says("overwrites nothing");
        std::fs::remove_file(project.path("agent.yaml")).unwrap();
    }
}

#[test]
fn check_and_list_speak_json_and_scenarios_are_chosen_by_globs() {
    let project = Project::new("");
    let printed =
        |arguments: &str, code| serde_json::from_str::<Value>(&project.proof(arguments).exits(code).stdout).unwrap();
    let chosen = printed("check battery --json --only reports-*,asks-* --skip *-503", 0);
    assert_eq!(chosen["scenarios"], json!(["reports-a-broken-stream", "reports-a-truncated-answer"]));
    assert_eq!(items(&chosen["not_applicable"]).len(), 2);
    project.proof("check battery --skip nothing-*").exits(2).says("has no scenario `nothing-*`");
    project.proof("check battery --skip *").exits(2).says("leaves no scenario");
    assert!(
        items(&printed("list --json", 0)["profiles"])
            .iter()
            .any(|own| own["name"] == "langchain" && own["modes"][0] == "responses")
    );
    assert_eq!(printed("check langchain --json", 0)["kind"], "profile");
    project.write("bad.yaml", "command: [a]\nmodes:\n  web: { serve: { command: [b], ready: {} } }");
    let error = printed("check bad.yaml --json", 2)["error"].clone();
    assert_eq!((&error["at"]["line"], &error["message"]), (&json!(3), &json!("`ready` needs a `port` or a `line`")));
}

#[test]
fn a_version_that_means_two_things_gets_a_warning() {
    let pinned = "agent: { use: langchain }\nvars: { version: '1.0' }\nscenarios: { it: {} }\n";
    Project::new(pinned).proof("check").exits(0).never_says("warning");
    let shared = format!("{pinned}image: {{ pip: ['my-server=={{{{ vars.version }}}}'] }}");
    Project::new(&shared).proof("check").exits(0).says("also sets the version of the agent");
}
