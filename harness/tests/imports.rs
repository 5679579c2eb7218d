//! `proof init --from`, on each client's own format.

use serde_json::json;

use crate::support::*;

/// Each offers only `echo` of its server `own`, and has a setting that a suite lacks.
const FILES: [(&str, &str, &str); 4] = [
    (
        "config.toml",
        "[mcp_servers.own]\ncommand = 'python3'\nargs = ['server.py']\nenabled_tools = ['echo', 'note']\n\
         disabled_tools = ['note']\ntool_timeout_sec = 5\nenv = { LEVEL = 'debug', API_KEY = 'hunter2' }\n\
         [mcp_servers.far]\nurl = 'https://far.test/mcp'\nhttp_headers = { X-Key = 'hunter2' }\n",
        "`tool_timeout_sec`",
    ),
    (
        "settings.json",
        r#"{"mcp": {"excluded": ["x"]}, "mcpServers": {
            "own": {"command": "python3", "args": ["server.py"], "includeTools": ["echo"], "trust": true, "env": {"LEVEL": "debug"}},
            "far": {"httpUrl": "https://far.test/mcp", "headers": {"Authorization": "Bearer hunter2"}}}}"#,
        "`trust`",
    ),
    (
        "mcp.json",
        r#"// A comment.
        {"servers": {
            "own": {"type": "stdio", "command": "python3", "args": ["${workspaceFolder}/server.py"], /* and another */
                    "tools": ["echo"], "envFile": ".env", "env": {"LEVEL": "debug", "TOKEN": "${input:token}"},},
            "far": {"type": "http", "url": "https://far.test/mcp"}}}"#,
        "`envFile`",
    ),
    (
        "config.yaml",
        "mcp_servers:\n  own:\n    command: python3\n    args: [server.py]\n    env: { LEVEL: debug }\n\
         \x20   tools: { include: echo, prompts: false }\n  far: { url: 'https://far.test/mcp' }\n",
        "`tools.prompts`",
    ),
];

fn init(name: &str, config: &str) -> (Project, Ran) {
    let project = Project::new("");
    project.write(name, config);
    project.shell("rm proof.yaml");
    let ran = project.proof(&format!("init --from {name}"));
    (project, ran)
}

#[test]
fn each_format_keeps_its_filter_and_names_what_is_left_out() {
    for (name, config, left_out) in FILES {
        for config in [config.to_owned(), format!("\u{feff}{}", config.replace('\n', "\r\n"))] {
            let (project, ran) = init(name, &config);
            ran.exits(0).says(&format!("own: left out {left_out}")).says("far is commented out");
            let suite = project.read("proof.yaml");
            assert!(suite.contains(r#""LEVEL":"debug""#) && !suite.contains("hunter2"), "{suite}");
            project.proof("run").passes();
            assert_eq!(items(&project.latest()["scenarios"][0]["tools_offered"]).len(), 1, "{name}");
        }
    }
}

#[test]
fn what_a_suite_cannot_say_is_remarked_on() {
    let config = json!({
        "tools": { "own_echo": false },
        "mcp": {
            "own": { "type": "local", "command": ["python3", "-X", "{env:OPTION}", "server.py"], "environment": { "DEBUG": 1 } },
            "picky": { "command": "python3", "args": ["server.py"], "excludeTools": ["note"], "cwd": ".", "env": ["A=1"] },
            "empty": {},
        },
    });
    let (project, ran) = init("opencode.json", &config.to_string());
    ran.says("left out `tools`; if one of these hides")
        .says("own: its command has a variable")
        .says("picky: a suite cannot exclude `note`")
        .says("picky: left out `env`")
        .says("`cwd` was left out")
        .says("empty is commented out, as it has neither");
    assert!(project.read("proof.yaml").contains(r#"env: {"DEBUG":"1"}"#));
    project.proof("run").passes();
}

#[test]
fn a_broken_file_is_named_by_its_line_and_not_quoted() {
    init("a.toml", "[mcp_servers.a]\nkey = hunter2\n").1.exits(2).says("a.toml:2: this is not").never_says("hunter2");
    init("a.json", "{\n\n\"key\": \"hunter2").1.exits(2).says("a.json:3: this is not").never_says("hunter2");
    init("a.json", "{}").1.exits(2).says("has no server under");
}

#[test]
fn a_server_in_a_virtualenv_is_mounted() {
    let project = Project::new("");
    project.shell("rm proof.yaml; /usr/bin/python3 -m venv --without-pip ../venv");
    project.shell("mv server.py ../venv/lib/python3*/site-packages");
    let server = json!({ "command": project.outside("venv/bin/python"), "args": ["-m", "server"] });
    project.write("../config.json", json!({ "mcpServers": { "own": server } }).to_string());
    project.proof("init --from ../config.json").exits(0);
    project.proof("run").passes().never_says("server.unused");
}

#[test]
fn servers_behind_npx_and_uvx_are_installed() {
    let servers = json!({
        "files": { "command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem", "/tmp"] },
        "time": { "command": "uvx", "args": ["mcp-server-time", "--local-timezone=UTC"] },
    });
    let (project, ran) = init("config.json", &json!({ "mcpServers": servers }).to_string());
    ran.exits(0).never_says("forbids");
    project.proof("run").passes();
    let offered = project.latest()["scenarios"][0]["tools_offered"].to_string();
    assert!(offered.contains("list_directory") && offered.contains("get_current_time"), "{offered}");
}

#[test]
fn the_hint_for_a_version_manager_leads_past_its_shims() {
    let mut project = Project::empty();
    let root = project.outside("pyenv").display().to_string();
    project.write("../pyenv/shims/python3", "#!/bin/sh\nexec pyenv exec python3\n");
    project.write("../pyenv/bin/pyenv", format!("#!/bin/sh\n[ $1 = which ] && echo '{root}/versions/3/bin/'$2\n"));
    project.write("../pyenv/versions/3/bin/python3", "");
    project.shell("chmod -R +x ../pyenv");
    project.env.push(("PATH", format!("{root}/shims:{}", std::env::var("PATH").unwrap())));
    project.proof("exec -- python3 -c pass").passes().says(&format!("add --mount {root}/versions/3\n"));
}
