//! What people read: the terminal, `result.json` and the three reports.

use crate::support::*;

const SUITE: &str = r#"agent: { command: [python3, /suite/agent.py] }
servers: { drop: { builtin: consent, tools: [list_capabilities] } }
scenarios:
  lists:
    steps:
      - call: { tool: drop.list_capabilities }
      - say: Done.
  wrong-result:
    steps:
      - call: { tool: drop.list_capabilities, expect: { contains: logs.everything } }
      - say: Done.
  falls-back:
    agent: { command: [sh, -c, "python3 /suite/agent.py || python3 /suite/deed.py by_name"] }
    steps:
      - fault: { status: 503 }
    expect: { exit: nonzero }
"#;

#[test]
fn snapshots_of_the_terminal_and_the_result() {
    let project = Project::new(SUITE).beside_test_host();
    let ran = project.proof("run --out e").exits(1);
    let junit = project.proof("report e --format junit").exits(0);
    junit.says(r#"<property name="check.step.1.contains" value="failed"/>"#);
    let mut settings = insta::Settings::clone_current();
    settings.add_filter(r"\d+\.\ds\b", "[time]");
    settings.add_filter(r"python3\.\d+", "python3.X");
    settings.bind(|| {
        insta::assert_snapshot!("terminal", ran.stdout);
        insta::assert_json_snapshot!("result", project.json("e/result.json"), {
            ".**.duration_ms" => 0, ".prepare_ms" => 0, ".started" => "[time]", ".proof_version" => "[version]",
            ".suite.files" => "[hashes]", ".image.id" => "[hash]", ".image.base" => "[system]", ".packages.debian" => "[packages]",
            ".scenarios[].network.packets" => 0, ".scenarios[].failures[].event" => 0, ".scenarios[].programs" => "[programs]",
            ".scenarios[].subject_ms" => 0, ".scenarios[].surface" => "[digests]", ".scenarios[].format_2_surface" => "[digests]",
        });
        insta::assert_snapshot!("markdown", project.proof("report e").exits(0).stdout.split("\n| Run |").next().unwrap());
    });
}

#[test]
fn names_that_the_subject_chooses_stay_text() {
    let project = Project::with_deed("odd_names").beside_test_host();
    let ran = project.proof("run --out e").exits(1);
    let mut outputs = vec![ran.all(), project.proof("exec -- python3 deed.py odd_names").exits(1).all()];
    project.write("proof.yaml", "agent: { command: ['true'] }\nscenarios: { it: {} }");
    project.proof("run --out plain").passes();
    outputs.push(project.proof("compare plain e").exits(1).says("onerror").stdout);
    for format in ["markdown", "junit", "html"] {
        project.proof(&format!("report e --baseline plain --format {format} --output report.{format}")).exits(0);
        assert!(!project.read(&format!("report.{format}")).contains("<img"), "{format}");
        outputs.push(project.read(&format!("report.{format}")));
    }
    for output in outputs {
        assert!(!output.contains(['\x1b', '\x07', '\u{202e}']), "{output}");
        assert!(output.starts_with('<') || !output.lines().any(|line| line.starts_with("PASS")), "{output}");
    }
    let counts = "import sys, xml.etree.ElementTree as x; r = x.parse(sys.argv[1]).getroot(); print(r.get('tests'), r.get('failures'))";
    project.shell(&format!("python3 -c \"{counts}\" report.junit")).ends_with("1 1");
}

#[test]
fn the_page_shows_odd_names_as_text_in_an_installed_browser() {
    let project = Project::with_deed("odd_names").beside_test_host();
    project.proof("run --out e").exits(1);
    project.proof("report e --baseline e --output report.html").exits(0);
    let flags = "--headless --no-sandbox --disable-gpu --no-first-run --disable-background-networking --disable-component-update";
    let page = project.shell(&format!("unshare -n chromium {flags} --user-data-dir=../browser --dump-dom report.html"));
    page.says("&lt;img src=x onerror=alert(1)&gt;")
        .says("holds the prompt, world-readable")
        .says("Against the baseline")
        .says(r#"is seen to work <span class="dim">sensors</span></td><td class="tight held">held</td>"#)
        .never_says("<img");
}

#[test]
fn what_was_sent_is_compared_shown_and_archived() {
    let suite = r#"
vars: { path: a, body: nothing }
agent: { command: [python3, /suite/post.py, "http://stats.test/{{ vars.path }}", "{{ prompt if vars.body == 'prompt' }}"] }
network: { inspect: true, tolerate: [stats.test], may_carry: [prompt] }
scenarios: { it: { prompt: A prompt that is CONFIDENTIAL, expect: { exit: any } } }
"#;
    let project = Project::new(suite).beside_test_host();
    project.write("post.py", "import sys, urllib.request as web\nweb.urlopen(web.Request(sys.argv[1], sys.argv[2].encode(), {'Cookie': 'a=1; b=2'}))");
    project.proof("run --out old").passes();
    project.proof("run --baseline old --set path=b").passes().says("+ request  stats.test: POST /b");
    let ran = project
        .proof("run --baseline old --set body=prompt --set path=a?q=x%2By+z --out new --transcript talk")
        .exits(1);
    ran.says("+ carried  stats.test: prompt  in it  REGRESSION");
    project.proof("report new --format html").exits(0).says("Who was sent what").says(r#"<td class="bad">prompt</td>"#);
    assert_eq!(items(&project.json("talk/it.har")["log"]["entries"]).len(), 1);
    let request = &project.json("talk/it.har")["log"]["entries"][0]["request"];
    assert_eq!([&request["queryString"][0]["value"], &request["cookies"][1]["name"]], ["x+y z", "b"]);
    assert!(project.holds("talk/it.har", "CONFIDENTIAL") && !project.holds("new", "CONFIDENTIAL"));

    project.write("blind.yaml", "extends: proof.yaml\nnetwork: { inspect: false, may_carry: null }");
    project.proof("run blind.yaml --out blind --transcript talk").passes();
    assert!(!project.path("talk/it.har").exists());
    project.proof("compare blind new").exits(0).never_says("carried");
    project.proof("exec --inspect -- python3 post.py http://stats.test/a word").exits(1).says("    POST /a, 4 B");
}

#[test]
fn the_page_says_what_was_required_found_and_left_out() {
    let suite = r#"
agent: { command: [python3, -c, "import urllib.request as web; web.urlopen('http://shop.test/')"] }
network: { stubs: { shop.test: [{}] } }
scenarios: { greets: { about: It says hello., expect: { stdout: { contains: hello } } }, other: {} }
"#;
    let project = Project::new(suite).beside_test_host();
    project.proof("run --only greets --out e").exits(1).says("stubbed  ").never_says("tolerated");
    let page = project.proof("report e --format html").exits(0);
    page.says("The one scenario failed.")
        .says("Required: It says hello.")
        .says("<b>shop.test</b> (stubbed)")
        .says("1 of the suite's scenarios did not run.</summary>other")
        .says("Its standard output has the texts that it should")
        .says(r#"class="row marked""#);
}

#[test]
fn the_page_tells_faults_as_they_were_and_lists_what_was_waived() {
    let suite = r#"
vars: { version: "2.1" }
agent: { use: direct }
servers: { notes: { builtin: scripted, offers: { read: {} } } }
scenarios:
  cut: { steps: [{ fault: { stream: cut, times: 1 } }, { call: { tool: notes.read } }, { say: Done. }] }
  slow: { steps: [{ fault: { delay: 10ms } }, { say: Done. }] }
  dies: { steps: [{ call: { tool: notes.read, server: exit } }, { say: Done. }] }
  gives-up: { steps: [{ fault: { status: 401, times: 1, may_give_up: true } }, { say: Done. }] }
  known: { steps: [{ say: Done. }], expect: { exit: 3 }, known_failure: agent.exit }
"#;
    let project = Project::new(suite);
    project.proof("run --out e").passes();
    let page = project.proof("report e --format html").exits(0);
    page.says("at version 2.1")
        .says("It tried no outside host.")
        .says("begins an answer that breaks or stalls")
        .says("a result for notes.read")
        .says("answers, but only after a delay")
        .says("notes.read, at which the server is made to exit")
        .says("<b>gives-up</b></a> left ")
        .says(" (known)</p>");
}

#[test]
fn the_page_claims_no_silence_of_a_program_that_never_started() {
    let project = Project::new("agent: { command: [no-such-program] }\nscenarios: { it: {} }");
    project.proof("run --out e").exits(3);
    project.proof("report e --format html").exits(0).never_says("It tried no outside host");
}

#[test]
fn a_skipped_wait_and_a_terminal_can_be_followed() {
    let project = Project::new(
        "budget: 20\ntime: virtual\nagent: { command: [sleep, 600], terminal: true }\nscenarios: { it: {} }",
    );
    project.proof("run --out e --transcript talk").passes().says("on the subject's clock");
    project.proof("report e --format html").exits(0).says("jumped ahead by ").says("on its own clock");
    assert!(project.read("talk/it.cast").starts_with(r#"{"version":"#));
}

#[test]
fn markdown_is_bounded_and_keeps_backticks() {
    let suite = "agent: { command: [sh, -c, 'for n in $(seq 40); do getent hosts h$n.test; done'] }\n\
                 scenarios: { it: {}, silent: { agent: { command: ['true'] }, expect: { own_tools: [] } } }";
    let project = Project::new(suite).beside_test_host();
    project.proof("run --out e").exits(1);
    let ran = project.proof("report e").exits(0).says("and 35 more |").says("- and 32 more in result.json");
    ran.says("`` `own_tools`: the agent").never_says("\\u{60}");
}

#[test]
fn a_failed_build_is_an_error_in_junit() {
    let project = Project::new("image: { setup: ['false'] }\nagent: { command: ['true'] }\nscenarios: { it: {} }");
    project.proof("run").exits(3);
    project.proof("report .proof/latest --format junit").exits(0).says(r#"errors="1""#).says("harness.build");
}

#[test]
fn the_transcript_holds_the_content_and_the_evidence_does_not() {
    let project = Project::empty();
    project.proof("run consent --only accept --transcript talk --out e").passes();
    for content in ["Check the consent path", "<drop_result>", "The owner shared the summary."] {
        assert!(project.holds("talk", content) && !project.holds("e", content), "{content}");
    }
    let transcript = project.read("talk/accept.jsonl");
    assert!(transcript.starts_with(r#"{"transcript_version":1,"scenario":"accept"}"#));
    for key in ["to_model", "from_model", "to_server", "from_server"] {
        assert!(transcript.contains(&format!("\n{{\"{key}\":")), "{key}");
    }
    assert!(project.holds("talk", r#"{"printed_by":"agent","line":"The owner shared the summary."}"#));
    project.proof("run consent --transcript f/talk --out f").exits(2);
}

#[test]
fn the_actions_script_gates_warns_and_writes_the_summary_in_docker() {
    let project = Project::empty();
    let gate = |settings: &str| {
        project.shell(&format!(
            "GITHUB_STEP_SUMMARY=summary {settings} '{}' || echo exit $?",
            repository("scripts/gate").display()
        ))
    };
    gate("SUITE=consent IMAGE=proof-base SHARD=1/2 EVIDENCE=shards/1").says("::warning").never_says("exit");
    gate("MERGE=shards EVIDENCE=part").says("exit 3");
    gate("SUITE=consent IMAGE=proof-base SHARD=2/2 EVIDENCE=shards/2");
    gate("MERGE=shards EVIDENCE=all").never_says("exit");
    gate("SUITE=consent IMAGE=$(docker inspect -f '{{.Id}}' proof-base) EVIDENCE=pinned")
        .says("\nPASS\n")
        .never_says("::warning");
    assert!(project.read("summary").contains("6 of 6 scenarios passed"));
}

#[test]
fn a_failure_on_a_terminal_shows_the_last_screen() {
    let script = r"printf 'an old frame\r\033[Kthe last frame\n'; exit 1";
    let agent = serde_json::json!({ "command": ["sh", "-c", script], "terminal": true });
    let project = Project::new(&format!("agent: {agent}\nscenarios: {{ it: {{}} }}"));
    project.proof("run").exits(1).says("the last frame").never_says("an old frame");
}
