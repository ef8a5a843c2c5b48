//! Sends requests to the API server: paced, authenticated, and retried where that is safe.

use std::time::Duration;

use http::header::{ACCEPT_ENCODING, AUTHORIZATION, WARNING};
use http::{HeaderMap, HeaderValue, StatusCode};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use super::clock::Clock;
use super::credentials::{Credential, Credentials, impersonation_headers};
use super::kubeconfig::{Selection, Unusable};
use super::outage::Outage;
use super::request::{Effect, Request};
use super::retry::{FailedAttempt, Retries};
use super::throttle::Throttle;
use super::{Error, Status};
use crate::environment::Environment;
use crate::report::Reporter;
use crate::secrets::Redactor;
use crate::settings::ConnectionSettings;
use crate::transport::{Fault, ReadTimeout, Response, Transport, proxy};

/// Watches are not counted.
const MOST_IN_FLIGHT: usize = 64;
pub const LARGEST_REPLY: usize = 256 << 20;

pub type Reply = http::Response<Vec<u8>>;

pub struct Client {
    pub credentials: Credentials,
    pub clock: Clock,
    pub secrets: Redactor,
    server: String,
    user: String,
    transport: Transport,
    impersonation: HeaderMap,
    compression: bool,
    timeout: Option<Duration>,
    in_flight: Semaphore,
    throttle: Option<Mutex<Throttle>>,
    outage: Mutex<Outage>,
}

impl Client {
    pub fn new(
        selection: &Selection,
        settings: &ConnectionSettings,
        environment: &Environment,
        reporter: Reporter,
    ) -> Result<Self, Unusable> {
        let timeout = settings.timeout.filter(|timeout| !timeout.is_zero());
        let proxy = proxy::select(&selection.server, selection.cluster.proxy_url.as_deref(), environment)?;
        let trust = selection.trust()?;
        Ok(Self {
            secrets: reporter.secrets(),
            credentials: Credentials::new(selection, environment, reporter)?,
            clock: Clock::default(),
            server: selection.address().to_owned(),
            user: selection.user_name.clone(),
            transport: Transport::new(selection.server.clone(), trust, proxy, timeout),
            impersonation: impersonation_headers(&selection.user)?,
            compression: selection.cluster.disable_compression != Some(true),
            timeout,
            in_flight: Semaphore::new(MOST_IN_FLIGHT),
            throttle: Throttle::new(settings.qps, settings.burst, Instant::now()).map(Mutex::new),
            outage: Mutex::default(),
        })
    }

    /// The successful reply to a request.
    pub async fn send(&self, request: &Request, reporter: &Reporter) -> Result<Reply, Error> {
        let mut retries = Retries::new(request.effect);
        let mut first_failure = None;
        loop {
            // A server that is merely slow gets its time at the second attempt, or at the only one.
            let is_brief = retries.count == 0 && request.effect != Effect::SingleWrite;
            let failed =
                match self.attempt(request, if is_brief { ReadTimeout::BRIEF } else { ReadTimeout::FULL }).await {
                    Ok(reply) => {
                        if retries.count > 0 {
                            reporter.clear_status();
                        }
                        return Ok(reply);
                    }
                    Err(failed) => failed,
                };
            let elapsed = first_failure.get_or_insert_with(Instant::now).elapsed();
            let pause = retries.after(&failed, elapsed, rand::random())?;
            reporter.status(format!("Retrying (attempt {}): {}", retries.count + 1, failed.error));
            sleep(pause).await;
        }
    }

    /// One attempt at a request whose reply does not end soon.
    pub async fn stream(&self, request: &Request, read_timeout: ReadTimeout) -> Result<Response, Error> {
        Ok(self.open(request, read_timeout, false).await.map_err(|failed| failed.error)?.0)
    }

    pub fn no_reply(&self, cause: impl ToString) -> Error {
        Error::NoReply { server: self.server.clone(), cause: cause.to_string() }
    }

    async fn attempt(&self, request: &Request, read_timeout: ReadTimeout) -> Result<Reply, FailedAttempt> {
        if let Some(throttle) = &self.throttle {
            let pause = throttle.lock().take(Instant::now());
            sleep(pause).await;
        }
        let _permit = self.in_flight.acquire().await;
        let (response, sent) = self.open(request, read_timeout, self.compression).await?;
        self.read(response, sent).await
    }

    /// The head of a successful reply, and when its request was sent. A refused credential is renewed once.
    async fn open(
        &self,
        request: &Request,
        read_timeout: ReadTimeout,
        compressed: bool,
    ) -> Result<(Response, Instant), FailedAttempt> {
        let mut renewed = false;
        loop {
            if let Some(cause) = self.outage.lock().cause(Instant::now()) {
                return Err(FailedAttempt::lasting(Error::Unreachable { server: self.server.clone(), cause }, false));
            }
            let credential = self.credentials.current().await;
            let credential = credential.map_err(|cause| FailedAttempt::lasting(Error::Credentials(cause), false))?;
            let message = self.message(request, &credential, compressed)?;
            let began = Instant::now();
            let connection = self.transport.connection(credential.certificate.as_ref()).await;
            let connection = connection.map_err(|fault| self.classify(fault, began))?;
            let sent = Instant::now();
            let response = self.in_time(sent, self.transport.send(connection, message, read_timeout)).await?;
            let code = response.head.status;
            tracing::debug!(method = %request.message.method(), path = request.message.uri().path(), code = code.as_u16(), "request");
            if code.is_success() {
                self.outage.lock().answered(Instant::now());
                self.credentials.accept();
                self.clock.set_by(&response.head.headers);
                return Ok((response, sent));
            }
            let status = Status::from_reply(&self.read(response, sent).await?);
            if matches!(status.code, 502..=504) && !status.from_api_server && status.retry_after.is_none() {
                // A load balancer with no API server behind it.
                return Err(self.unanswered(status.message, Instant::now(), true));
            }
            self.outage.lock().answered(Instant::now());
            if code != StatusCode::UNAUTHORIZED {
                let path = request.message.uri().path();
                return Err(FailedAttempt::refusal(status.for_path(path), path, request.effect));
            }
            if std::mem::replace(&mut renewed, true) || !self.credentials.reject(&credential).await {
                return Err(FailedAttempt::lasting(self.unauthorized(&credential), false));
            }
        }
    }

    async fn read(&self, response: Response, sent: Instant) -> Result<Reply, FailedAttempt> {
        let reply = self.in_time(sent, response.read(LARGEST_REPLY)).await?;
        // Messages quote a refusal and the warnings.
        let warnings = reply.headers().get_all(WARNING).iter().map(HeaderValue::as_bytes);
        let refusal = (!reply.status().is_success()).then_some(reply.body().as_slice());
        warnings.chain(refusal).for_each(|said| self.secrets.note_foreign(&String::from_utf8_lossy(said)));
        Ok(reply)
    }

    fn message(
        &self,
        request: &Request,
        credential: &Credential,
        compressed: bool,
    ) -> Result<http::Request<bytes::Bytes>, FailedAttempt> {
        let mut message = request.message.clone();
        let uri = format!("{}{}", self.server, message.uri()).parse();
        *message.uri_mut() = uri.map_err(|error| FailedAttempt::lasting(Error::Request(format!("{error}")), false))?;
        let headers = message.headers_mut();
        headers.extend(self.impersonation.clone());
        headers.extend(compressed.then_some((ACCEPT_ENCODING, HeaderValue::from_static("gzip"))));
        headers.extend(credential.authorization.clone().map(|value| (AUTHORIZATION, value)));
        Ok(message)
    }

    /// Applies the user's timeout to a step of a request that was sent at `sent`.
    async fn in_time<T>(
        &self,
        sent: Instant,
        step: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, FailedAttempt> {
        let limit = self.timeout.unwrap_or(Duration::MAX);
        match tokio::time::timeout(limit.saturating_sub(sent.elapsed()), step).await {
            Ok(outcome) => outcome.map_err(|fault| self.classify(fault, Instant::now())),
            Err(_) => {
                let cause = format!("`kubeClientSettings.timeout` of {} s has passed", limit.as_secs());
                Err(FailedAttempt::lasting(self.no_reply(cause), true))
            }
        }
    }

    fn classify(&self, fault: Fault, began: Instant) -> FailedAttempt {
        match fault {
            Fault::Tls(cause) => {
                FailedAttempt::lasting(Error::Certificate { server: self.server.clone(), cause }, false)
            }
            Fault::Alert(_) => {
                self.outage.lock().answered(Instant::now());
                FailedAttempt::passing(self.no_reply(fault), true)
            }
            Fault::TooLarge(_) => FailedAttempt::lasting(Error::Reply(fault.to_string()), true),
            Fault::NotSent(cause) => self.unanswered(cause, began, false),
            Fault::Lost(_) | Fault::Silent(_) => self.unanswered(fault.to_string(), began, true),
        }
    }

    fn unanswered(&self, cause: String, began: Instant, may_have_acted: bool) -> FailedAttempt {
        if self.outage.lock().failed(began, Instant::now(), &cause) {
            FailedAttempt::lasting(Error::Unreachable { server: self.server.clone(), cause }, may_have_acted)
        } else {
            FailedAttempt::passing(self.no_reply(cause), may_have_acted)
        }
    }

    fn unauthorized(&self, credential: &Credential) -> Error {
        let credentials = match credential {
            Credential { authorization: None, certificate: None, .. } => "a request without credentials".to_owned(),
            _ => format!("the credentials of user {:?}", self.user),
        };
        Error::Unauthorized { server: self.server.clone(), credentials }
    }
}
