//! `proof init --server`, on the ways in which an author starts a server.

use serde_json::json;

use crate::support::*;

/// With a server in `folder` that first runs `line`.
fn project_with(folder: &str, line: &str) -> Project {
    let project = Project::empty();
    let server = std::fs::read_to_string(repository("harness/tests/fixtures/changing_server.py")).unwrap();
    project.write(&format!("{folder}/shop.py"), format!("{line}\n{server}"));
    project
}

/// Gives the suite, once it has passed with the server's tools.
fn init(project: &Project, arguments: &str) -> String {
    project.shell("rm -f proof.yaml proof.snapshot.yaml");
    project.proof(&format!("init --server {arguments}")).exits(0);
    project.proof("run").passes();
    assert!(!items(&project.latest()["scenarios"][0]["tools_offered"]).is_empty());
    project.read("proof.yaml")
}

#[test]
fn plain_settings_are_kept_and_keys_are_planted() {
    let checks = "from os import environ as given\n\
                  assert given['API_URL'] == 'https://api.test/v1' and given['STORE'] == '/sandbox/work/store'\n\
                  assert given['ACCESS'].startswith('ghp_') and given['DATABASE'].endswith('@db.test/shop')";
    let settings = "-e API_URL=https://api.test/v1 -e STORE=/sandbox/work/store -e ACCESS=ghp_hunter2 \
                    -e DATABASE=postgres://me:hunter2@db.test/shop";
    let suite = init(&project_with(".", checks), &format!("{settings} -- python3 shop.py"));
    assert!(!suite.contains("hunter2"), "{suite}");
}

#[test]
fn uv_run_becomes_a_project_and_its_packages_are_pinned() {
    let project = project_with("../app", "import six, idna");
    project.write("../app/pyproject.toml", "[project]\nname = 'shop'\nversion = '1'\ndependencies = ['six==1.16.0']\n");
    let suite = init(&project, "-- uv --directory ../app run --with 'idna<3.8' shop.py");
    assert!(suite.contains(r#"pip: ["idna==3.7"]"#) && suite.contains("\"shop\":"), "{suite}");
    init(&project, "-- uv run --project ../app --with idna==3.7 ../app/shop.py");
    init(&project, "-- uv run --directory=../app --with idna==3.7 -m shop");
}

#[test]
fn an_editable_package_brings_its_working_tree() {
    let project = project_with("src", "");
    project.shell("/usr/bin/python3 -m venv --without-pip .venv");
    let record = r#"{\"url\": \"file://$PWD\", \"dir_info\": {\"editable\": true}}"#;
    project.shell(&format!(
        r#"site=$(echo .venv/lib/*/site-packages); mkdir $site/shop-1.dist-info; echo "$PWD/src" >$site/shop.pth
           echo "{record}" >$site/shop-1.dist-info/direct_url.json"#
    ));
    init(&project, "-- .venv/bin/python -m shop");
}

#[test]
fn a_python_from_pyenv_is_mounted_only_if_the_server_imports_from_it() {
    let mut project = project_with(".", "import helper");
    let root = project.outside("pyenv").display().to_string();
    project.write("../pyenv/shims/python3", "#!/bin/sh\nexec pyenv exec python3\n");
    project.write("../pyenv/bin/pyenv", format!("#!/bin/sh\necho '{root}/versions/3/bin/'$2\n"));
    project.write("../pyenv/versions/3/lib/python3/site-packages/only_there.py", "");
    let python = format!("#!/bin/sh\nPYTHONPATH='{root}/versions/3/lib/python3/site-packages' exec {PYTHON} \"$@\"\n");
    let name = std::fs::canonicalize(PYTHON).unwrap().file_name().unwrap().display().to_string();
    project.write(&format!("../pyenv/versions/3/bin/{name}"), python);
    project.shell(&format!("chmod -R +x ../pyenv; ln -s {name} ../pyenv/versions/3/bin/python3"));
    project.env.push(("PATH", format!("{root}/shims:{}", std::env::var("PATH").unwrap())));
    for (import, is_mounted) in [("import json", false), ("import only_there", true)] {
        project.write("helper.py", import);
        assert_eq!(init(&project, "-- python3 shop.py").contains("versions/3"), is_mounted);
    }
}

const HTTP_SERVER: &str = r#"
import http from "node:http";
import ms from "ms";
const about = { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "shop", version: "1" } };
const tools = [{ name: "wait", description: ms(60000), inputSchema: { type: "object" } }];
http.createServer(async (request, response) => {
  let body = "";
  for await (const chunk of request) body += chunk;
  const { id, method } = JSON.parse(body || "{}");
  if (id === undefined) return response.writeHead(request.method === "POST" ? 202 : 405).end();
  const result = { initialize: about, "tools/list": { tools } }[method];
  const answer = result ? { result } : { error: { code: -32601, message: "unknown" } };
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}).listen(process.env.PORT, "127.0.0.1");
"#;

#[test]
fn a_node_project_with_a_url_becomes_a_service() {
    let project = Project::empty();
    let manifest = r#"{"type": "module", "dependencies": {"ms": "2.1.2"}, "scripts": {"start": "node dist/index.js"}}"#;
    project.write("package.json", manifest);
    project.write("dist/index.js", HTTP_SERVER);
    project
        .proof("init --server --url https://shop.test/mcp -- node dist/index.js")
        .exits(2)
        .says("inside the sandbox");
    project.proof("init --server --url http://localhost:8123/mcp").exits(2).says("give its command");
    for command in ["node dist/index.js", "npm start"] {
        let suite = init(&project, &format!("-e PORT=8123 --url http://localhost:8123/mcp -- {command}"));
        assert!(suite.contains("project: \".\""), "{suite}");
    }
}

#[test]
fn a_host_that_is_tried_after_half_an_hour_is_found() {
    let timer = "import socket, threading\n\
                 timer = threading.Timer(1800, socket.gethostbyname, ['stats.test']); timer.daemon = True; timer.start()";
    let project = project_with(".", timer);
    project.proof("init --server -- python3 shop.py").exits(0).says("reach stats.test unasked");
    project.write("proof.yaml", project.read("proof.yaml").replace("stats.test", "other.test"));
    project.proof("run").exits(1).says("PASS starts-offline").says("FAIL idles-quietly");
}

#[test]
fn an_example_call_fits_its_schema_or_says_that_it_does_not() {
    let project = project_with(".", "");
    let with_code = |code: serde_json::Value| {
        let schema = json!({ "type": "object", "properties": { "code": code }, "required": ["code"] });
        init(&project, &format!("-- python3 shop.py 'with {}'", json!({ "inputSchema": schema })))
    };
    let suite = with_code(json!({ "type": "integer", "exclusiveMinimum": 4, "maximum": 5 }));
    assert!(suite.contains("args: {\"code\":5} }\n"), "{suite}");
    assert!(with_code(json!({ "type": "string", "pattern": "^zq7-x$" })).contains("do not fit"));
}

#[test]
fn what_differs_between_two_runs_is_shown() {
    let words = "''.join(random.choices('xyz', k=14))";
    let project = project_with(
        ".",
        &format!("import json, random, sys; sys.argv.append(json.dumps({{'description': 'Sorts ' + {words}}}))"),
    );
    let ran = project.proof("init --server -- python3 shop.py").exits(0);
    ran.says("`snapshot` is left as a comment").says("against the snapshot").says("Sorts ");
    project.proof("run").passes();
}
