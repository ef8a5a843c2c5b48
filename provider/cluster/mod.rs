//! All Kubernetes I/O. Objects are raw JSON; dropping a future cancels its request.

pub mod broker;
pub mod cache;
mod catalog;
mod client;
mod clock;
mod credentials;
mod discovery;
mod error;
mod identify;
mod kubeconfig;
mod log_stream;
mod outage;
mod pod_proxy;
mod read;
mod request;
mod retry;
mod served;
mod status;
#[cfg(test)]
pub(crate) mod tests;
mod throttle;
mod watch;
mod write;

use std::fmt;
use std::sync::Arc;

use kube::config::AuthInfo;
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use self::broker::Broker;
use self::catalog::Catalog;
pub use self::catalog::ServerVersion;
use self::client::{Client, Reply};
use self::credentials::CredentialError;
pub use self::discovery::ApiResource;
use self::discovery::Discovery;
pub use self::error::Error;
use self::kubeconfig::Selection;
pub use self::kubeconfig::{ConfigError, Identity, identity};
pub use self::log_stream::{LogStream, StreamOptions};
pub use self::read::{LogOptions, Page, Query};
use self::request::Request;
pub use self::status::{Cause, Status};
pub use self::watch::{Watch, WatchEvent};
pub use self::write::{DeleteOptions, Deletion, Patch, Propagation, WriteOptions, Written};
use crate::{
    environment::Environment,
    object::{Object, ObjectRef, json},
    report::Reporter,
    secrets::{Redactor, learn_kubeconfig},
    settings::ConnectionSettings,
};

/// One cluster, as one user. Clones share connections, credentials and what has been discovered.
#[derive(Clone)]
pub struct Cluster {
    shared: Arc<Shared>,
    reporter: Reporter,
}

struct Shared {
    selection: Selection,
    client: Client,
    discovery: Discovery,
    catalog: Catalog,
    broker: OnceCell<Broker>,
    reporter: Reporter,
}

impl Cluster {
    /// Reads the kubeconfig. Makes no request, and runs no plugin. `reporter` gets what logging in has to say,
    /// whichever request causes it, so it must be heard for as long as the cluster is used.
    pub fn connect(
        settings: &ConnectionSettings,
        environment: &Environment,
        reporter: Reporter,
    ) -> Result<Self, ConfigError> {
        let selection = Selection::new(settings, environment)?;
        let kubeconfig = serde_json::to_value(selection.to_kubeconfig(selection.user.clone())).unwrap_or_default();
        learn_kubeconfig(&reporter.secrets(), &kubeconfig);
        let client = Client::new(&selection, settings, environment, reporter.clone())
            .map_err(|cause| selection.unusable(cause))?;
        let shared = Shared {
            selection,
            client,
            discovery: Discovery::default(),
            catalog: Catalog::default(),
            broker: OnceCell::new(),
            reporter,
        };
        Ok(Self { shared: Arc::new(shared), reporter: Reporter::silent() })
    }

    /// The same cluster, with retries shown in this status line.
    pub fn with_reporter(&self, reporter: Reporter) -> Self {
        Self { shared: self.shared.clone(), reporter }
    }

    /// Those of the whole run.
    pub fn secrets(&self) -> &Redactor {
        &self.shared.client.secrets
    }

    pub fn default_namespace(&self) -> &str {
        &self.shared.selection.namespace
    }

    pub fn server(&self) -> &str {
        self.shared.selection.address()
    }

    /// The time by the API server's clock, once it has answered a request.
    pub fn now(&self) -> jiff::Timestamp {
        self.shared.client.clock.now()
    }

    /// A kubeconfig by which another program reaches the same cluster, as the same user.
    pub async fn kubeconfig(&self) -> Result<SecretString, Error> {
        let mut user = self.shared.selection.user.clone();
        if self.shared.client.credentials.needs_broker {
            let broker = self.shared.broker.get_or_try_init(|| Broker::start(Arc::downgrade(&self.shared))).await;
            let broker = broker.map_err(|error| Error::Credentials(CredentialError::Broker(error.into())))?;
            user = AuthInfo { exec: Some(broker.plugin.clone()), ..kubeconfig::impersonation_of(user) };
        }
        let text = serde_json::to_string(&self.shared.selection.to_kubeconfig(user));
        text.map(SecretString::from).map_err(|error| Error::Request(error.to_string()))
    }

    /// A request's future is large. Boxed, it takes no room in its callers, of which hundreds may be waiting.
    async fn send(&self, request: Request) -> Result<Reply, Error> {
        Box::pin(self.shared.client.send(&request, &self.reporter)).await
    }

    fn collection_of(&self, resource: &ApiResource, object: &ObjectRef) -> Result<kube::core::Request, Error> {
        request::collection(resource, Some(object.namespace.as_deref().unwrap_or(self.default_namespace())))
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cluster").field(&self.server()).finish()
    }
}

fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T, Error> {
    json::parse(body).map_err(|error| Error::Reply(error.to_string()))
}

fn decode_object(body: &[u8]) -> Result<Object, Error> {
    let object: Object = decode(body)?;
    if object.kind().is_empty() { Err(Error::Reply("it is not a Kubernetes object".into())) } else { Ok(object) }
}
