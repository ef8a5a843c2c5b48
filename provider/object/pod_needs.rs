//! The objects of its namespace that a Pod names.

use serde_json::Value;

use super::{
    Gvk, ObjectRef,
    json::{items, text},
    template,
};

/// Those of the core group.
pub const KINDS: [&str; 4] = ["ConfigMap", "PersistentVolumeClaim", "Secret", "ServiceAccount"];
const PULLER: &str = "imagePullSecrets";

pub struct Reference<'a> {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub name: &'a str,
    pub keys: Vec<&'a str>,
    /// Such as `container "main"`.
    pub user: String,
    is_optional: bool,
}

impl Reference<'_> {
    pub fn target(&self, namespace: Option<&str>) -> ObjectRef {
        ObjectRef::new(Gvk::new(self.api_version, self.kind), namespace, self.name)
    }

    pub fn is_to(&self, object: &ObjectRef) -> bool {
        self.kind == object.gvk.kind && self.name == object.name
    }

    pub fn is_pull_secret(&self) -> bool {
        self.user == PULLER
    }
}

/// Without the optional ones.
pub fn required(pod_spec: &Value) -> Vec<Reference<'_>> {
    all(pod_spec).into_iter().filter(|it| !it.is_optional).collect()
}

pub fn all(pod_spec: &Value) -> Vec<Reference<'_>> {
    let mut found = Vec::new();
    let mut add = |kind, source, user: &str, is_used: bool| found.extend(to(kind, source, user, is_used));
    for container in template::containers(pod_spec) {
        let user = format!("container \"{}\"", text(&container["name"]));
        for source in items(&container["env"]).iter().map(|it| &it["valueFrom"]).chain(items(&container["envFrom"])) {
            ["configMapKeyRef", "configMapRef"].iter().for_each(|it| add("ConfigMap", &source[it], &user, true));
            ["secretKeyRef", "secretRef"].iter().for_each(|it| add("Secret", &source[it], &user, true));
        }
    }
    for volume in items(&pod_spec["volumes"]) {
        let user = format!("volume \"{}\"", text(&volume["name"]));
        // The scheduler wants every claim, and the kubelet only the volumes that a container mounts.
        add("PersistentVolumeClaim", &volume["persistentVolumeClaim"], &user, true);
        let mut mounts = template::containers(pod_spec).flat_map(|it| items(&it["volumeMounts"]));
        let is_mounted = mounts.any(|mount| mount["name"] == volume["name"]);
        for source in [volume].into_iter().chain(items(&volume["projected"]["sources"])) {
            add("ConfigMap", &source["configMap"], &user, is_mounted);
            add("Secret", &source["secret"], &user, is_mounted);
        }
    }
    items(&pod_spec[PULLER]).iter().for_each(|it| add("Secret", it, PULLER, true));
    let account = [&pod_spec["serviceAccountName"], &pod_spec["serviceAccount"]].into_iter().find(|it| it.is_string());
    account.into_iter().for_each(|it| add("ServiceAccount", it, "the Pod", true));
    for claim in items(&pod_spec["resourceClaims"]) {
        add("ResourceClaim", &claim["resourceClaimName"], "the Pod", true);
        add("ResourceClaimTemplate", &claim["resourceClaimTemplateName"], "the Pod", true);
    }
    found
}

/// The names of its PersistentVolumeClaims.
pub fn claims(pod_spec: &Value) -> impl Iterator<Item = &str> {
    items(&pod_spec["volumes"]).iter().filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str())
}

fn to<'a>(kind: &'static str, source: &'a Value, user: &str, is_used: bool) -> Option<Reference<'a>> {
    let name =
        [source, &source["name"], &source["secretName"], &source["claimName"]].into_iter().find_map(Value::as_str);
    let keys = [source].into_iter().chain(items(&source["items"])).filter_map(|it| it["key"].as_str());
    Some(Reference {
        api_version: if KINDS.contains(&kind) { "v1" } else { "resource.k8s.io/v1" },
        kind,
        name: name.filter(|it| !it.is_empty())?,
        keys: keys.collect(),
        user: user.to_owned(),
        is_optional: !is_used || source.get("optional").is_some_and(|it| !it.is_null() && *it != false),
    })
}
