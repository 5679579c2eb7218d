//! The host's certificates, proxy and package indexes, lent to a build. None of it stays in the image.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use crate::contract::Environment;
use crate::host::engine::{ArchiveBuilder, SYSTEM_BUNDLES};

const PROXIES: [&str; 5] = ["HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY"];
const INDEXES: [&str; 13] = [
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
}

/// The host's variables of these names, in either case.
fn variables(names: &[&str]) -> Environment {
    let all =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    all.filter(|(name, _)| names.contains(&name.to_uppercase().as_str())).collect()
}

/// Docker takes these as build arguments without a declaration, and keeps them out of the image's history.
pub fn proxies() -> Environment {
    let mut proxies = variables(&PROXIES);
    // Docker 20.10 does not know this one, and would record it.
    proxies.retain(|name, _| !name.eq_ignore_ascii_case("ALL_PROXY"));
    proxies
}

impl HostSettings {
    /// `folder` is where the build will find the files.
    pub fn read(folder: &str, constraints: Option<String>) -> Self {
        let mut settings = Self { environment: variables(&[&PROXIES[..], &INDEXES].concat()), files: BTreeMap::new() };
        let home = std::env::home_dir().unwrap_or_default();
        let named = |name: &str| variables(&[name]).into_values().next().map(PathBuf::from);
        let user_config = named("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config"));

        // pip lays its files over each other, so each keeps a place of its own in that order.
        let pip = [
            Some("/etc/xdg/pip/pip.conf".into()),
            Some("/etc/pip.conf".into()),
            Some(home.join(".pip/pip.conf")),
            Some(user_config.join("pip/pip.conf")),
            named("PIP_CONFIG_FILE"),
        ];
        let pip_folders: Vec<String> = (0..pip.len()).map(|index| format!("{folder}/{index}")).collect();
        for (index, path) in pip.into_iter().enumerate() {
            settings
                .files
                .extend(path.and_then(|path| fs::read(path).ok()).map(|text| (format!("{index}/pip/pip.conf"), text)));
        }
        settings.environment.insert("XDG_CONFIG_DIRS".to_owned(), pip_folders.join(":"));
        let npmrc = fs::read(named("NPM_CONFIG_USERCONFIG").unwrap_or_else(|| home.join(".npmrc")));
        settings.lend(folder, "npmrc", npmrc.unwrap_or_default(), &["NPM_CONFIG_USERCONFIG"]);

        let configured = settings.files.values().flat_map(|text| certificate_paths(&String::from_utf8_lossy(text)));
        let paths = SYSTEM_BUNDLES
            .map(PathBuf::from)
            .into_iter()
            .chain(CERTIFICATE_VARIABLES.into_iter().filter_map(named))
            .chain(configured);
        let bundles: BTreeSet<Vec<u8>> = paths.filter_map(|path| fs::read(path).ok()).collect();
        settings.lend(folder, "certificates.pem", Vec::from_iter(bundles).join(&b'\n'), &CERTIFICATE_VARIABLES);
        settings.lend(
            folder,
            "constraints.txt",
            constraints.unwrap_or_default().into(),
            &["PIP_CONSTRAINT", "UV_CONSTRAINT"],
        );
        settings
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
        self.files.iter().try_for_each(|(name, content)| archive.add_bytes(format!("{folder}/{name}"), 0o644, content))
    }
}

/// The values of pip's `cert` and npm's `cafile`.
fn certificate_paths(config: &str) -> Vec<PathBuf> {
    let settings = config.lines().filter_map(|line| line.split_once('='));
    settings.filter(|(key, _)| ["cert", "cafile"].contains(&key.trim())).map(|(_, path)| path.trim().into()).collect()
}
