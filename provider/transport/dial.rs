//! Opens one connection: TCP, the proxy if there is one, then TLS.

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderValue, Uri};
use hyper_rustls::{DefaultServerNameResolver, FixedServerNameResolver, HttpsConnector, ResolveServerName};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use rustls::ClientConfig;
use rustls::sign::CertifiedKey;
use tokio::time::{Instant, timeout_at};
use tower::{BoxError, Service, ServiceExt};
use url::Url;

use super::{Fault, Trust, basic_authorization, proxy};

pub trait Stream: hyper::rt::Read + hyper::rt::Write + Connection + Send + Unpin + 'static {}
impl<T: hyper::rt::Read + hyper::rt::Write + Connection + Send + Unpin + 'static> Stream for T {}

pub struct Dialer {
    pub target: Url,
    pub trust: Trust,
    pub proxy: Option<Url>,
    pub timeout: Duration,
}

impl Dialer {
    pub async fn dial(&self, certificate: Option<&Arc<CertifiedKey>>) -> Result<Box<dyn Stream>, Fault> {
        let uses_tls =
            self.target.scheme() == "https" || self.proxy.as_ref().is_some_and(|url| url.scheme() == "https");
        // Loading the system's authorities takes a while, so plain HTTP does without.
        let trust = if uses_tls { &self.trust } else { &Trust { insecure: true, ..Trust::default() } };
        let tls = trust.client_config(certificate).map_err(|error| Fault::Tls(error.to_string()))?;
        let deadline = Instant::now() + self.timeout;
        let fault = match timeout_at(deadline, self.route(tls)).await {
            Ok(Ok(stream)) => return Ok(stream),
            // The connector's own timeout ends at the same moment, and does not say how long it was.
            Ok(Err(error)) if Instant::now() < deadline => Fault::dialing(&*error),
            _ => Fault::NotSent(format!("no connection within {} s", self.timeout.as_secs())),
        };
        Err(match (fault, &self.proxy) {
            (Fault::NotSent(cause), Some(proxy)) => {
                Fault::NotSent(format!("through the proxy {}: {cause}", origin(proxy)))
            }
            (fault, _) => fault,
        })
    }

    /// Plain HTTP is handed to an HTTP proxy request by request, not tunnelled.
    pub fn forwarding_proxy(&self) -> Option<&Url> {
        self.proxy.as_ref().filter(|proxy| self.target.scheme() == "http" && proxy.scheme().starts_with("http"))
    }

    /// It tries IPv4 beside IPv6, and divides the time among the addresses of each.
    fn tcp(&self) -> HttpConnector {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_connect_timeout(Some(self.timeout));
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(Duration::from_secs(10)));
        tcp.set_keepalive_interval(Some(Duration::from_secs(4)));
        tcp.set_keepalive_retries(Some(3));
        tcp
    }

    async fn route(&self, tls: ClientConfig) -> Result<Box<dyn Stream>, BoxError> {
        let tcp = self.tcp();
        let Some(proxy) = &self.proxy else { return self.secure(tcp, tls).await };
        let address: Uri = origin(proxy).parse()?;
        if proxy.scheme().starts_with("socks") {
            let socks = SocksV5::new(address, tcp);
            return match proxy::login(proxy) {
                Some((user, password)) => self.secure(socks.with_auth(user, password), tls).await,
                None => self.secure(socks, tls).await,
            };
        }
        let to_proxy = HttpsConnector::from((tcp, tls.clone()));
        if self.forwarding_proxy().is_some() {
            return Ok(Box::new(to_proxy.oneshot(address).await?));
        }
        let tunnel = Tunnel::new(address, to_proxy);
        match authorization(proxy) {
            Some(authorization) => self.secure(tunnel.with_auth(authorization), tls).await,
            None => self.secure(tunnel, tls).await,
        }
    }

    async fn secure<C>(&self, connector: C, mut tls: ClientConfig) -> Result<Box<dyn Stream>, BoxError>
    where
        C: Service<Uri, Response: Stream, Future: Send + 'static, Error: Into<BoxError>>,
    {
        tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        let name: Arc<dyn ResolveServerName + Send + Sync> = match &self.trust.server_name {
            Some(name) => Arc::new(FixedServerNameResolver::new(name.clone())),
            None => Arc::new(DefaultServerNameResolver::default()),
        };
        Ok(Box::new(HttpsConnector::new(connector, tls, false, name).oneshot(origin(&self.target).parse()?).await?))
    }
}

/// The header for the user name and password in a URL.
pub fn authorization(url: &Url) -> Option<HeaderValue> {
    proxy::login(url).and_then(|(user, password)| basic_authorization(&user, &password))
}

fn origin(url: &Url) -> String {
    const SOCKS_PORT: u16 = 1080;
    let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(SOCKS_PORT));
    format!("{}://{host}:{port}", url.scheme())
}
