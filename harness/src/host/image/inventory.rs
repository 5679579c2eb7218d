//! Which Python, npm and Debian packages a set of files holds. Nothing of the subject is run to find out.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use walkdir::WalkDir;

use crate::contract::layout::SUBJECT;
use crate::contract::{Packages, Versions};

const MAX_RECORD_BYTES: u64 = 64 << 20;
const DPKG_STATUS: &str = "var/lib/dpkg/status";

#[derive(Clone, Copy)]
enum Record {
    Python,
    Npm,
    Debian,
}

impl Record {
    fn at(path: &Path) -> Option<Self> {
        let names: Vec<&str> = path.iter().rev().filter_map(|name| name.to_str()).collect();
        match names[..] {
            // A copy inside another package is that package's business.
            [_, _, "_vendor", ..] => None,
            ["METADATA", folder, ..] if folder.ends_with(".dist-info") => Some(Self::Python),
            ["PKG-INFO", folder, "site-packages" | "dist-packages", ..] if folder.ends_with(".egg-info") => {
                Some(Self::Python)
            }
            ["package.json", _, "node_modules", ..] => Some(Self::Npm),
            ["package.json", _, scope, "node_modules", ..] if scope.starts_with('@') => Some(Self::Npm),
            ["status", "dpkg", "lib", "var", ..] | [_, "status.d", "dpkg", "lib", "var", ..] => Some(Self::Debian),
            _ => None,
        }
    }

    fn add(self, packages: &mut Packages, file: impl Read) -> io::Result<()> {
        let mut bytes = Vec::new();
        file.take(MAX_RECORD_BYTES).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        match self {
            Self::Python => {
                insert(&mut packages.python, field(&text, "Name:").map(Packages::python_name), field(&text, "Version:"))
            }
            Self::Npm => {
                let manifest: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
                insert(&mut packages.npm, manifest["name"].as_str().map(str::to_owned), manifest["version"].as_str());
            }
            Self::Debian => {
                // Each local run reads the host's list, and `str::split` is several times slower than this.
                let mut start = 0;
                for end in memchr::memmem::find_iter(text.as_bytes(), "\n\n").chain([text.len()]) {
                    let stanza = &text[std::mem::replace(&mut start, end)..end];
                    if field(stanza, "Status:").is_none_or(|status| status.ends_with(" installed")) {
                        let name = field(stanza, "Package:").map(str::to_owned);
                        insert(&mut packages.debian, name, field(stanza, "Version:"));
                    }
                }
            }
        }
        Ok(())
    }
}

fn field<'a>(headers: &'a str, name: &str) -> Option<&'a str> {
    headers.lines().find_map(|line| line.strip_prefix(name)).map(str::trim)
}

fn insert(versions: &mut Versions, name: Option<String>, version: Option<&str>) {
    if let Some((name, version)) = name.zip(version) {
        versions.entry(name).or_default().insert(version.to_owned());
    }
}

/// What proof cannot read here, the subject cannot use either.
pub fn add_folder(packages: &mut Packages, folder: &Path) {
    let entries = WalkDir::new(folder).into_iter().filter_entry(|entry| entry.file_name() != "__pycache__").flatten();
    for entry in entries.filter(|entry| entry.file_type().is_file()) {
        let _ =
            Record::at(entry.path()).map(|record| File::open(entry.path()).and_then(|file| record.add(packages, file)));
    }
}

/// The local engine's root is the host's. Other distributions have no such list.
pub fn add_host(packages: &mut Packages) {
    let _ = File::open(Path::new("/").join(DPKG_STATUS)).and_then(|file| Record::Debian.add(packages, file));
}

/// Of a whole image. If `setup` has made a Python environment, the base's own packages are not the subject's.
pub fn of_archive(archive: impl Read) -> io::Result<Packages> {
    let (mut base, mut subject) = (Packages::default(), Packages::default());
    for entry in tar::Archive::new(archive).entries()? {
        let entry = entry?;
        let path = Path::new("/").join(entry.path()?);
        match Record::at(&path) {
            Some(record @ Record::Python) if path.starts_with(SUBJECT) => record.add(&mut subject, entry)?,
            Some(record) => record.add(&mut base, entry)?,
            None => {}
        }
    }
    Ok(if subject.python.is_empty() { base } else { Packages { python: subject.python, ..base } })
}
