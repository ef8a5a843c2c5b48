//! Finds out whether a Pod's port is open, through the API server's proxy.

use super::{
    Cluster,
    request::{Effect, Request, checked, collection},
};
use crate::object::Gvk;

impl Cluster {
    /// `None` if that cannot be told, as without the right to `pods/proxy`.
    ///
    /// It asks for TLS, so that a program that speaks anything else gets no request that it could act on.
    pub async fn is_listening(&self, namespace: &str, pod: &str, port: u16) -> Option<bool> {
        let pods = collection(&self.resolve(&Gvk::new("v1", "Pod")).await.ok()?, Some(namespace)).ok()?;
        let path = format!("{}/https:{}:{port}/proxy/", pods.url_path, checked("name", pod).ok()?);
        let Err(error) = self.send(Request::get(&path, Effect::SingleRead).ok()?).await else { return Some(true) };
        let message = &error.status()?.message;
        // The tunnel to a cluster's nodes can refuse too, and then names its own port.
        if message.contains(&format!(":{port}: connect: connection refused")) {
            return Some(false);
        }
        ["tls:", "HTTP response to HTTPS", "EOF", "connection reset"]
            .iter()
            .any(|it| message.contains(it))
            .then_some(true)
    }
}
