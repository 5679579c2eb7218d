//! The certificate authority of one scenario. Its key never leaves the guest's memory.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose, PKCS_ECDSA_P256_SHA256, SanType, date_time_ymd,
};
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::{NamedGroup, ServerConfig, crypto};

use crate::guest::lock;

/// A subject can make up names without end.
const MAX_KEPT_CERTIFICATES: usize = 256;
/// A client that offers one of these is asked to use it. On loopback, that round trip costs less than P-384 does.
const FAST_GROUPS: [NamedGroup; 2] = [NamedGroup::X25519, NamedGroup::secp256r1];

/// A name, its address, and whether the client offers a fast group.
type Audience = (String, Ipv4Addr, bool);

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    issued: Mutex<HashMap<Audience, Arc<ServerConfig>>>,
}

impl Authority {
    pub fn new() -> Result<Self> {
        let mut params = parameters("proof sandbox authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        Ok(Self { issuer: CertifiedIssuer::self_signed(params, new_key()?)?, issued: Mutex::default() })
    }

    /// Some clients take a bundle of less than a kilobyte for a damaged one.
    pub fn certificate_pem(&self) -> String {
        "# The authority that proof made for this scenario.\n".repeat(40) + &self.issuer.pem()
    }

    /// TLS settings with a certificate for a name, and for its address, which some clients check in its place.
    pub fn server_for(&self, name: &str, address: Ipv4Addr, offered: &[NamedGroup]) -> Result<Arc<ServerConfig>> {
        let has_fast_group = offered.iter().any(|group| FAST_GROUPS.contains(group));
        let (mut issued, key) = (lock(&self.issued), (name.to_owned(), address, has_fast_group));
        if let Some(config) = issued.get(&key) {
            return Ok(config.clone());
        }
        if issued.len() >= MAX_KEPT_CERTIFICATES {
            issued.clear();
        }
        let config = Arc::new(self.issue(name, address, has_fast_group)?);
        issued.insert(key, config.clone());
        Ok(config)
    }

    fn issue(&self, name: &str, address: Ipv4Addr, has_fast_group: bool) -> Result<ServerConfig> {
        let mut params = parameters("proof sandbox host");
        params.subject_alt_names = vec![SanType::DnsName(name.try_into()?), SanType::IpAddress(address.into())];
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python 3.13 and later refuse a certificate without these two.
        params.use_authority_key_identifier_extension = true;
        params.is_ca = IsCa::ExplicitNoCa;
        let key = new_key()?;
        let certificate = params.signed_by(&key, &self.issuer)?;
        #[expect(deprecated, reason = "it lacks post-quantum algorithms, and these connections never leave loopback")]
        let mut algorithms = crypto::ring::default_provider();
        algorithms.kx_groups.retain(|group| !has_fast_group || FAST_GROUPS.contains(&group.name()));
        let mut config = ServerConfig::builder_with_provider(Arc::new(algorithms))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec(), b"http/1.0".to_vec()];
        config.send_tls13_tickets = 0;
        Ok(config)
    }
}

/// Every TLS 1.3 client must take P-256, and OpenSSL checks it ten times as fast as rcgen's default, P-384.
fn new_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?)
}

/// Valid wherever virtual time takes the subject's clock.
fn parameters(common_name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params.not_before = date_time_ymd(1975, 1, 1);
    params.not_after = date_time_ymd(9999, 1, 1);
    params
}
