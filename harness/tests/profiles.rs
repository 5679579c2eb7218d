//! A profile's modes, its `resume`, and `image.before`.

use crate::support::*;

const PROFILE: &str = r#"
vars: { version: "1", voice: plain }
image: { setup: ["true {{ vars.version }}"] }
command: [sh, -c, 'echo {{ vars.voice }} $PLACE $KEPT']
env: { PLACE: inside, KEPT: kept }
modes:
  loud: { vars: { voice: LOUD }, env: { PLACE: outside } }
  quiet: { vars: { voice: hush } }
"#;

fn with_profile(agent: &str, profile: &str) -> Project {
    let scenarios = "scenarios: { it: { expect: { stdout: { contains: LOUD outside kept } } } }";
    let project = Project::new(&format!("agent: {agent}\n{scenarios}"));
    project.write("own.yaml", profile);
    project
}

#[test]
fn a_mode_is_laid_over_its_profile_and_named_in_the_result() {
    let project = with_profile("{ use: 'own.yaml:loud' }", PROFILE);
    project.proof("run").passes();
    assert_eq!(project.latest()["suite"]["agent"], "own.yaml:loud");
    project.proof("run --agent own.yaml").exits(1).says("plain inside kept");
    project.proof("run --agent own.yaml:quiet").exits(1).says("hush inside kept");
    project.proof("matrix --agent own.yaml,own.yaml:loud@2 --out both").exits(1);
    assert_eq!(project.json("both/own.loud@2/result.json")["status"], "PASS");
    assert_eq!(project.json("both/own/result.json")["status"], "FAIL");
}

#[test]
fn another_mode_of_the_same_profile_keeps_the_suites_own_keys() {
    let agent = "{ use: own.yaml, command: [sh, -c, 'echo LOUD $PLACE $KEPT'] }";
    let project = with_profile(agent, "command: ['false']\nmodes: { out: { env: { PLACE: outside, KEPT: kept } } }");
    project.proof("run --agent own.yaml:out").passes();
}

#[test]
fn each_mode_has_its_own_part_of_a_snapshot() {
    let project = Project::new("extends: consent\nsnapshot: told.yaml");
    project.write("own.yaml", "command: ['{{ proof }}', __direct]\nmodes: { short: { max_turns: 5 } }");
    project.proof("run --only agent-loop --agent own.yaml:short --accept").passes();
    assert!(project.read("told.yaml").contains("own.yaml:short"));
    project.proof("run --only agent-loop --agent own.yaml:short").passes();
    project.proof("run --only agent-loop --agent own.yaml").exits(1).says("snapshot");
}

#[test]
fn a_bad_mode_is_refused() {
    let project = with_profile("{ use: own.yaml }", PROFILE);
    project.proof("check --agent own.yaml:lout").exits(2).says("has no mode `lout`").says("loud, quiet");
    project.proof("check --agent direct:fast").exits(2).says("declares no `modes`");
    for (mode, problem) in [
        ("new: { image: { pip: [six] } }", "cannot change `image`"),
        ("new: { vars: { version: '2' } }", "cannot change `version`"),
        ("new: yes", "a mode is a map"),
        ("a b: {}", "a mode's name"),
    ] {
        project.write("own.yaml", format!("{PROFILE}  {mode}\n"));
        project.proof("check").exits(2).says(problem).says("own.yaml:9:");
    }
}

#[test]
fn the_list_shows_modes() {
    Project::empty().proof("list").exits(0).says("langchain").says("modes: responses, messages, gemini");
}

#[test]
fn a_restart_with_a_prompt_resumes() {
    let project = Project::new(
        "scenarios:
  it:
    requires: [resume]
    prompt: first
    steps: [{ restart: { prompt: 'second in {{ home }}' } }]
    expect: { stdout: { matches: '^began first\\nresumed second in /\\S+ and second in /\\S+\\n$' } }
  other: {}",
    );
    let begins = "command: [echo, began, '{{ prompt }}']\n";
    project.write("can.yaml", format!("{begins}resume: [sh, -c, 'echo resumed {{{{ prompt }}}} and $PROOF_PROMPT']"));
    project.write("cannot.yaml", begins);
    project.proof("run --agent can.yaml").passes().says("2 of 2");
    project.proof("run --agent cannot.yaml").passes();
    assert_eq!(project.latest()["not_applicable"][0]["name"], "it");
    project.write("proof.yaml", project.read("proof.yaml").replace("requires: [resume]", ""));
    project.proof("check --agent cannot.yaml").exits(2).says("has no `resume`").says("requires: [resume]");
}

/// six 1.16.0 came out on 2021-05-05, and ms 2.1.3 on 2020-12-08.
#[test]
fn packages_are_resolved_as_of_a_day() {
    for (key, package, ecosystem, days) in [
        ("pip", "six", "python", [("2021-05-04", "1.15.0"), ("2021-05-05", "1.16.0")]),
        ("npm", "ms", "node", [("2020-12-07", "2.1.2"), ("2020-12-08", "2.1.3")]),
    ] {
        let shows = match ecosystem {
            "python" => "[python, -c, 'import six; print(six.__version__)']",
            _ => "[grep, '\"version\"', /opt/subject/lib/node_modules/ms/package.json]",
        };
        let project = Project::new(&format!(
            "vars: {{ day: '', want: '' }}
image: {{ {key}: [{package}], before: '{{{{ vars.day }}}}' }}
agent: {{ command: {shows} }}
scenarios: {{ it: {{ expect: {{ stdout: {{ contains: '{{{{ vars.want }}}}' }} }} }} }}"
        ));
        for (day, version) in days {
            project.proof(&format!("run --set day={day} --set want={version}")).passes();
        }
        project.proof("check --set day=2021-5-4").exits(2).says("a day such as");
    }
    let idle = Project::new("image: { before: 2021-05-04 }\nagent: { command: ['true'] }\nscenarios: { it: {} }");
    idle.proof("check").exits(2).says("only for packages under `pip` and `npm`");
}
