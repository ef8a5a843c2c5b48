//! The Services that an Ingress sends requests to.

use serde_json::Value;

use crate::object::{Object, json::items};

/// The `service` of every backend.
pub(crate) fn all(ingress: &Object) -> impl Iterator<Item = &Value> {
    let paths = ingress.list_at("/spec/rules").iter().flat_map(|rule| items(&rule["http"]["paths"]));
    let backends = ingress.at("/spec/defaultBackend").into_iter().chain(paths.map(|path| &path["backend"]));
    // With that port name, the AWS load balancer controller reads the name as one of its actions.
    backends.map(|it| &it["service"]).filter(|it| it["name"].is_string() && it["port"]["name"] != "use-annotation")
}

pub(crate) fn absence(backend: &Value) -> String {
    format!("the backend Service {} does not exist", backend["name"])
}

pub(crate) fn lacking_port(backend: &Value, service: &Object) -> Option<String> {
    let (wanted, key) = match &backend["port"] {
        port if port["name"].as_str().is_some_and(|name| !name.is_empty()) => (&port["name"], "name"),
        port => (port.get("number")?, "port"),
    };
    let has_port = service.list_at("/spec/ports").iter().any(|port| port[key] == *wanted);
    let is_external = service.str_at("/spec/type") == Some("ExternalName");
    (!has_port && !is_external).then(|| format!("the backend Service {} has no port {wanted}", backend["name"]))
}
