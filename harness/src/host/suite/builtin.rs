//! The suites, profiles and Dockerfiles that are embedded in the binary.

use std::io;
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, File, include_dir};

use super::node::Node;
use super::source::Source;
use super::{profile, yaml};
use crate::host::cache;
use crate::plumbing::digest;

static SCENARIOS: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");
static IMAGES: Dir = include_dir!("$CARGO_MANIFEST_DIR/images");

#[derive(Clone, Copy)]
pub enum Shelf {
    Suites,
    Profiles,
}

impl Shelf {
    fn file(self, name: &str) -> String {
        match self {
            Self::Suites => format!("{name}/proof.yaml"),
            Self::Profiles => format!("agents/{name}/profile.yaml"),
        }
    }

    /// Each name, with the first line of its file's opening comment.
    pub fn list(self) -> Vec<(&'static str, &'static str)> {
        let described = |file: &'static File| {
            let name = file.path().parent()?.file_name()?.to_str()?;
            let comment = file.contents_utf8()?.lines().next()?.trim_start_matches("# ");
            (file.path() == Path::new(&self.file(name))).then_some((name, comment))
        };
        let mut list: Vec<_> = files(&SCENARIOS).into_iter().filter_map(described).collect();
        list.sort_unstable();
        list
    }

    pub fn names(self) -> Vec<&'static str> {
        self.list().into_iter().map(|(name, _)| name).collect()
    }

    /// The named file on disk and how to refer to it, if there is one of that name.
    pub fn find(self, name: &str) -> io::Result<Option<(PathBuf, String)>> {
        if !self.names().contains(&name) {
            return Ok(None);
        }
        let file = self.file(name);
        Ok(Some((unpacked()?.join("scenarios").join(&file), format!("builtin:{file}"))))
    }
}

/// One of `Shelf::Profiles`, as it is written.
pub(super) fn profile(name: &str) -> Node {
    parse(SCENARIOS.get_file(Shelf::Profiles.file(name)).expect("the name of a built-in profile"))
}

/// The suites that together use every key.
pub(super) fn example_suites() -> Vec<Node> {
    let all = files(SCENARIOS.get_dir("reference").expect("it is embedded"));
    all.into_iter().filter(|file| file.path().extension().is_some_and(|own| own == "yaml")).map(parse).collect()
}

fn parse(file: &File) -> Node {
    let text = String::from_utf8_lossy(file.contents()).into_owned();
    yaml::parse(Source { name: String::new(), path: PathBuf::new(), text }).expect("the built-in files are YAML")
}

/// The modes of one of `Shelf::Profiles`.
pub fn modes_of(name: &str) -> Vec<String> {
    profile::mode_names(&profile(name))
}

/// The folder that holds the catalogue of `proof explore`.
pub fn catalogue() -> io::Result<PathBuf> {
    Ok(unpacked()?.join("scenarios/catalogue"))
}

fn files(folder: &'static Dir) -> Vec<&'static File<'static>> {
    let within = |entry: &'static DirEntry| match entry {
        DirEntry::Dir(folder) => files(folder),
        DirEntry::File(file) => vec![file],
    };
    folder.entries().iter().flat_map(within).collect()
}

/// Everything embedded, as files, so that a built-in suite is loaded and mounted like any other.
fn unpacked() -> io::Result<PathBuf> {
    let all = [files(&SCENARIOS), files(&IMAGES)].concat();
    let content: Vec<&[u8]> =
        all.iter().flat_map(|file| [file.path().as_os_str().as_encoded_bytes(), file.contents()]).collect();
    let parent = cache::folder("builtin")?;
    let folder = parent.join(&digest::of_bytes(content.join(&0))[..16]);
    if !folder.exists() {
        unpack(&parent, &folder).map_err(|error| cache::cannot_write(&parent, error))?;
    }
    cache::keep_in_use(&folder)?;
    Ok(folder)
}

fn unpack(parent: &Path, folder: &Path) -> io::Result<()> {
    let staging = tempfile::tempdir_in(parent)?;
    for (name, embedded) in [("scenarios", &SCENARIOS), ("images", &IMAGES)] {
        std::fs::create_dir(staging.path().join(name))?;
        embedded.extract(staging.path().join(name))?;
    }
    // Another run may have got there first, with the same content.
    std::fs::rename(&staging, folder).or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })
}
