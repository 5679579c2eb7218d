//! Suites as people write them: the same result as a clean one, or the cause at its line.

use crate::support::*;

const CLEAN: &str = r#"vars:
  version: 0.20
budget: 120
agent:
  command: [sh, -c, 'echo "$0 $PROOF_PROMPT"', "{{ vars.version }}"]
scenarios:
  first: &first
    prompt: Grüße, 你好
    expect: { stdout: { contains: "0.20 Grüße, 你好" } }
  second:
    <<: *first
    timeout: 2m
"#;

#[test]
fn usual_ways_of_saving_give_the_same_result() {
    let json = r#"{"agent": {"command": ["true"]}, "budget": "120s", "scenarios": {"first": {}, "second": {}}}"#;
    let variants = [
        ("proof.yaml", CLEAN.to_owned()),
        ("proof.yml", CLEAN.replace('\n', "\r\n")),
        ("proof.yaml", format!("\u{feff}---\n{}", CLEAN.trim_end())),
        ("proof.json", json.replace(", ", ",\n\t")),
    ];
    for (name, text) in variants {
        let project = Project::empty();
        project.write(&format!("café 目录/{name}"), text);
        project.proof("run 'café 目录'").passes().says("2 of 2");
    }
}

#[test]
fn a_mistake_is_exit_2_at_its_line_before_anything_runs() {
    let mistakes = [
        ("  command:", "\tcommand:", "5:1", "a tab"),
        ("budget: 120", "budget: 120\nbudget: 60", "4:1", "duplicate key `budget`"),
        ("prompt:", "promt:", "8:5", "did you mean `prompt`?"),
        ("prompt: Grüße, 你好", "prompt: {{ vars.version }}", "8:14", "quote"),
        ("vars.version", "vars.verison", "5:", "did you mean `version`?"),
        ("2m", "soon", "12:5", "length of time"),
        ("  second:", "  ../second:", "10:3", "letters, digits"),
        ("timeout: 2m", "steps: [{ call: { tool: drop.x } }]", "12:", "not SERVER.TOOL"),
        ("timeout: 2m", "known_failure: harness.sensor", "12:5", "cannot be declared"),
        ("timeout: 2m", "network: { tolerate: ['https://a.test'] }", "12:", "neither a host glob"),
        ("timeout: 2m", "steps: [{ call: drop.x }]", "12:", "write { tool: drop.x }"),
        ("timeout: 2m", "agent: { args: [-v] }", "12:", "arguments go in `command`"),
        ("timeout: 2m", "expect:", "12:5", "`expect` has no value"),
        ("timeout: 2m", "expect: { stdout: { lacks: [] } }", "12:", "would check nothing"),
        ("timeout: 2m", "expect: { stdout: { matches: '' } }", "12:", "matches every text"),
        ("timeout: 2m", "steps: [{ sees: {} }]", "12:", "would check nothing"),
        ("timeout: 2m", "steps: [{ type: hi }]", "12:", "needs `agent.terminal: true`"),
        ("timeout: 2m", "steps: [{ press: [Dwon] }]", "12:", "did you mean `Down`?"),
        ("timeout: 2m", "known_failure: step.1.contains", "12:5", "neither a failure code nor a check"),
        ("timeout: 2m", "expect: { model_requests: { after_retry_after: true } }", "12:", "needs a `fault`"),
        ("budget: 120", "image: { inputs: [absent.txt] }", "3:", "cannot find the input"),
    ];
    for (right, wrong, place, words) in mistakes {
        let project = Project::new(&CLEAN.replace(right, wrong));
        project.proof("run").exits(2).says(&format!("proof.yaml:{place}")).says(words);
        assert!(!project.path(".proof").exists());
    }
    let project = Project::new(&CLEAN.replace("prompt:", "promt:"));
    insta::assert_snapshot!("mistake", project.proof("check").exits(2).stderr);
}

#[test]
fn nothing_to_test_is_never_a_pass() {
    for empty in
        ["", "# only a comment\n", "agent: { command: ['true'] }\n", "agent: { command: ['true'] }\nscenarios: {}\n"]
    {
        Project::new(empty).proof("run").exits(2);
    }
    let project = Project::new(&CLEAN.replace("  version: 0.20", "  version: 0.20\n  unused: x"));
    project.proof("run --only third").exits(2).says("no scenario `third`");
    project.proof("run --set verison=1").exits(2).says("did you mean `version`?");
    project.proof("run --set unused=1").exits(2).says("nothing that would run uses `vars.unused`");
}

#[test]
fn a_command_in_one_string_is_understood_or_explained() {
    let suite = |command: &str| {
        format!("agent:\n  command: {command}\nscenarios: {{ it: {{ expect: {{ stdout: {{ contains: a b }} }} }} }}")
    };
    Project::new(&suite("echo a b")).proof("run").exits(2).says("proof.yaml:2:").says("list");
}

#[test]
fn an_oversized_suite_is_refused_quickly() {
    let bomb: String = (1..30).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1)).collect();
    for suite in
        [format!("a0: &a0 x\n{bomb}"), format!("a: {}{}", "[".repeat(200), "]".repeat(200)), "#".repeat(20 << 20)]
    {
        Project::new(&suite).proof("check").exits(2).says("limit");
    }
}

#[test]
fn a_null_that_deletes_nothing_is_a_warning() {
    let project =
        Project::new("extends: consent\nservers: { drop: { tools: null } }\nscenarios: { expiry: null, acept: null }");
    project
        .proof("check")
        .exits(0)
        .says("`acept: null` deletes nothing")
        .never_says("`expiry: null`")
        .never_says("`tools: null`");
}

#[test]
fn another_agent_never_passes_for_a_scenarios_own_command() {
    let project = Project::new("scenarios: { own: { agent: { command: ['true'] } }, shared: {} }");
    project.proof("run --agent direct").exits(2).says("would not run the agent of --agent");
    project.proof("run --agent direct --only shared").passes();
}

#[test]
fn one_var_leaves_out_what_a_profile_silences() {
    let project =
        Project::new("agent: { use: quiet.yaml }\nscenarios: { it: { expect: { stdout: { contains: QUIET=1 } } } }");
    let service = "services: { own: { command: [cat, shipped], files: { shipped: up }, ready: { line: up } } }";
    let silence = "vars: { defaults: false }\non_defaults: '{{ vars.defaults }}'\nsilence: { env: { QUIET: 1 } }";
    project.write("quiet.yaml", format!("command: [env]\n{silence}\n{service}"));
    project.proof("run").passes();
    project.proof("run --set defaults=true").exits(1).says("lacks text");
    project.proof("run --set defaults=perhaps").exits(2).says("true or false");
}

#[test]
fn a_bound_on_the_built_in_outage_keeps_real_time() {
    for (scenario, time) in [("{}", "virtual"), ("{ expect: { model_requests: { max: 3 } } }", "real")] {
        let project = Project::new(&format!("extends: consent\nscenarios: {{ model-503: {scenario} }}"));
        project.proof("run --only model-503 --out e").passes();
        assert!(project.holds("e", &format!(r#""time":"{time}""#)));
    }
}

#[test]
fn a_version_that_comes_out_empty_is_bad_input() {
    for image in [
        "npm: ['ms@%']",
        "pip: [six, 'mcp[cli]==%']",
        "from: 'python:%-slim'",
        "sources: { it: { repo: ., commit: '%' } }",
        "setup: ['npm install ms@% --silent']",
    ] {
        let image = image.replace('%', "{{ vars.v }}");
        let project = Project::new(&format!("extends: consent\nvars: {{ v: 3 }}\nimage: {{ {image} }}"));
        project.proof("check").exits(0);
        project.proof("check --set v=").exits(2).says("is empty").says("proof.yaml:3:");
    }
    let project =
        Project::new("extends: consent\nvars: { v: 3 }\nimage: { dockerfile: D, args: { V: '{{ vars.v }}', E: '' } }");
    project.write("D", "FROM scratch\n");
    project.proof("check").exits(0).never_says("warning");
    project.proof("check --set v=").exits(0).says("warning: the build argument `V` comes out empty");
}

#[test]
fn a_requirement_that_no_profile_has_is_a_warning() {
    let project = Project::new(
        "agent: { command: ['true'], has: [own] }
scenarios: { one: {}, fine: { requires: [interactive, own, read_file] }, slip: { requires: [interactive, shel] } }",
    );
    let ran = project.proof("check").exits(0).says("profile has `shel`").says("did you mean `shell`?");
    assert_eq!(ran.stderr.matches("warning").count(), 1);
}

#[test]
fn a_scenario_that_is_named_and_does_not_apply_is_listed() {
    let project = Project::new(
        "agent: { command: ['true'] }
scenarios: { a: {}, b: {}, chat: { requires: [interactive] }, sh: { requires: [shell] } }",
    );
    project.proof("run --only a,chat --out 1").passes().says("n/a  chat").never_says("n/a  sh");
    project.proof("run --only chat,sh").exits(2).says("no scenario applies");
    project.proof("run --only b,sh --out 2").passes();
    project.proof("merge 1 2 --out all").passes().says("n/a  chat").says("n/a  sh");
}

#[test]
fn a_template_may_do_without_a_name_and_may_not_need_one_that_is_missing() {
    let run = |template: &str| {
        let scenarios = "scenarios: { it: { expect: { stdout: { contains: got-ab } } } }";
        let suite = format!("vars: {{ v: x }}\nagent: {{ command: [echo, \"got-{template}\"] }}\n{scenarios}");
        Project::new(&suite).proof("run --set v=abc")
    };
    run("{% if nothing is defined %}{{ nothing.x }}{% else %}{% set w = vars.v[:2] %}{% endif %}{{ w }}").passes();
    run("{{ vars.other | default(vars.v) }}").passes();
    run("{{ vars.other | default(vars.v) }}{{ vars.other }}").exits(2).says("`vars.other` is not defined");
    run("{% for w in [vars.v] %}{% endfor %}{{ w }}").exits(2).says("`w` is not defined");
}
