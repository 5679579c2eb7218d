//! A folder to run proof in, and ways to look at what it did.

use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use proof::sys;
use serde_json::Value;
use tempfile::TempDir;

pub const PROOF: &str = env!("CARGO_BIN_EXE_proof");
pub const LOCAL: &str = "--engine local";
pub const DOCKER: &str = "--engine docker --image proof-base --build-network host";
/// Not one from pyenv, whose shim takes longer to start than most fixtures take to run.
pub const PYTHON: &str = "/usr/bin/python3";
const NOBODY: u32 = 65_534;

/// Makes a test for each engine of functions that take the engine's arguments, so that a quick run can leave Docker out.
macro_rules! on_both_engines {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            fn local() {
                super::$name($crate::support::LOCAL);
            }

            #[test]
            fn docker() {
                super::$name($crate::support::DOCKER);
            }
        }
    )+};
}
pub(crate) use on_both_engines;

/// For a test that cannot be set up otherwise. It fails, and is never skipped.
#[track_caller]
pub fn require_root() {
    assert!(nix::unistd::geteuid().is_root(), "this test needs root; run scripts/test");
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub struct Project {
    folder: TempDir,
    /// What `proof` is started through.
    pub wrapper: Vec<String>,
    pub env: Vec<(&'static str, String)>,
    is_ordinary_user: bool,
}

impl Project {
    pub fn empty() -> Self {
        let folder = tempfile::Builder::new().prefix("proof tëst ").tempdir().unwrap();
        fs::create_dir(folder.path().join("suite")).unwrap();
        let cache = std::env::var("PROOF_TEST_CACHE").unwrap_or(format!("{}/cache", env!("CARGO_TARGET_TMPDIR")));
        Self { folder, wrapper: Vec::new(), env: vec![("PROOF_CACHE", cache)], is_ordinary_user: false }
    }

    /// With this suite, and the fixtures beside it.
    pub fn new(suite: &str) -> Self {
        let project = Self::empty();
        for fixture in fs::read_dir(repository("harness/tests/fixtures")).unwrap().flatten() {
            fs::copy(fixture.path(), project.path(fixture.file_name())).unwrap();
        }
        project.write("proof.yaml", suite);
        project
    }

    /// With one scenario, `it`, in which `deed.py` does one thing.
    pub fn with_deed(deed: &str) -> Self {
        Self::new(&format!("agent: {{ command: [python3, /suite/deed.py, {deed}] }}\nscenarios: {{ it: {{}} }}\n"))
    }

    /// Runs proof in a network namespace with a test host, which must see nothing.
    pub fn beside_test_host(mut self) -> Self {
        require_root();
        let host = repository("harness/tests/fixtures/test_host.py").display().to_string();
        self.wrapper.splice(0..0, ["unshare".to_owned(), "-n".to_owned(), PYTHON.to_owned(), host]);
        self
    }

    pub fn denying(mut self, what: &str) -> Self {
        require_root();
        let saboteur = repository("harness/tests/fixtures/saboteur.py").display().to_string();
        self.wrapper.extend([PYTHON.to_owned(), saboteur, "deny".to_owned(), what.to_owned()]);
        self
    }

    pub fn for_ordinary_user(mut self) -> Self {
        require_root();
        fs::copy(PROOF, self.outside("proof")).unwrap();
        for entry in walkdir::WalkDir::new(self.folder.path()) {
            chown(entry.unwrap().path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        self.env = vec![
            ("HOME", self.outside("").display().to_string()),
            ("XDG_CACHE_HOME", String::new()),
            ("PROOF_CACHE", String::new()),
        ];
        self.wrapper
            .extend(format!("setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups").split(' ').map(str::to_owned));
        self.is_ordinary_user = true;
        self
    }

    pub fn with_own_cache(mut self) -> Self {
        self.env.push(("PROOF_CACHE", self.outside("cache").display().to_string()));
        self
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.outside("suite").join(name)
    }

    /// Beside the suite's folder, not in it.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn chmod(&self, name: &str, mode: u32) {
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(mode)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn latest(&self) -> Value {
        self.json(".proof/latest/result.json")
    }

    fn command(&self, words: Vec<String>) -> Command {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(self.path("")).envs(self.env.clone()).env_remove("RUST_BACKTRACE");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        command
    }

    pub fn start(&self, arguments: &str) -> Child {
        let binary = if self.is_ordinary_user { self.outside("proof").display().to_string() } else { PROOF.to_owned() };
        self.command([self.wrapper.clone(), vec![binary], shlex::split(arguments).unwrap()].concat()).spawn().unwrap()
    }

    pub fn proof(&self, arguments: &str) -> Ran {
        finish(self.start(arguments))
    }

    /// A shell line that must succeed, with proof on its `PATH`.
    pub fn shell(&self, line: &str) -> Ran {
        let path = format!("{}:{}", Path::new(PROOF).parent().unwrap().display(), std::env::var("PATH").unwrap());
        finish(
            self.command(["bash", "-euo", "pipefail", "-c", line].map(str::to_owned).into())
                .env("PATH", path)
                .spawn()
                .unwrap(),
        )
        .exits(0)
    }

    /// Whether any file under a folder holds a text.
    pub fn holds(&self, folder: &str, text: &str) -> bool {
        let files =
            walkdir::WalkDir::new(self.path(folder)).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        let contents: Vec<Vec<u8>> = files.map(|file| fs::read(file.path()).unwrap()).collect();
        assert!(!contents.is_empty(), "{folder} has no file");
        contents.iter().any(|bytes| memchr::memmem::find(bytes, text.as_bytes()).is_some())
    }
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn finish(child: Child) -> Ran {
    let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
    Ran {
        code: status.code(),
        stdout: String::from_utf8(stdout).unwrap(),
        stderr: String::from_utf8_lossy(&stderr).into(),
    }
}

impl Ran {
    pub fn all(&self) -> String {
        format!(
            "{}{}",
            &self.stderr[self.stderr.floor_char_boundary(self.stderr.len().saturating_sub(6000))..],
            self.stdout
        )
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.all());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "no {text:?} in:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "{text:?} in:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn ends_with(self, line: &str) -> Self {
        assert_eq!(self.stdout.lines().last(), Some(line), "{}", self.all());
        self
    }

    #[track_caller]
    pub fn passes(self) -> Self {
        self.exits(0).ends_with("PASS")
    }
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[track_caller]
pub fn await_some<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(began.elapsed() < Duration::from_secs(60), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn descendants(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists
        .split_whitespace()
        .map(|child| child.parse().unwrap())
        .flat_map(|child| [vec![child], descendants(child)].concat())
        .collect()
}

/// Empty once the process has ended.
pub fn command_line(pid: u32) -> String {
    fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default()
}

/// The guest of a local run, once its subject has started.
pub fn await_guest(proof: &Child) -> u32 {
    // Every process around the guest has the subject below it too, but only the guest is a process 1.
    let is_guest = |pid: &u32| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
        status.lines().any(|line| line.starts_with("NSpid:") && line.ends_with("\t1"))
    };
    let has_subject =
        |pid: &u32| descendants(*pid).into_iter().any(|child| command_line(child).contains("/suite/deed.py"));
    await_some("the subject", || descendants(proof.id()).into_iter().filter(is_guest).find(has_subject))
}

/// For a process that cannot have gone, such as a child that nobody has waited for.
pub fn signal(pid: u32, signal: Signal) {
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid as i32), signal).unwrap();
}

/// Processes to kill later, by when their ids could be those of others.
pub struct Survivors(Vec<OwnedFd>);

impl Survivors {
    /// The list is made again once they are held, which shows that each id still meant the same process.
    pub fn hold(list: impl Fn() -> Vec<u32>) -> Self {
        let open = |pid: u32| Some((pid, sys::process::open(pid as i32).ok()?));
        let held: Vec<_> = list().into_iter().filter_map(open).collect();
        let confirmed = list();
        Self(held.into_iter().filter(|(pid, _)| confirmed.contains(pid)).map(|(_, process)| process).collect())
    }

    pub fn kill(self) {
        for process in &self.0 {
            let sent = sys::process::signal(process, Signal::SIGKILL);
            assert!(matches!(sent, Ok(()) | Err(nix::errno::Errno::ESRCH)), "{sent:?}");
        }
    }
}
