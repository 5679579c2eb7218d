//! The first things that a newcomer types.

use crate::support::*;

#[test]
fn init_then_run_passes_in_an_empty_folder() {
    let project = Project::empty().for_ordinary_user();
    project.proof("run").exits(2).says("proof init");
    project.proof("init --agent hremes").exits(2).says("did you mean `hermes`?");
    project.proof("init").exits(0);
    project.proof("run").passes();
    project.write("proof.yaml", "mine");
    project.proof("init").exits(2).says("overwrites nothing");
    assert_eq!(project.read("proof.yaml"), "mine");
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
        project.shell("rm proof.yaml; proof init --from ../config; cat proof.yaml").says(kept).never_says("hunter2");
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
