//! The secret values that a Pod's programs can know, and so can print.

use std::collections::BTreeMap;

use base64::{Engine, engine::general_purpose::STANDARD};
use futures::{StreamExt, stream};

use crate::{
    cluster::Cluster,
    object::{
        Gvk, Object, ObjectRef,
        json::{items, text},
    },
    readiness::pod::containers,
    secrets::{Redactor, names_credential},
};

const READS_AT_ONCE: usize = 8;
/// It mounts values from a vault, which no Secret holds.
const SECRETS_STORE_DRIVER: &str = "secrets-store.csi.k8s.io";

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum Unreadable {
    #[error("Secret \"{0}\" cannot be read, so its values cannot be masked")]
    Secret(String),
    #[error("the values that {SECRETS_STORE_DRIVER} mounts cannot be masked")]
    SecretsStore,
}

/// Adds the values of the Pod's Secrets. Returns its credentials, which may be too short to mask in any other text.
pub async fn learn(cluster: &Cluster, pod: &Object, secrets: &Redactor) -> Result<Redactor, Unreadable> {
    if pod.list_at("/spec/volumes").iter().any(|volume| volume["csi"]["driver"] == SECRETS_STORE_DRIVER) {
        return Err(Unreadable::SecretsStore);
    }
    let reads = used_by(pod).into_iter().map(|(name, is_required)| async move {
        match cluster.get(&ObjectRef::new(Gvk::new("v1", "Secret"), pod.namespace(), &name)).await {
            Ok(None) if !is_required => Ok(None),
            // The container ran, so a required one has been deleted since.
            Ok(None) | Err(_) => Err(Unreadable::Secret(name)),
            Ok(secret) => Ok(secret),
        }
    });
    let mut reads = stream::iter(reads.collect::<Vec<_>>()).buffered(READS_AT_ONCE);
    let (own, variables) = (Redactor::default(), credential_keys(pod));
    while let Some(secret) = reads.next().await {
        if let Some(secret) = secret? {
            add_data(secrets, &secret);
            add_credentials(&own, &secret, &variables);
        }
    }
    Ok(own)
}

fn add_credentials(own: &Redactor, secret: &Object, variables: &[(&str, &str)]) {
    for (key, encoded) in secret.value()["data"].as_object().into_iter().flatten() {
        if names_credential(key) || variables.contains(&(secret.name(), key)) {
            own.add(&String::from_utf8_lossy(&STANDARD.decode(text(encoded)).unwrap_or_default()));
        }
    }
}

/// The Secret and the key of each variable whose own name is that of a credential.
fn credential_keys(pod: &Object) -> Vec<(&str, &str)> {
    let variables = containers(pod).flat_map(|it| items(&it["env"])).filter(|it| names_credential(text(&it["name"])));
    variables.map(|it| &it["valueFrom"]["secretKeyRef"]).map(|it| (text(&it["name"]), text(&it["key"]))).collect()
}

fn add_data(secrets: &Redactor, secret: &Object) {
    for (key, encoded) in secret.value()["data"].as_object().into_iter().flatten() {
        secrets.add_inherited(key, text(encoded));
        // As a log shows a value that is not text.
        secrets.add_inherited(key, &String::from_utf8_lossy(&STANDARD.decode(text(encoded)).unwrap_or_default()));
    }
}

/// The names of its Secrets, and whether it cannot run without them. Any container counts, since they share volumes.
fn used_by(pod: &Object) -> BTreeMap<String, bool> {
    let variables = containers(pod).flat_map(|it| items(&it["env"])).map(|it| &it["valueFrom"]["secretKeyRef"]);
    let environments = containers(pod).flat_map(|it| items(&it["envFrom"])).map(|it| &it["secretRef"]);
    let volumes = pod.list_at("/spec/volumes").iter();
    let mounted =
        volumes.flat_map(|it| [it].into_iter().chain(items(&it["projected"]["sources"]))).map(|it| &it["secret"]);

    let mut names = BTreeMap::new();
    for reference in variables.chain(environments).chain(mounted) {
        if let Some(name) = reference["secretName"].as_str().or(reference["name"].as_str()) {
            *names.entry(name.to_owned()).or_default() |= reference["optional"] != true;
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_that_is_not_text_is_masked_as_a_log_shows_it() {
        let secrets = Redactor::default();
        add_data(&secrets, &Object::new(json!({"data": {"value": STANDARD.encode(b"\xffraw-key\x01")}})));
        assert_eq!(secrets.mask("is \u{fffd}raw-key"), "is [secret]");
    }

    #[test]
    fn secrets_are_found_in_every_place_that_gives_them_to_a_container() {
        let pod = Object::new(json!({"spec": {
            "initContainers": [{"env": [{"valueFrom": {"secretKeyRef": {"name": "a", "optional": true}}}]}],
            "containers": [{"envFrom": [{"secretRef": {"name": "b"}}, {"configMapRef": {"name": "plain"}}]}],
            "volumes": [
                {"secret": {"secretName": "c", "optional": true}},
                {"projected": {"sources": [{"secret": {"name": "d"}}, {"secret": {"name": "a"}}]}},
            ],
        }}));
        let expected = [("a", true), ("b", true), ("c", false), ("d", true)];
        assert_eq!(used_by(&pod), expected.map(|(name, is_required)| (name.to_owned(), is_required)).into());
    }
}
