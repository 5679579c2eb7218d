//! The first things that a newcomer types.

use proof::verdict::evidence::writer::STAGING_PREFIX;

use crate::support::*;

#[test]
fn init_then_run_passes_in_an_empty_folder() {
    let project = Project::empty().for_ordinary_user();
    project.proof("run").exits(2).says("proof init");
    project.proof("init --agent hremes").exits(2).says("did you mean `hermes`?");
    project.proof("init").exits(0).says("its snapshot");
    project.proof("run").passes();
    assert!(project.read("proof.yaml").contains("\nprovider: { strict: true }"));
    project.write("proof.snapshot.yaml", project.read("proof.snapshot.yaml").replace("request_drop", "other"));
    project.proof("run").exits(1).says("snapshot.changed");
    project.write("proof.yaml", "mine");
    project.proof("init").exits(2).says("overwrites nothing");
    assert_eq!(project.read("proof.yaml"), "mine");
}

#[test]
fn init_makes_a_passing_suite_of_a_server() {
    let project = Project::new("").beside_test_host();
    let init = |command: &str| {
        project.shell("rm -f proof.yaml proof.snapshot.yaml");
        project.proof(&format!("init --server -- {command}"))
    };
    init("python3 changing_server.py").exits(0);
    project.proof("run").passes();
    let suite = project.read("proof.yaml");
    assert!(suite.contains(r#"# - call: { tool: "changing.count", args: {"page":1} }"#), "{suite}");
    project.write("proof.yaml", suite.replace("# - call", "- call"));
    project.proof("run").passes();

    init(r#"python3 changing_server.py '{"inputSchema": {"type": "object", "properties": {"a": {"type": "array"}}}}'"#)
        .exits(0)
        .says("`provider.strict` is left as a comment");
    project.proof("run").passes().says("model.may-refuse");
    init("sh -c 'getent hosts home.test >&2; exec python3 /suite/changing_server.py'").exits(0).says("reach home.test");
    project.proof("run").passes();
    init("sh -c 'echo no key >&2; exit 4'").exits(1).says("| no key").says("does not pass yet");
    assert!(!project.path("proof.snapshot.yaml").exists());
    project.write("proof.yaml", project.read("proof.yaml").replace("exit 4", "exec python3 /suite/server.py"));
    project.proof("run").passes();
    project.shell("rm proof.yaml");

    project.proof("init --agent hermes").exits(0).never_says("its snapshot");
    assert!(project.read("proof.yaml").contains("\n# snapshot: "));
}

#[test]
fn init_imports_servers_without_their_secrets() {
    let json = r#"{"mcpServers": {
        "my.files": {"command": "python3", "args": ["/suite/server.py"], "env": {"API_KEY": "hunter2", "PLAIN": "hunter2", "DEBUG": "1"}},
        "off": {"disabled": true, "command": "npx", "args": ["--token", "hunter2", "--api-key=hunter2", "postgres://me:hunter2@db.test/x"]},
        "far": {"url": "https://mcp.test/x?k=hunter2", "headers": {"Authorization": "Bearer hunter2"}}}}"#;
    let yaml = "model: { api_key: hunter2 }\nmcp_servers:\n  own:\n    command: python3\n    args: [/suite/server.py]\n    tools: { include: [echo] }\n";
    for (config, kept, tools) in [(json, r#""DEBUG":"1""#, 6), (yaml, r#"tools: ["echo"]"#, 1)] {
        let project = Project::new("");
        project.write("../config", config);
        project
            .shell("rm -f proof.yaml proof.snapshot.yaml; proof init --from ../config; cat proof.yaml")
            .says(kept)
            .never_says("hunter2");
        project.proof("run").passes();
        assert_eq!(items(&project.latest()["scenarios"][0]["tools_offered"]).len(), tools);
    }
}

#[test]
fn exec_reports_hosts_and_files() {
    let project = Project::new("").beside_test_host();
    let ran = project
        .proof("exec -- sh -c 'python3 deed.py by_name; echo {{ hello }} | tee ~/note'")
        .exits(1)
        .ends_with("FAIL");
    ran.says("| {{ hello }}").says("api.cloud.test:443  by python3").says("~/note  12 bytes");
    project.proof("exec python3 agent.py").passes().says("| OK.").says("hosts tried: none");
}

#[test]
fn exec_starts_where_it_is_told_and_sums_up_briefly() {
    let project = Project::empty();
    project.write("sub/file", "");
    project.proof("exec --cwd sub -- pwd").passes().says("| /suite/sub\n");
    project.proof("exec --cwd nowhere -- pwd").exits(2).says("is not a folder under this one");
    let ran = project.proof("exec --cwd /tmp -- sh -c 'touch $(seq 60); mkdir ~/cache; cd ~/cache; touch $(seq 3000)'");
    ran.passes().says("~/cache/**  3000 files").says("and 21 more in result.json");
    assert_eq!(items(&project.latest()["scenarios"][0]["files"]).len(), 60);
}

#[test]
fn exec_takes_piped_input_and_can_write_to_a_copy() {
    let project = Project::empty();
    project
        .shell("seq 100000 | proof exec -- tac")
        .says("| 100000\n| 99999\n")
        .says("| 1\nhosts tried")
        .ends_with("PASS");
    project.shell("proof exec -- head -1 < <(yes)").says("| y\nhosts tried").ends_with("PASS");
    project.write("sub/notes", "old\n");
    project.write("untouched", "");
    let ran = project.proof("exec --copy --cwd sub -- sh -c 'echo new >>notes; cat notes ../untouched'").passes();
    ran.says("| old\n| new").says("/sandbox/work/sub/notes  8 bytes").never_says("untouched");
    assert_eq!(project.read("sub/notes"), "old\n");
}

#[test]
fn a_large_file_beside_the_suite_is_not_read_at_every_run() {
    let project = Project::new("agent: { command: ['true'] }\nscenarios: { it: {} }").with_own_cache();
    let hash = || {
        project.proof("run").passes();
        project.latest()["suite"]["files"]["large"].clone()
    };
    project.shell("truncate -s 2M large; truncate -s 1T huge; sleep 0.1");
    let first = hash();
    assert_eq!(project.latest()["suite"]["files"]["huge"], "1099511627776 bytes, not hashed");
    project.shell("sed -i -E 's/[0-9a-f]{64}/remembered/' ../cache/hashes/*");
    assert_eq!(hash(), "remembered");
    project.shell("touch -r large ../time; printf x | dd of=large conv=notrunc status=none; touch -r ../time large");
    assert!(![first, "remembered".into()].contains(&hash()));
}

#[test]
fn what_another_run_has_half_written_is_no_part_of_the_suite() {
    let project = Project::new("agent: { command: ['true'] }\nscenarios: { it: {} }");
    project.proof("run --out before").passes();
    project.write(&format!("{STAGING_PREFIX}evidence/result.json"), "");
    project.write(&format!("{STAGING_PREFIX}snapshot"), "");
    project.proof("run").passes();
    assert_eq!(project.latest()["suite"], project.json("before/result.json")["suite"]);
}

#[test]
fn a_null_that_deletes_nothing_is_a_warning() {
    let project = Project::new("agent: { command: ['true'] }\nscenarios: { it: { secrets: null } }");
    project.proof("check").exits(0).says("warning: `secrets: null` deletes nothing");
    project.proof("run").passes().says("warning: `secrets: null` deletes nothing");
}

#[test]
fn what_the_sandbox_lacks_comes_with_its_fix() {
    let project = Project::empty();
    project.proof("exec -- no-such-agent").exits(3).says("command not found").says("--mount");
    project.proof("exec -- sh -c 'echo >beside'").exits(1).says("are read-only. Point the program at $HOME");
    project.shell("mkdir -p ../python/bin ../venv/bin; cp /bin/true ../python/bin/python; ln -s \"$(realpath ../python)/bin/python\" ../venv/bin/");
    let (python, venv) =
        (project.outside("python").display().to_string(), project.outside("venv").display().to_string());
    project
        .proof(&format!("exec --mount ../venv -- '{venv}/bin/python'"))
        .exits(3)
        .says(&format!("bring in {python} with"));
    project.proof(&format!("exec --mount ../venv --mount '{python}' -- '{venv}/bin/python'")).passes();
    project.proof("exec --mount /nowhere -- true").exits(2).says("cannot find /nowhere");
}

#[test]
fn exec_takes_paths_and_a_virtualenv_as_the_shell_does() {
    let mut project = Project::empty();
    project.write("agent.py", "import sys\nprint('from', sys.prefix)\nopen('out.txt', 'w')");
    project.shell("/usr/bin/python3 -m venv --without-pip ../venv");
    let (venv, agent) = (project.outside("venv").display().to_string(), project.path("agent.py").display().to_string());
    project.proof("exec -- python3 agent.py").exits(1).says("--cwd for `proof exec`");
    project.proof(&format!("exec --cwd /tmp -- python3 '{agent}'")).passes().says("/tmp/out.txt");
    project.proof("exec -- 'python3 agent.py'").exits(3).says("no quotes");

    project.env.push(("PATH", format!("{venv}/bin:{}", std::env::var("PATH").unwrap())));
    let run = |rest: &str| project.proof(&format!("exec --cwd /tmp {rest} /suite/agent.py")).passes();
    run("-- python3").says("from /usr").says(&format!("did not run; add --mount {venv}"));
    for python in ["python3", "../venv/bin/python"] {
        run(&format!("--mount ../venv -- {python}")).says(&format!("from {venv}")).never_says("did not run");
    }
    project.shell("ln -sf /home/me/.pyenv/3/bin/python3 ../venv/bin/python3");
    project.proof("exec --mount ../venv -- python3 -V").exits(3).says("bring in /home/me/.pyenv/3 with");
}

#[test]
fn init_moves_paths_into_the_sandbox_or_names_the_mount() {
    let project = Project::new("");
    let (inside, outside) = (project.path("server.py"), project.outside("other/server.py"));
    project.write("../other/server.py", "");
    let server = |path: &std::path::Path| serde_json::json!({ "command": "python3", "args": [path] });
    let init = |servers| {
        project.write("../config", serde_json::json!({ "mcpServers": servers }).to_string());
        project.shell("rm -f proof.yaml proof.snapshot.yaml; proof init --from ../config")
    };
    init(serde_json::json!({ "far": server(&outside) }))
        .says(&format!("add {} to", project.outside("other").display()));
    project.proof("run").exits(1).says("Bring in other files");
    init(serde_json::json!({ "absolute": server(&inside), "relative": server("server.py".as_ref()) }));
    project.proof("run").passes().never_says("server.unused");
}

#[test]
fn a_server_that_never_starts_is_noted() {
    let project =
        Project::new("agent: { command: ['true'] }\nservers: { mine: { command: [absent] } }\nscenarios: { it: {} }");
    project.proof("run").passes().says("server.unused  the agent never started the server mine");
    project.proof("verify .proof/latest/result.json").exits(2).says("name the whole folder");
    project.proof("report .proof/latest --output page.html").exits(0);
    assert!(project.read("page.html").contains("<html") && project.read("page.html").contains("server.unused"));
}

#[test]
fn listing_help_and_completions() {
    let project = Project::empty();
    project.proof("list").exits(0).says("hermes-git").says("smolagents");
    project.proof("completions bash").exits(0).says("--build-network");
    project.proof("run --help").exits(0).says("Examples:");
    project.proof("run hremes").exits(2).says("did you mean `hermes`?");
    project.proof("check hermes").exits(0).says("6 scenarios");
}

#[test]
fn colour_is_for_terminals_and_a_closed_pipe_is_quiet() {
    let project = Project::empty();
    let on_terminal = |settings: &str| {
        project.shell(&format!("env -u CI -u NO_COLOR TERM=xterm {settings} script -qec 'proof run consent' /dev/null"))
    };
    on_terminal("").says("\x1b[32m").says("done; running");
    on_terminal("NO_COLOR=1").never_says("\x1b[32m");
    for command in ["run consent", "completions zsh", "report .proof/latest"] {
        assert_eq!(
            project
                .shell(&format!("proof {command} 2>errors | true; grep -v '^running\\|^finished' errors || true"))
                .stdout,
            ""
        );
    }
}
