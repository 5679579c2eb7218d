//! The host's certificates, proxy and package indexes, lent to a build. None of it stays in the image.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use regex::{Captures, Regex};

use crate::contract::Environment;
use crate::host::engine::{ArchiveBuilder, SYSTEM_BUNDLES, walk};

const PROXIES: [&str; 5] = ["HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY"];
const INDEXES: [&str; 14] = [
    "PIP_NO_INDEX",
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
    "PIP_TRUSTED_HOST",
    "PIP_PROXY",
    "PIP_DEFAULT_TIMEOUT",
    "UV_INDEX",
    "UV_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "UV_EXTRA_INDEX_URL",
    "UV_INSECURE_HOST",
    "NPM_CONFIG_REGISTRY",
    "GOPROXY",
    "GONOSUMDB",
];
const CERTIFICATE_VARIABLES: [&str; 8] = [
    "SSL_CERT_FILE",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "NPM_CONFIG_CAFILE",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
];

pub struct HostSettings {
    pub environment: Environment,
    files: BTreeMap<String, Vec<u8>>,
    /// Folders of packages, by the name that each is lent under.
    folders: BTreeMap<String, PathBuf>,
}

/// The host's variables of these names, in either case.
fn variables(names: &[&str]) -> Environment {
    variables_where(|name| names.contains(&name))
}

fn path_in_variable(name: &str) -> Option<PathBuf> {
    variables(&[name]).into_values().next().map(PathBuf::from)
}

fn variables_where(is_wanted: impl Fn(&str) -> bool) -> Environment {
    let all =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    all.filter(|(name, _)| is_wanted(&name.to_uppercase())).collect()
}

/// Docker takes these as build arguments without a declaration, and keeps them out of the image's history.
pub fn proxies() -> Environment {
    let mut proxies = variables(&PROXIES);
    // Docker 20.10 does not know this one, and would record it.
    proxies.retain(|name, _| !name.eq_ignore_ascii_case("ALL_PROXY"));
    proxies
}

impl HostSettings {
    /// `folder` is where the build will find the files. `recipe` is its text, in which it may name hosts to log in to.
    pub fn read(folder: &str, constraints: Option<String>, recipe: &str) -> Self {
        let is_uv_login =
            |name: &str| name.starts_with("UV_INDEX_") && (name.ends_with("_USERNAME") || name.ends_with("_PASSWORD"));
        let environment =
            variables_where(|name| PROXIES.contains(&name) || INDEXES.contains(&name) || is_uv_login(name));
        let mut settings = Self { environment, files: BTreeMap::new(), folders: BTreeMap::new() };
        settings.lend_links(folder, "PIP_FIND_LINKS", ' ');
        settings.lend_links(folder, "UV_FIND_LINKS", ',');
        let home = std::env::home_dir().unwrap_or_default();
        settings.lend_pip_config(folder, &home);
        let npmrc =
            fs::read_to_string(path_in_variable("NPM_CONFIG_USERCONFIG").unwrap_or_else(|| home.join(".npmrc")));
        settings.lend(folder, "npmrc", with_variables(&npmrc.unwrap_or_default()).into(), &["NPM_CONFIG_USERCONFIG"]);
        // These two look into what has been lent so far.
        settings.lend_logins(folder, &home, recipe);
        settings.lend_certificates(folder);
        settings.lend(
            folder,
            "constraints.txt",
            constraints.unwrap_or_default().into(),
            &["PIP_CONSTRAINT", "UV_CONSTRAINT"],
        );
        settings
    }

    /// pip lays its files over each other, so each keeps a place of its own in that order.
    fn lend_pip_config(&mut self, folder: &str, home: &Path) {
        let user_config = path_in_variable("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config"));
        let pip = [
            Some("/etc/xdg/pip/pip.conf".into()),
            Some("/etc/pip.conf".into()),
            Some(home.join(".pip/pip.conf")),
            Some(user_config.join("pip/pip.conf")),
            path_in_variable("PIP_CONFIG_FILE"),
        ];
        let pip_folders: Vec<String> = (0..pip.len()).map(|index| format!("{folder}/{index}")).collect();
        for (index, path) in pip.into_iter().enumerate() {
            self.files
                .extend(path.and_then(|path| fs::read(path).ok()).map(|text| (format!("{index}/pip/pip.conf"), text)));
        }
        self.environment.insert("XDG_CONFIG_DIRS".to_owned(), pip_folders.join(":"));
    }

    fn lend_logins(&mut self, folder: &str, home: &Path, recipe: &str) {
        let files = self.files.values().map(|text| String::from_utf8_lossy(text).into_owned());
        let addresses = Vec::from_iter(files.chain(self.environment.values().cloned())).join(" ") + " " + recipe;
        let netrc = fs::read_to_string(path_in_variable("NETRC").unwrap_or_else(|| home.join(".netrc")));
        self.lend(folder, "netrc", logins_for(&addresses, &netrc.unwrap_or_default()).into(), &["NETRC"]);
    }

    fn lend_certificates(&mut self, folder: &str) {
        let configured = self.files.values().flat_map(|text| certificate_paths(&String::from_utf8_lossy(text)));
        let paths = SYSTEM_BUNDLES
            .map(PathBuf::from)
            .into_iter()
            .chain(CERTIFICATE_VARIABLES.into_iter().filter_map(path_in_variable))
            .chain(configured);
        let bundles: BTreeSet<Vec<u8>> = paths.filter_map(|path| fs::read(path).ok()).collect();
        self.lend(folder, "certificates.pem", Vec::from_iter(bundles).join(&b'\n'), &CERTIFICATE_VARIABLES);
    }

    /// The variable lists URLs and folders. A folder is lent as a copy.
    fn lend_links(&mut self, folder: &str, variable: &str, separator: char) {
        let mut links = Vec::new();
        for link in std::env::var(variable).unwrap_or_default().split(separator).map(str::trim) {
            let path = Path::new(link.strip_prefix("file://").unwrap_or(link));
            if path.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
                let name = format!("links-{}", self.folders.len());
                links.push(format!("{folder}/{name}"));
                self.folders.insert(name, path.to_owned());
            } else if link.starts_with("http://") || link.starts_with("https://") {
                links.push(link.to_owned());
            }
        }
        if !links.is_empty() {
            self.environment.insert(variable.to_owned(), links.join(&separator.to_string()));
        }
    }

    fn lend(&mut self, folder: &str, name: &str, content: Vec<u8>, variables: &[&str]) {
        if !content.is_empty() {
            self.environment
                .extend(variables.iter().map(|variable| ((*variable).to_owned(), format!("{folder}/{name}"))));
            self.files.insert(name.to_owned(), content);
        }
    }

    /// Adds the files, and `env`, a script that exports the variables.
    pub fn add_to(&self, archive: &mut ArchiveBuilder, folder: &str) -> Result<()> {
        let mut script = String::new();
        for (name, value) in &self.environment {
            script += &format!("export {name}={}\n", shlex::try_quote(value)?);
        }
        archive.add_bytes(format!("{folder}/env"), 0o644, script.as_bytes())?;
        for (name, packages) in &self.folders {
            walk(packages, &Path::new(folder).join(name), |_| false)?.iter().try_for_each(|item| archive.add(item))?;
        }
        self.files.iter().try_for_each(|(name, content)| archive.add_bytes(format!("{folder}/{name}"), 0o644, content))
    }
}

/// Fills in `${NAME}` and `${NAME?}` as npm would, since the build does not get the host's variables.
fn with_variables(npmrc: &str) -> String {
    let variable = Regex::new(r"\\?\$\{(?<name>[^${}?]+)(?<optional>\?)?\}").expect("a valid regex");
    let filled = variable.replace_all(npmrc, |found: &Captures| match std::env::var(&found["name"]) {
        _ if found[0].starts_with('\\') => found[0].to_owned(),
        Ok(value) => value,
        Err(_) if found.name("optional").is_some() => String::new(),
        Err(_) => found[0].to_owned(),
    });
    filled.into_owned()
}

/// The entries of a `.netrc` for the hosts in `addresses`. Any package's install script could read the others.
fn logins_for(addresses: &str, netrc: &str) -> String {
    let hosts: BTreeSet<&str> = addresses.split(|own: char| !own.is_alphanumeric() && !".-_".contains(own)).collect();
    let entry = Regex::new(
        r#"(?:^|\s)machine\s+(?<host>[^\s:]+)\S*(?:\s+(?:login|user|password|account)\s+(?:"(?:\\.|[^"])*"|\S+))+"#,
    );
    let lines: Vec<&str> = netrc.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
    let (entry, netrc) = (entry.expect("a valid regex"), lines.join("\n"));
    let wanted = entry.captures_iter(&netrc).filter(|found| hosts.contains(&found["host"]));
    wanted.map(|found| found[0].trim().to_owned() + "\n").collect()
}

/// The values of pip's `cert` and npm's `cafile`.
fn certificate_paths(config: &str) -> Vec<PathBuf> {
    let settings = config.lines().filter_map(|line| line.split_once('='));
    settings.filter(|(key, _)| ["cert", "cafile"].contains(&key.trim())).map(|(_, path)| path.trim().into()).collect()
}
