//! Lends the provider's credential to Helm, fresh whenever Helm asks.
//!
//! Helm's kubeconfig names this executable as its credential plugin, which asks the provider over loopback. So only the
//! provider renews an OIDC token, whose refresh token may work once, and only it runs a plugin, whose prompt Helm would
//! swallow.

use std::collections::HashMap;
use std::io;
use std::sync::Weak;

use kube::config::{ExecConfig, ExecInteractiveMode};

use super::credentials::API_VERSIONS;
use super::request::{Effect, Request};
use super::{Error, Shared};
use crate::environment::Environment;
use crate::report::Reporter;
use crate::transport::loopback::{Address, Server};

/// The subcommand that Helm runs.
pub const SUBCOMMAND: &str = "exec-credential";
/// Holds the server's address and token. Other users cannot read a process's variables.
const VARIABLE: &str = "PULUMI_K8S_CREDENTIAL_BROKER";

pub(super) struct Broker {
    /// The `exec` entry that leads to this broker.
    pub plugin: ExecConfig,
    _server: Server,
}

impl Broker {
    pub async fn start(shared: Weak<Shared>) -> io::Result<Self> {
        let server = Server::start(move |_| credential(shared.clone()))?;
        let variable = [("name".into(), VARIABLE.into()), ("value".into(), server.address.to_string())];
        let plugin = ExecConfig {
            api_version: Some(API_VERSIONS[0].into()),
            command: Some(std::env::current_exe()?.to_string_lossy().into_owned()),
            args: Some(vec![SUBCOMMAND.into()]),
            env: Some(vec![HashMap::from(variable)]),
            interactive_mode: Some(ExecInteractiveMode::Never),
            ..ExecConfig::default()
        };
        Ok(Self { plugin, _server: server })
    }
}

async fn credential(shared: Weak<Shared>) -> Option<String> {
    let shared = shared.upgrade()?;
    // Helm also asks after a 401, without saying so. A request of our own renews what the server refuses.
    shared.client.send(&Request::get("/version", Effect::SingleRead).ok()?, &Reporter::silent()).await.ok();
    match shared.client.credentials.current().await {
        Ok(credential) => Some(credential.to_exec_credential().to_string()),
        Err(cause) => {
            // Helm will say only that its plugin failed.
            shared.reporter.warn(format!("Helm {}", Error::Credentials(cause)));
            None
        }
    }
}

/// The other end: the ExecCredential of the provider that started Helm.
pub async fn ask(environment: &Environment) -> io::Result<String> {
    let address = environment.get(VARIABLE).and_then(|value| value.parse::<Address>().ok());
    address.ok_or_else(|| io::Error::other("this subcommand is only for a Helm that the provider runs"))?.ask(&[]).await
}
