//! Who the requests are from: obtains a credential when first needed, and renews it.

mod error;
mod exec;
mod impersonation;
mod oidc;
mod prompt;
mod source;

use std::sync::Arc;
use std::time::Duration;

use http::HeaderValue;
use jiff::Timestamp;
use rustls::sign::CertifiedKey;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::Instant;

pub use self::error::{CredentialError, InvalidUser};
pub use self::exec::API_VERSIONS;
pub use self::impersonation::impersonation_headers;
use self::source::Source;
use super::kubeconfig::Selection;
use crate::environment::Environment;
use crate::report::Reporter;
use crate::transport::{client_certificate, sensitive};

/// How long a failure stands, so that 500 resources do not run a failing plugin 500 times.
const HOLD: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Credential {
    token: Option<String>,
    /// The certificate and its key, as they were given.
    pem: Option<(String, String)>,
    pub authorization: Option<HeaderValue>,
    pub certificate: Option<Arc<CertifiedKey>>,
    expires: Option<Timestamp>,
}

pub struct Credentials {
    /// Held while a credential is obtained, so that one plugin runs at a time.
    state: Mutex<State>,
    /// Outlives every operation, so a prompt to log in is shown whichever request causes it.
    reporter: Reporter,
    /// Obtaining one runs a plugin, or spends a refresh token, which no other program may do in our place.
    pub needs_broker: bool,
}

struct State {
    source: Source,
    held: Held,
    last_rejection: Option<Instant>,
}

enum Held {
    Nothing,
    Credential(Arc<Credential>),
    Failure(Instant, CredentialError),
}

impl Credentials {
    pub fn new(selection: &Selection, environment: &Environment, reporter: Reporter) -> Result<Self, InvalidUser> {
        let source = Source::new(selection, environment)?;
        let needs_broker = source.logs_in();
        Ok(Self {
            state: Mutex::new(State { source, held: Held::Nothing, last_rejection: None }),
            reporter,
            needs_broker,
        })
    }

    pub async fn current(&self) -> Result<Arc<Credential>, CredentialError> {
        let mut state = self.state.lock().await;
        match &state.held {
            Held::Credential(held) if held.expires.is_none_or(|at| Timestamp::now() < at) => return Ok(held.clone()),
            Held::Failure(at, cause) if at.elapsed() < HOLD => return Err(cause.clone()),
            _ => {}
        }
        let obtained = state.source.obtain(&self.reporter).await.map(Arc::new);
        if let Some(token) = obtained.as_ref().ok().and_then(|it| it.token.as_ref()) {
            self.reporter.secrets().add_inherited("token", token);
        }
        state.held = match &obtained {
            Ok(credential) => Held::Credential(credential.clone()),
            Err(cause) => Held::Failure(Instant::now(), cause.clone()),
        };
        obtained
    }

    /// Notes that the server refused `credential`. Returns whether another is worth trying.
    pub async fn reject(&self, credential: &Arc<Credential>) -> bool {
        let mut state = self.state.lock().await;
        if !matches!(&state.held, Held::Credential(held) if Arc::ptr_eq(held, credential)) {
            return true;
        }
        if !state.source.is_renewable() || state.last_rejection.is_some_and(|at| at.elapsed() < HOLD) {
            return false;
        }
        state.source.forget();
        state.held = Held::Nothing;
        state.last_rejection = Some(Instant::now());
        true
    }

    /// Notes that the server accepted a credential, so that the next refusal is news.
    pub fn accept(&self) {
        if let Ok(mut state) = self.state.try_lock() {
            state.last_rejection = None;
        }
    }
}

impl Credential {
    /// As a credential plugin would print it.
    pub fn to_exec_credential(&self) -> Value {
        let (chain, key) = self.pem.clone().unzip();
        let expires = self.expires.map(|time| time.to_string());
        let status = json!({
            "token": self.token, "clientCertificateData": chain, "clientKeyData": key, "expirationTimestamp": expires,
        });
        json!({"apiVersion": API_VERSIONS[0], "kind": "ExecCredential", "status": status})
    }

    fn set_certificate(&mut self, chain: &[u8], key: &[u8]) -> Result<(), CredentialError> {
        self.certificate = Some(client_certificate(chain, key)?);
        self.pem = Some((String::from_utf8_lossy(chain).into(), String::from_utf8_lossy(key).into()));
        Ok(())
    }

    fn set_token(&mut self, token: &str) -> Result<(), CredentialError> {
        self.authorization = Some(sensitive(format!("Bearer {token}")).ok_or(CredentialError::MalformedToken)?);
        self.token = Some(token.to_owned());
        Ok(())
    }

    fn expire_by(&mut self, time: Timestamp) {
        self.expires = Some(self.expires.map_or(time, |earlier| earlier.min(time)));
    }
}
