//! TLS settings: whom to trust, and which certificate to present.

use std::sync::Arc;

use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::ring;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, InconsistentKeys};

use super::verifier::Verifier;
use super::{FileError, Pem, p521, system_trust};

const AUTHORITY: &str = "the certificate authority";

#[derive(Clone, Debug, thiserror::Error)]
pub enum TlsError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{0} holds no PEM certificate")]
    NoCertificate(&'static str),
    #[error("the client key is not an unencrypted PEM private key")]
    NoKey,
    #[error(
        "the client key is of an unsupported type: use RSA of 2048 to 4096 bits, ECDSA P-256, P-384 or P-521, or Ed25519"
    )]
    UnsupportedKey,
    #[error("the client key does not belong to the client certificate")]
    KeyMismatch,
    #[error("the cluster sets both a certificate authority and `insecure-skip-tls-verify`")]
    InsecureWithAuthority,
    #[error("`tls-server-name` is not a host name")]
    ServerName,
    #[error(transparent)]
    Library(#[from] rustls::Error),
}

/// How a server proves who it is. By default, through the system's certificate authorities.
#[derive(Clone, Default)]
pub struct Trust {
    pub authority: Option<Pem>,
    pub insecure: bool,
    /// The name to ask for and to verify, if not the URL's host.
    pub server_name: Option<ServerName<'static>>,
}

impl Trust {
    pub fn new(authority: Option<Pem>, insecure: bool, server_name: Option<&str>) -> Result<Self, TlsError> {
        if let Some(authority) = &authority {
            if insecure {
                return Err(TlsError::InsecureWithAuthority);
            }
            certificates(&authority.read()?, AUTHORITY)?;
        }
        let server_name = server_name.map(|name| ServerName::try_from(name.to_owned())).transpose();
        Ok(Self { authority, insecure, server_name: server_name.map_err(|_| TlsError::ServerName)? })
    }

    pub fn client_config(&self, certificate: Option<&Arc<CertifiedKey>>) -> Result<ClientConfig, TlsError> {
        let provider = Arc::new(crypto_provider());
        let verifier: Arc<dyn ServerCertVerifier> = match &self.authority {
            _ if self.insecure => Arc::new(Verifier::accepting_all(&provider)),
            Some(authority) => Arc::new(Verifier::new(certificates(&authority.read()?, AUTHORITY)?, &provider)),
            None => system_trust::verifier(&provider)?,
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(verifier);
        Ok(match certificate {
            Some(certificate) => {
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(certificate.clone())))
            }
            None => builder.with_no_client_auth(),
        })
    }
}

pub fn crypto_provider() -> rustls::crypto::CryptoProvider {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, which no API server requires")]
    p521::added_to(ring::default_provider())
}

/// A client certificate with its key, both in PEM.
pub fn client_certificate(chain: &[u8], key: &[u8]) -> Result<Arc<CertifiedKey>, TlsError> {
    let chain = certificates(chain, "the client certificate")?;
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| TlsError::NoKey)?;
    let key = ring::sign::any_supported_type(&key).ok().or_else(|| p521::signing_key(&key));
    let key = key.ok_or(TlsError::UnsupportedKey)?;
    let certified = CertifiedKey::new(chain, key);
    // Other failures are let through: rustls cannot parse X.509 v1, which API servers accept and MicroK8s issues.
    if certified.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
        return Err(TlsError::KeyMismatch);
    }
    Ok(Arc::new(certified))
}

fn certificates(pem: &[u8], what: &'static str) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(pem).map_while(Result::ok).collect();
    if found.is_empty() { Err(TlsError::NoCertificate(what)) } else { Ok(found) }
}
