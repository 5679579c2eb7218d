//! The sandbox's file system: the host's system folders read-only, a made-up `/etc`, and nothing else of the host.

use std::fs::{self, File};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sched::{CloneFlags, unshare};
use nix::sys::signal::{Signal, kill, raise};
use nix::sys::stat::{Mode, umask};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::{chdir, pivot_root};

use super::{Jail, Purpose};
use crate::contract::layout::{self, HOST_NAME, SUBJECT_ID};
use crate::contract::{AUTHORITY_FILE, DOWNLOADS};
use crate::host::engine::trust;
use crate::sys::mount::Tree;
use crate::sys::process::fork;

/// Public parts of `/etc` that installed programs need. A name also stands for those that it begins, with a version.
const ETC: [&str; 18] = [
    "alternatives",
    "ca-certificates",
    "crypto-policies",
    "fonts",
    "ld.so.cache",
    "mime.types",
    "os-release",
    "perl",
    "pki/ca-trust",
    "pki/tls/cert.pem",
    "pki/tls/certs",
    "protocols",
    "services",
    "ssl/cert.pem",
    "ssl/certs",
    "ssl/openssl.cnf",
    "terminfo",
    "debian_version",
];
const ETC_VERSIONED: [&str; 2] = ["java", "python3"];
const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
/// Where the new root is put together. Only this mount namespace sees it.
const STAGING: &str = "/tmp";
const NONE: Option<&str> = None;

pub fn executable() -> PathBuf {
    Path::new(layout::PROOF).join("proof")
}

/// What comes from the host, by its path in the sandbox.
pub struct Root {
    links: Vec<(PathBuf, PathBuf)>,
    trees: Vec<Bound>,
    etc_files: Vec<(&'static str, Vec<u8>)>,
}

struct Bound {
    tree: Tree,
    target: PathBuf,
    is_folder: bool,
}

impl Root {
    /// Takes hold of the host's parts while they are still in sight.
    pub fn gather(jail: &Jail) -> Result<Self> {
        let mut root = Self { links: Vec::new(), trees: Vec::new(), etc_files: etc_files(jail.purpose) };
        let is_versioned = |path: &PathBuf| {
            ETC_VERSIONED.iter().any(|name| path.to_string_lossy().starts_with(&format!("/etc/{name}")))
        };
        let versioned = fs::read_dir("/etc")?.filter_map(|entry| Some(entry.ok()?.path())).filter(is_versioned);
        let etc = ETC.iter().map(|name| Path::new("/etc").join(name)).chain(versioned);
        let devices = DEVICES.iter().map(|name| Path::new("/dev").join(name));
        for path in layout::SYSTEM.iter().map(PathBuf::from).chain(etc).chain(devices).filter(|path| path.exists()) {
            match path.read_link() {
                Ok(target) if path.parent() == Some(Path::new("/")) => root.links.push((path, target)),
                _ => root.bind(&path, &path, |tree| tree.make_read_only())?,
            }
        }
        let users = [(&jail.executable, executable())]
            .into_iter()
            .chain(jail.suite.iter().map(|suite| (suite, layout::SUITE.into())));
        let mut mounts: Vec<_> = jail.mounts.iter().map(|path| (path, path.clone())).collect();
        mounts.sort();
        for (source, target) in users.chain(mounts) {
            root.bind(source, &target, |tree| {
                // Not every file system can do this. The subject then reads what others may.
                if jail.is_privileged {
                    let _ = show_as_subjects(tree, source);
                }
                tree.make_read_only()
            })?;
        }
        if let Some(subject) = &jail.subject {
            if subject.join(Path::new(layout::PROJECT_MODULES).strip_prefix(layout::SUBJECT)?).exists() {
                root.links.push(("/node_modules".into(), layout::PROJECT_MODULES.into()));
            }
            root.bind(subject, layout::SUBJECT.as_ref(), |tree| {
                if jail.purpose == Purpose::Setup { Ok(()) } else { tree.make_read_only() }
            })?;
        }
        if let Some(downloads) = &jail.downloads {
            root.bind(downloads, DOWNLOADS.as_ref(), |_| Ok(()))?;
        }
        Ok(root)
    }

    fn bind(&mut self, source: &Path, target: &Path, adjust: impl FnOnce(&Tree) -> nix::Result<()>) -> Result<()> {
        let tree = Tree::copy(source).and_then(|tree| adjust(&tree).map(|()| tree));
        let tree = tree.with_context(|| format!("cannot mount {}", source.display()))?;
        self.trees.push(Bound { tree, target: target.to_owned(), is_folder: source.is_dir() });
        Ok(())
    }

    /// Builds the root and leaves the host's behind.
    pub fn enter(self, jail: &Jail) -> Result<()> {
        umask(Mode::from_bits_truncate(0o022));
        let staged = |path: &Path| Path::new(STAGING).join(path.strip_prefix("/").unwrap_or(path));
        new_mount("tmpfs", STAGING.as_ref(), "mode=755")?;
        let is_setup = jail.purpose == Purpose::Setup;
        let scratch = if is_setup { "mode=1777".to_owned() } else { jail.limits.tmpfs_options().join(",") };
        for folder in layout::SCRATCH.iter().chain(is_setup.then_some(&layout::SUITE)) {
            new_mount("tmpfs", &staged(folder.as_ref()), &scratch)?;
        }
        new_mount("devpts", &staged("/dev/pts".as_ref()), "newinstance,ptmxmode=666,mode=620")?;
        mount_proc(&staged("/proc".as_ref()))?;
        for folder in ["/etc", "/var", layout::SUBJECT] {
            fs::create_dir_all(staged(folder.as_ref()))?;
        }
        for (name, text) in self.etc_files {
            fs::write(staged(&Path::new("/etc").join(name)), text)?;
        }
        let own_links = [
            ("/dev/fd", "/proc/self/fd"),
            ("/dev/stdin", "fd/0"),
            ("/dev/stdout", "fd/1"),
            ("/dev/stderr", "fd/2"),
            ("/dev/ptmx", "pts/ptmx"),
            ("/var/tmp", "../tmp"),
        ];
        for (path, target) in self.links.into_iter().chain(own_links.map(|(path, target)| (path.into(), target.into())))
        {
            symlink(target, staged(&path))?;
        }
        for Bound { tree, target, is_folder } in self.trees {
            let point = staged(&target);
            fs::create_dir_all(if is_folder { &point } else { point.parent().unwrap_or(&point) })?;
            if !is_folder {
                File::create(&point)?;
            }
            tree.attach(&point).with_context(|| format!("cannot mount {}", target.display()))?;
        }
        for folder in jail.hidden.iter().map(|folder| staged(folder)).filter(|path| path.is_dir() && !path.is_symlink())
        {
            mount(Some("tmpfs"), &folder, Some("tmpfs"), MsFlags::MS_RDONLY, NONE).context("cannot hide a folder")?;
        }
        chdir(STAGING)?;
        pivot_root(".", ".").context("cannot change the root")?;
        umount2(".", MntFlags::MNT_DETACH).context("cannot leave the host's root")?;
        Ok(chdir("/")?)
    }
}

/// Mounts the file that the guest will write its authority to over each file of trusted certificates.
pub fn trust_the_authority(jail: &Jail) -> Result<()> {
    File::create(AUTHORITY_FILE)?;
    for bundle in trust::bundles(&jail.mounts).iter().filter_map(|bundle| bundle.canonicalize().ok()) {
        let authority = Tree::copy(AUTHORITY_FILE.as_ref())?;
        authority.make_read_only().and_then(|()| authority.attach(&bundle))?;
    }
    Ok(())
}

/// Makes the root read-only, and the parts of `/proc` that act on the host.
pub fn seal() -> Result<()> {
    for path in ["/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus", "/proc/fs"]
        .map(Path::new)
        .into_iter()
        .filter(|path| path.exists())
    {
        let covered = Tree::copy(path).and_then(|tree| tree.make_read_only().and_then(|()| tree.attach(path)));
        covered.with_context(|| format!("cannot protect {}", path.display()))?;
    }
    let flags = MsFlags::MS_REMOUNT | MsFlags::MS_BIND | MsFlags::MS_RDONLY | MsFlags::MS_NOSUID;
    mount(NONE, "/", NONE, flags, NONE).context("cannot make the root read-only")
}

pub fn mount_proc(target: &Path) -> Result<()> {
    new_mount("proc", target, "")
}

fn new_mount(kind: &str, target: &Path, options: &str) -> Result<()> {
    fs::create_dir_all(target)?;
    mount(Some(kind), target, Some(kind), MsFlags::MS_NOSUID, Some(options))
        .with_context(|| format!("cannot mount {kind}"))
}

fn etc_files(purpose: Purpose) -> Vec<(&'static str, Vec<u8>)> {
    let hosts_own = |name: &str| fs::read(Path::new("/etc").join(name)).ok().filter(|_| purpose == Purpose::Setup);
    let hosts = format!("127.0.0.1 localhost\n::1 localhost\n127.0.0.1 {HOST_NAME}\n");
    vec![
        ("passwd", format!("root:x:0:0::/root:/bin/sh\n{}", layout::passwd_line()).into()),
        ("group", format!("root:x:0:\n{}", layout::group_line()).into()),
        ("hostname", format!("{HOST_NAME}\n").into()),
        ("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n".into()),
        ("hosts", [hosts.into(), hosts_own("hosts").unwrap_or_default()].concat()),
        ("resolv.conf", hosts_own("resolv.conf").unwrap_or_else(|| "nameserver 127.0.0.1\n".into())),
    ]
}

/// Lets the subject read what the owner of `source` can, such as a suite that was saved under umask 077.
fn show_as_subjects(tree: &Tree, source: &Path) -> Result<()> {
    let owner = source.metadata()?;
    // A mount takes its id map from a user namespace, and only a process can make one.
    let Some(holder) = fork()? else {
        let _ = nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)
            .and_then(|()| unshare(CloneFlags::CLONE_NEWUSER))
            .and_then(|()| raise(Signal::SIGSTOP));
        std::process::exit(0);
    };
    let mapped = (|| {
        waitpid(holder, Some(WaitPidFlag::WUNTRACED))?;
        fs::write(format!("/proc/{holder}/uid_map"), format!("{} {SUBJECT_ID} 1", owner.uid()))?;
        fs::write(format!("/proc/{holder}/gid_map"), format!("{} {SUBJECT_ID} 1", owner.gid()))?;
        Ok(tree.map_ids(File::open(format!("/proc/{holder}/ns/user"))?.as_fd())?)
    })();
    kill(holder, Signal::SIGKILL).and_then(|()| waitpid(holder, None))?;
    mapped
}
