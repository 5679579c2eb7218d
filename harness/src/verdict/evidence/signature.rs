//! SSH signatures (SSHSIG) over the manifest, as `ssh-keygen -Y sign -n proof` makes them.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use ssh_key::{HashAlg, LineEnding, PrivateKey, PublicKey, SshSig};

const NAMESPACE: &str = "proof";

pub struct SigningKey(PrivateKey);

impl SigningKey {
    pub fn read(path: &Path) -> Result<Self> {
        let context = || format!("cannot read {} as an OpenSSH private key", path.display());
        let key = PrivateKey::from_openssh(std::fs::read(path).with_context(context)?).with_context(context)?;
        ensure!(!key.is_encrypted(), "{} has a passphrase; use a key without one", path.display());
        let key = Self(key);
        // A key that cannot sign should stop the run before it starts, not after it.
        key.sign(b"").with_context(|| format!("cannot sign with {}", path.display()))?;
        Ok(key)
    }

    pub fn sign(&self, manifest: &[u8]) -> Result<String> {
        Ok(self.0.sign(NAMESPACE, HashAlg::Sha512, manifest)?.to_pem(LineEnding::LF)?)
    }
}

pub fn read_public_key(path: &Path) -> Result<PublicKey> {
    let context = || format!("cannot read {} as an OpenSSH public key", path.display());
    PublicKey::from_openssh(&std::fs::read_to_string(path).with_context(context)?).with_context(context)
}

/// Checks a signature and gives its signer's fingerprint. Without `trusted`, that says nothing of who the signer is.
pub fn check(signature: &[u8], manifest: &[u8], trusted: Option<&PublicKey>) -> Result<String> {
    let parsed = SshSig::from_pem(signature).context("the signature is damaged")?;
    ensure!(parsed.to_pem(LineEnding::LF)?.as_bytes() == signature, "the signature file was changed");
    let signer = PublicKey::from(parsed.public_key().clone());
    let fingerprint = signer.fingerprint(HashAlg::Sha256).to_string();
    ensure!(
        trusted.is_none_or(|trusted| trusted.key_data() == signer.key_data()),
        "the evidence is signed by {fingerprint}, not by the given key"
    );
    signer.verify(NAMESPACE, manifest, &parsed).ok().context("the signature does not fit the manifest")?;
    Ok(fingerprint)
}
