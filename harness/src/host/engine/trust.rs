//! The files of trusted certificates. Under inspection each shows the scenario's authority, for the clients that read
//! no variable or were started without any.

use std::path::{Path, PathBuf};

use crate::contract::layout::SUBJECT;

/// Of Debian and Alpine, of Fedora, of SUSE, and of other TLS libraries than OpenSSL.
pub const SYSTEM_BUNDLES: [&str; 5] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];
const PYTHON_MINOR_VERSIONS: std::ops::Range<u8> = 8..20;

/// Where they may be: the system's, and those of Python's `certifi` in the system, the subject and the mounts.
pub fn bundles(mounts: &[PathBuf]) -> Vec<PathBuf> {
    let mut bundles = Vec::from(SYSTEM_BUNDLES.map(PathBuf::from));
    for prefix in ["/usr", "/usr/local", SUBJECT].map(Path::new).into_iter().chain(mounts.iter().map(PathBuf::as_path))
    {
        for minor in PYTHON_MINOR_VERSIONS {
            let folders = ["site-packages", "dist-packages"];
            bundles
                .extend(folders.map(|folder| prefix.join(format!("lib/python3.{minor}/{folder}/certifi/cacert.pem"))));
        }
    }
    bundles
}
