//! The curve P-521, which Go has and ring lacks: for certificates, client keys and the key exchange.
//!
//! rustls's aws-lc-rs provider is no way out. It lacks the key exchange, without which a server of TLS 1.2 will not use a
//! certificate on this curve.

use std::sync::{Arc, OnceLock};

use p521::ecdh::EphemeralSecret;
use p521::ecdsa::signature::Signer as _;
use p521::ecdsa::signature::hazmat::PrehashVerifier;
use p521::ecdsa::{self, Signature, VerifyingKey};
use p521::elliptic_curve::Generate;
use p521::pkcs8::DecodePrivateKey;
use p521::{PublicKey, Sec1Point, SecretKey};
use rustls::crypto::{ActiveKeyExchange, CryptoProvider, SharedSecret, SupportedKxGroup, WebPkiSupportedAlgorithms};
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, PrivateKeyDer, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer,
    alg_id,
};
use rustls::sign::{Signer, SigningKey, public_key_to_spki};
use rustls::{Error, NamedGroup, PeerMisbehaved, SignatureAlgorithm, SignatureScheme};
use sha2::{Digest, Sha256, Sha384, Sha512};

const SCHEME: SignatureScheme = SignatureScheme::ECDSA_NISTP521_SHA512;

/// The curve is offered last, so a server that can do without it does.
pub fn added_to(mut provider: CryptoProvider) -> CryptoProvider {
    static ALGORITHMS: OnceLock<WebPkiSupportedAlgorithms> = OnceLock::new();
    provider.signature_verification_algorithms = *ALGORITHMS.get_or_init(|| {
        let WebPkiSupportedAlgorithms { all, mapping } = provider.signature_verification_algorithms;
        let mut mapping: Vec<_> = mapping.iter().map(|(scheme, algorithms)| (*scheme, algorithms.to_vec())).collect();
        mapping.push((SCHEME, Vec::new()));
        // In TLS 1.2 a scheme names only the hash. TLS 1.3 takes the first algorithm of each.
        for (scheme, algorithms) in &mut mapping {
            match *scheme {
                SignatureScheme::ECDSA_NISTP256_SHA256 => algorithms.push(&Ecdsa::Sha256),
                SignatureScheme::ECDSA_NISTP384_SHA384 => algorithms.push(&Ecdsa::Sha384),
                SCHEME => algorithms.push(&Ecdsa::Sha512),
                _ => {}
            }
        }
        WebPkiSupportedAlgorithms {
            all: [all, &[&Ecdsa::Sha256, &Ecdsa::Sha384, &Ecdsa::Sha512]].concat().leak(),
            mapping: Vec::from_iter(mapping.into_iter().map(|(scheme, it)| (scheme, &*it.leak()))).leak(),
        }
    });
    // In TLS 1.2 a server uses a certificate only if its curve is among those of the key exchange.
    provider.kx_groups.push(&Ecdh);
    provider
}

/// `None` for a key of any other type.
pub fn signing_key(der: &PrivateKeyDer<'_>) -> Option<Arc<dyn SigningKey>> {
    let key = match der {
        PrivateKeyDer::Sec1(der) => SecretKey::from_sec1_der(der.secret_sec1_der()).ok()?,
        PrivateKeyDer::Pkcs8(der) => SecretKey::from_pkcs8_der(der.secret_pkcs8_der()).ok()?,
        _ => return None,
    };
    Some(Arc::new(ClientKey(key.into())))
}

#[derive(Debug)]
enum Ecdsa {
    Sha256,
    Sha384,
    Sha512,
}

impl SignatureVerificationAlgorithm for Ecdsa {
    fn verify_signature(&self, public_key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        let digest = match self {
            Self::Sha256 => Sha256::digest(message).to_vec(),
            Self::Sha384 => Sha384::digest(message).to_vec(),
            Self::Sha512 => Sha512::digest(message).to_vec(),
        };
        VerifyingKey::from_sec1_bytes(public_key)
            .and_then(|key| key.verify_prehash(&digest, &Signature::from_der(signature)?))
            .map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_P521
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        match self {
            Self::Sha256 => alg_id::ECDSA_SHA256,
            Self::Sha384 => alg_id::ECDSA_SHA384,
            Self::Sha512 => alg_id::ECDSA_SHA512,
        }
    }
}

#[derive(Clone, Debug)]
struct ClientKey(ecdsa::SigningKey);

impl SigningKey for ClientKey {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        offered.contains(&SCHEME).then(|| Box::new(self.clone()) as _)
    }

    fn public_key(&self) -> Option<SubjectPublicKeyInfoDer<'_>> {
        Some(public_key_to_spki(&alg_id::ECDSA_P521, self.0.verifying_key().to_sec1_point(false)))
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        SignatureAlgorithm::ECDSA
    }
}

impl Signer for ClientKey {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        let signature: Signature = self.0.try_sign(message).map_err(|error| Error::General(error.to_string()))?;
        Ok(signature.to_der().as_bytes().to_vec())
    }

    fn scheme(&self) -> SignatureScheme {
        SCHEME
    }
}

#[derive(Debug)]
struct Ecdh;

struct KeyShare(EphemeralSecret, Sec1Point);

impl SupportedKxGroup for Ecdh {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let secret = EphemeralSecret::generate_from_rng(&mut rand::rng());
        let public = secret.public_key().into();
        Ok(Box::new(KeyShare(secret, public)))
    }

    fn name(&self) -> NamedGroup {
        NamedGroup::secp521r1
    }
}

impl ActiveKeyExchange for KeyShare {
    fn complete(self: Box<Self>, peer: &[u8]) -> Result<SharedSecret, Error> {
        let peer = PublicKey::from_sec1_bytes(peer).map_err(|_| PeerMisbehaved::InvalidKeyShare)?;
        Ok(self.0.diffie_hellman(&peer).raw_secret_bytes()[..].into())
    }

    fn pub_key(&self) -> &[u8] {
        self.1.as_bytes()
    }

    fn group(&self) -> NamedGroup {
        NamedGroup::secp521r1
    }
}
