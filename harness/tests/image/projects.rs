//! `image.project`: dependencies from the lock file, and code from the working tree.

use serde_json::json;

use crate::support::*;

const INSTALLS: &str = "install the dependencies of";

fn suite(project: &str, image: &str, command: &str) -> String {
    format!(
        "vars: {{ want: '' }}\nimage: {{ project: {project}, {image} }}\nagent: {{ command: [{command}] }}\n\
         scenarios: {{ it: {{ expect: {{ stdout: {{ contains: '{{{{ vars.want }}}}' }} }} }} }}"
    )
}

fn a_python_project_runs_from_its_working_tree(engine: &str) {
    let project = Project::empty();
    let manifest = "[project]\nname = 'greeter'\nversion = '1'\ndescription = ''\ndependencies = ['six==1.16.0']\n\
                    scripts = { greet = 'greeter:main' }\n\
                    [build-system]\nrequires = ['flit_core']\nbuild-backend = 'flit_core.buildapi'\n";
    let write_code = |word: &str| {
        project.write(
            "../app/src/greeter/__init__.py",
            format!("import six\ndef main(): print('{word}-' + six.__version__)"),
        );
    };
    project.write("../app/pyproject.toml", manifest);
    project.write("proof.yaml", suite("../app", "scripts: false", "greet"));
    write_code("one");
    project.proof(&format!("run {engine} --set want=one-1.16.0")).passes();
    write_code("two");
    project.proof(&format!("run {engine} --set want=two-1.16.0")).passes().never_says(INSTALLS);
    project.write("../app/pyproject.toml", manifest.replace("1.16.0", "1.15.0"));
    project.proof(&format!("run {engine} --set want=two-1.15.0")).passes();
}

fn an_npm_project_imports_what_its_lock_names(engine: &str) {
    let project = Project::empty();
    let scripts = json!({ "prepare": "exit 1", "postinstall": "test ! -e .env" });
    let manifest =
        json!({ "type": "module", "dependencies": { "ms": "^2.1.0" }, "workspaces": ["word"], "scripts": scripts });
    let lock = json!({ "lockfileVersion": 3, "packages": {
        "": manifest,
        "node_modules/ms": { "version": "2.1.2" },
        "node_modules/word": { "resolved": "word", "link": true },
        "word": { "version": "1.0.0" },
    } });
    project.write("package.json", manifest.to_string());
    project.write("package-lock.json", lock.to_string());
    project.write(".env", "KEY=private");
    project.write("word/package.json", r#"{"name": "word", "version": "1.0.0"}"#);
    project.write("word/index.js", "module.exports = 'one'");
    project.write("dist/index.js", "import ms from 'ms'; import word from 'word'; console.log(`${word}-${ms('1s')}`)");
    let node = if engine == DOCKER { "node: '22.11'" } else { "" };
    project.write("proof.yaml", suite(".", node, "node, /suite/dist/index.js"));
    project.proof(&format!("run {engine} --set want=one-1000")).passes();
    assert_eq!(project.latest()["packages"]["npm"]["ms"][0], "2.1.2");

    project.write("word/index.js", "module.exports = 'two'");
    project.write("node_modules/ms/index.js", "module.exports = () => 'stale'");
    project.proof(&format!("run {engine} --set want=two-1000")).passes().never_says(INSTALLS);
}

on_both_engines!(a_python_project_runs_from_its_working_tree, an_npm_project_imports_what_its_lock_names);

#[test]
fn a_folder_with_no_manifest_is_no_project() {
    Project::new(&suite(".", "", "'true'")).proof("check").exits(2).says("is not a project");
}
