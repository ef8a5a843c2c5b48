//! HTTP to one server, one attempt at a time. Knows nothing of Kubernetes.

mod dial;
mod fault;
pub mod loopback;
mod p521;
mod pem;
mod pool;
pub mod proxy;
mod response;
mod system_trust;
mod tls;
mod verifier;

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::header::{HOST, PROXY_AUTHORIZATION, USER_AGENT};
use http::{HeaderValue, Uri};
use http_body_util::Full;
use rustls::sign::CertifiedKey;
use url::Url;

use self::dial::Dialer;
pub use self::dial::authorization;
pub use self::fault::Fault;
pub use self::pem::{FileError, LONGEST_PATH_SHOWN, Pem, read_file};
use self::pool::{Lease, Pool};
use self::response::IdleTimer;
pub use self::response::Response;
pub use self::tls::{TlsError, Trust, client_certificate, crypto_provider};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Transport {
    pool: Arc<Pool>,
    user_agent: Option<HeaderValue>,
}

/// How long a reply may pause before its connection is given up.
#[derive(Clone, Copy)]
pub struct ReadTimeout {
    /// Pings find a dead HTTP/2 connection, so this only bounds a server that is stuck.
    pub http2: Duration,
    /// On HTTP/1.1 a dead connection cannot be told from a slow server.
    pub http1: Duration,
}

impl ReadTimeout {
    /// Longer than the minute that an API server gives itself.
    pub const FULL: Self = Self { http2: Duration::from_secs(70), http1: Duration::from_secs(70) };
    /// For a request that costs little to make again.
    pub const BRIEF: Self = Self { http1: Duration::from_secs(20), ..Self::FULL };
}

impl Transport {
    pub fn new(target: Url, trust: Trust, proxy: Option<Url>, timeout: Option<Duration>) -> Self {
        use std::env::consts::{ARCH, OS};
        let timeout = timeout.map_or(CONNECT_TIMEOUT, |timeout| timeout.min(CONNECT_TIMEOUT));
        Self {
            pool: Arc::new(Pool::new(Dialer { target, trust, proxy, timeout })),
            user_agent: format!("pulumi-kubernetes/{} ({OS}/{ARCH})", env!("CARGO_PKG_VERSION")).try_into().ok(),
        }
    }

    /// A connection with room for one more request, dialed if need be.
    pub async fn connection(&self, certificate: Option<&Arc<CertifiedKey>>) -> Result<Lease, Fault> {
        self.pool.lease(certificate).await
    }

    /// Sends a request with an absolute URI, and waits for the head of its reply.
    pub async fn send(
        &self,
        mut lease: Lease,
        request: http::Request<Bytes>,
        read_timeout: ReadTimeout,
    ) -> Result<Response, Fault> {
        let limit = if matches!(lease, Lease::Shared { .. }) { read_timeout.http2 } else { read_timeout.http1 };
        let idle = IdleTimer { limit, pool: self.pool.clone() };
        let (head, body) = idle.bound(self.exchange(&mut lease, request.map(Full::new))).await?.into_parts();
        Ok(Response { head, body, idle, _lease: lease })
    }

    async fn exchange(
        &self,
        lease: &mut Lease,
        mut request: http::Request<Full<Bytes>>,
    ) -> Result<http::Response<hyper::body::Incoming>, Fault> {
        let closed = || Fault::NotSent("the server closed the connection".into());
        request.headers_mut().extend(self.user_agent.clone().map(|agent| (USER_AGENT, agent)));
        let sent = match lease {
            Lease::Shared { sender, .. } => sender.try_send_request(request).await,
            Lease::Exclusive(sender) => {
                sender.ready().await.map_err(|_| closed())?;
                sender.try_send_request(self.in_http1_form(request)).await
            }
        };
        sent.map_err(|mut error| match error.take_message() {
            Some(_) => closed(),
            None => Fault::sending(&error.into_error()),
        })
    }

    fn in_http1_form<B>(&self, mut request: http::Request<B>) -> http::Request<B> {
        let host = request.uri().authority().and_then(|authority| HeaderValue::from_str(authority.as_str()).ok());
        request.headers_mut().extend(host.map(|host| (HOST, host)));
        match self.pool.dialer.forwarding_proxy() {
            Some(proxy) => request.headers_mut().extend(authorization(proxy).map(|value| (PROXY_AUTHORIZATION, value))),
            None => *request.uri_mut() = request.uri().path_and_query().cloned().map(Uri::from).unwrap_or_default(),
        }
        request
    }
}

pub fn basic_authorization(user: &str, password: &str) -> Option<HeaderValue> {
    sensitive(format!("Basic {}", STANDARD.encode(format!("{user}:{password}"))))
}

/// A header value that is kept out of logs and of HTTP/2's compression table.
pub fn sensitive(text: String) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}
