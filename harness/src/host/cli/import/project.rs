//! Recognises a command that runs its author's own project, and says how to run that without the author's tools.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{file, option_and_value};
use crate::host::cli::host_paths::file_name;
use crate::host::suite::NPM_MANIFEST;

/// Options of `uv run` that change nothing once all is installed.
const IDLE_SWITCHES: &str = "-q --quiet --frozen --locked --no-sync --offline --no-dev --active --no-progress --script \
                             -s --all-packages --native-tls --isolated";
const SCRIPT_RUNNERS: [&str; 3] = ["node", "tsx", "ts-node"];

#[derive(Default)]
pub struct OwnCommand {
    pub words: Vec<String>,
    /// What the paths in `words` start from.
    pub folder: PathBuf,
    /// The project whose dependencies it needs.
    pub project: Option<PathBuf>,
    /// Python packages beside those.
    pub packages: Vec<String>,
}

pub fn recognise(words: &[String]) -> Option<OwnCommand> {
    match (file_name(&words[0]), &words[1..]) {
        ("uv", rest) => uv_run(rest),
        ("npm", rest) => npm_script(rest),
        ("npx", rest) => {
            let rest = rest.strip_prefix(&["-y".to_owned()]).unwrap_or(rest);
            let project = nearest(".".as_ref(), NPM_MANIFEST)?;
            dependencies(&project).contains(rest.first()?).then(|| in_project(rest.to_vec(), project))
        }
        (program, rest) if SCRIPT_RUNNERS.contains(&program) => {
            let script = rest.iter().map(Path::new).find(|path| path.exists())?;
            let is_own = |project: &PathBuf| !project.iter().any(|name| name == "node_modules");
            let project = nearest(script, NPM_MANIFEST).filter(is_own)?;
            Some(in_project([&[program.to_owned()], rest].concat(), project))
        }
        _ => None,
    }
}

fn in_project(words: Vec<String>, project: PathBuf) -> OwnCommand {
    OwnCommand { words, project: Some(project), ..OwnCommand::default() }
}

/// The folders at and above `path`. A stray manifest in home or above it makes no project of all that is there.
fn folders_above(path: &Path) -> Vec<PathBuf> {
    let (path, home) = (path.canonicalize().unwrap_or_default(), std::env::home_dir().unwrap_or_default());
    let is_narrow = |folder: &&Path| !home.starts_with(folder) && *folder != Path::new("/tmp");
    path.ancestors().take_while(is_narrow).map(Path::to_owned).collect()
}

fn nearest(path: &Path, manifest: &str) -> Option<PathBuf> {
    folders_above(path).into_iter().find(|folder| folder.join(manifest).is_file())
}

pub fn manifest(project: &Path, name: &str) -> Value {
    file::parse(&project.join(name)).unwrap_or_default()
}

fn dependencies(project: &Path) -> Vec<String> {
    let manifest = manifest(project, NPM_MANIFEST);
    let lists = ["dependencies", "devDependencies"].into_iter().filter_map(|list| manifest[list].as_object());
    lists.flat_map(|list| list.keys().cloned()).collect()
}

fn texts(list: &Value) -> impl Iterator<Item = String> {
    list.as_array().into_iter().flatten().filter_map(|text| Some(text.as_str()?.to_owned()))
}

/// npm would print to the server's output, and ask the registry for news, so the script's own line is run.
fn npm_script(words: &[String]) -> Option<OwnCommand> {
    let words: Vec<&str> = words.iter().map(String::as_str).filter(|word| !["-s", "--silent"].contains(word)).collect();
    let (&["run", name, ref rest @ ..] | &[name @ "start", ref rest @ ..]) = &words[..] else { return None };
    let project = nearest(".".as_ref(), NPM_MANIFEST)?;
    let manifest = manifest(&project, NPM_MANIFEST);
    let line = manifest["scripts"][name].as_str().filter(|line| !line.contains(['&', '|', ';', '$', '>', '*']))?;
    let mut words = shlex::split(line).filter(|words| words.first().is_some_and(|program| !program.contains('=')))?;
    words.extend(rest.strip_prefix(&["--"]).unwrap_or(rest).iter().map(ToString::to_string));
    Some(OwnCommand { folder: project.clone(), ..in_project(words, project) })
}

/// Gives nothing for an option that proof does not know.
fn uv_run(words: &[String]) -> Option<OwnCommand> {
    let (mut own, mut words) = (OwnCommand { folder: ".".into(), ..OwnCommand::default() }, words.iter());
    let (mut start, mut extras, mut has_run, mut has_project) = (PathBuf::new(), Vec::new(), false, true);
    own.words = loop {
        let word = words.next()?;
        let (option, given) = option_and_value(word);
        let mut value = || given.or_else(|| words.next().map(String::as_str));
        match option {
            "run" if !has_run => has_run = true,
            "--directory" => own.folder = value()?.into(),
            "--project" => start = value()?.into(),
            "--with" => own.packages.push(value()?.to_owned()),
            "--extra" => extras.push(value()?),
            "--package" | "--python" | "-p" => drop(value()?),
            "--no-project" => has_project = false,
            _ if IDLE_SWITCHES.split(' ').any(|switch| switch == option) => {}
            _ if !has_run => return None,
            "-m" | "--module" => break vec!["python".to_owned(), "-m".to_owned()],
            _ if option.starts_with('-') => return None,
            _ if word.ends_with(".py") => break vec!["python".to_owned(), word.clone()],
            _ => break vec![word.clone()],
        }
    };
    if let Some(needs) = own.words.get(1).and_then(|script| inline_metadata(&own.folder.join(script))) {
        own.packages.extend(texts(&needs["dependencies"]));
    } else if let Some(project) = nearest(&own.folder.join(start), "pyproject.toml").filter(|_| has_project) {
        let optional = &manifest(&project, "pyproject.toml")["project"]["optional-dependencies"];
        own.packages.extend(extras.into_iter().flat_map(|extra| texts(&optional[extra])));
        own.project = Some(workspace_of(&project).unwrap_or(project));
    }
    if own.words[0] == "python" && own.project.is_none() && own.packages.is_empty() {
        "python3".clone_into(&mut own.words[0]);
    }
    own.words.extend(words.cloned());
    Some(own)
}

/// A member of a workspace has no lock of its own.
fn workspace_of(project: &Path) -> Option<PathBuf> {
    let is_root = |folder: &PathBuf| manifest(folder, "pyproject.toml")["tool"]["uv"]["workspace"].is_object();
    folders_above(project).into_iter().find(is_root).filter(|_| !project.join("uv.lock").exists())
}

/// What a script says of itself in a comment, as PEP 723 has it.
fn inline_metadata(script: &Path) -> Option<Value> {
    let text = fs::read_to_string(script).ok()?;
    let mut lines = text.lines().skip_while(|line| *line != "# /// script");
    lines.next()?;
    let block = lines.take_while(|line| *line != "# ///").map(|line| line.trim_start_matches('#'));
    toml::from_str(&Vec::from_iter(block).join("\n")).ok()
}
