//! Objects that no resource declares, and that the run may bring about nevertheless.

use serde::Deserialize;
use serde_json::Value;

use super::{Change, PlannedCluster, rights};
use crate::{
    object::{
        Gvk, Labels, Object, ObjectRef,
        json::{items, text},
        scope::Scope,
        template,
    },
    property::value::{UNKNOWN, contains_unknown, is_unknown_text},
    readiness::rules,
};

/// What Kubernetes and OpenShift put in each new namespace.
const IN_EVERY_NAMESPACE: [(&str, &str); 3] =
    [("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt"), ("ConfigMap", "openshift-service-ca.crt")];

/// Parts of their annotations' keys.
pub(super) const COPIERS: [&str; 3] = ["reflect", "replicat", "kubed."];

/// Objects that agree in one of these labels were written to work together.
const APPLICATION: [&str; 3] = ["app.kubernetes.io/instance", "app.kubernetes.io/part-of", "release"];

/// How far something in the run can be expected to write an object, from least to most.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Maker {
    /// This could, and nothing says that it will. It turns "will not" into "may not".
    Possible(String),
    /// It could, and has to do with the object or its user. Only a near miss is then worth a word.
    Likely,
    /// It is declared to.
    Certain,
}

/// `user` is the object that needs it.
pub(super) fn creator(cluster: &PlannedCluster<'_>, user: &Object, wanted: &ObjectRef) -> Option<Maker> {
    if IN_EVERY_NAMESPACE.contains(&(wanted.gvk.kind.as_str(), wanted.name.as_str())) {
        return Some(Maker::Certain);
    }
    Search { cluster, user, wanted, selector: &Value::Null }.best(&["create"])
}

/// What may give a ConfigMap or a Secret more keys.
pub(super) fn editor(cluster: &PlannedCluster<'_>, user: &Object, wanted: &ObjectRef) -> Option<Maker> {
    Search { cluster, user, wanted, selector: &Value::Null }.best(&["patch", "update"])
}

/// What may make Pods with these labels in the user's namespace, or give them to some.
pub(super) fn of_pods(cluster: &PlannedCluster<'_>, user: &Object, selector: &Value) -> Option<Maker> {
    let wanted = &ObjectRef::new(Gvk::new("v1", "Pod"), user.namespace(), "");
    Search { cluster, user, wanted, selector }.best(&["create", "patch", "update"])
}

/// A custom resource that some operator acts on.
pub(super) fn has_operator(object: &Object) -> bool {
    let gvk = object.gvk();
    Scope::built_in(&gvk).is_none() && !rules::row_of(&gvk).is_some_and(|row| row.has_nothing_to_wait_for())
}

pub(super) fn is_near(object: &Object, namespace: Option<&str>) -> bool {
    object.namespace().zip(namespace).is_none_or(|(own, its)| own == its || is_unknown_text(own))
}

struct Search<'a> {
    cluster: &'a PlannedCluster<'a>,
    user: &'a Object,
    wanted: &'a ObjectRef,
    /// For Pods, which are wanted by their labels and not by a name.
    selector: &'a Value,
}

impl Search<'_> {
    fn best(&self, verbs: &[&str]) -> Option<Maker> {
        let declared = self.cluster.planned.all().filter_map(|it| self.by_declaration(it)).max();
        if declared >= Some(Maker::Likely) {
            return declared;
        }
        let holders = rights::holders(self.cluster, self.wanted, verbs).into_iter().map(|holder| {
            let is_about_it = |it: &&Change| self.is_kin(&it.object) || self.is_told_of_it(it);
            if holder.names_it
                || holder.grant.is_some_and(|it| self.is_kin(it))
                || holder.workloads.iter().any(is_about_it)
            {
                return Maker::Likely;
            }
            Maker::Possible(holder.workloads.first().map_or(holder.account, |it| it.object.reference().to_string()))
        });
        holders.chain(declared).max()
    }

    fn is_kin(&self, object: &Object) -> bool {
        APPLICATION.iter().any(|key| object.label(key).is_some_and(|it| self.user.label(key) == Some(it)))
    }

    /// Whether a workload is given the object's name, or its Pods have some of the labels.
    fn is_told_of_it(&self, workload: &Change) -> bool {
        let labels = Labels::new(template::of(&workload.object).map_or(&Value::Null, |it| &it["metadata"]["labels"]));
        let containers = template::containers(template::spec(workload.declared()));
        let mut given = containers.flat_map(|it| {
            let values = items(&it["env"]).iter().map(|it| &it["value"]);
            values.chain([&it["command"], &it["args"]])
        });
        Labels::new(self.selector).iter().any(|(key, value)| labels.get(key) == Some(value))
            || given.any(|it| mentions(it, &self.wanted.name))
    }

    fn by_declaration(&self, change: &Change) -> Option<Maker> {
        let (object, wanted) = (&*change.object, self.wanted);
        let is = |name: &Value| *name == *wanted.name || contains_unknown(name);
        let is_here = is_near(object, wanted.namespace.as_deref());
        let is_secret = wanted.gvk.is("", "Secret") && is_here;
        let annotations = || object.at("/metadata/annotations").and_then(Value::as_object).into_iter().flatten();
        let makes = match object.kind() {
            _ if object.value().get("makes").is_some() => return self.by_operator(change),
            // cert-manager and OpenShift issue a certificate for these two.
            "Ingress" => is_secret && object.list_at("/spec/tls").iter().any(|it| is(&it["secretName"])),
            "Service" => is_secret && annotations().any(|(_, it)| is(it)),
            // Reflector, kubernetes-replicator and Config Syncer copy one that asks for it to other namespaces.
            kind @ ("ConfigMap" | "Secret") => {
                let is_copied = annotations().any(|(key, _)| COPIERS.iter().any(|part| key.contains(part)));
                is_copied && kind == wanted.gvk.kind && object.name() == wanted.name
            }
            "StatefulSet" if wanted.gvk.is("", "PersistentVolumeClaim") && is_here => {
                let prefix = |claim: &Value| format!("{}-{}-", text(&claim["metadata"]["name"]), object.name());
                object.list_at("/spec/volumeClaimTemplates").iter().any(|it| wanted.name.starts_with(&prefix(it)))
            }
            _ => false,
        };
        makes.then_some(Maker::Certain)
    }

    /// Where the catalogue does not say what a kind makes, it may be anything in its namespace, or in one that it names.
    fn by_operator(&self, change: &Change) -> Option<Maker> {
        let (object, wanted, spec) = (&*change.object, self.wanted, &change.declared().value()["spec"]);
        let only_issues = matches!(object.kind(), "Issuer" | "ClusterIssuer" | "SecretStore" | "ClusterSecretStore");
        if only_issues || !has_operator(object) {
            return None;
        }
        let made: Vec<ObjectRef> = Deserialize::deserialize(&object.value()["makes"]).unwrap_or_default();
        let namespace = wanted.namespace.as_deref();
        let mut listed = made.iter().filter(|it| {
            it.gvk.kind == wanted.gvk.kind
                && it.namespace.as_deref().is_none_or(|it| is_unknown_text(it) || Some(it) == namespace)
        });
        if listed.clone().any(|it| it.name == wanted.name) {
            return Some(Maker::Certain);
        }
        if listed.any(|it| it.name.contains(UNKNOWN)) {
            return Some(Maker::Likely);
        }
        // One that has a Service runs Pods too, and makes more than is listed.
        let is_open = made.is_empty() || made.iter().any(|it| it.gvk.kind == "Service");
        if !is_open || !(is_near(object, namespace) || namespace.is_some_and(|it| mentions(spec, it))) {
            return None;
        }
        let labels = || Labels::new(self.selector).iter();
        let kind = wanted.gvk.kind.to_lowercase();
        let names_it = |key: &str, value: &str| {
            value == wanted.name && ["name", &kind].iter().any(|it| key.to_lowercase().contains(it))
        };
        let is_about_it = self.is_kin(object)
            || labels().map(|(_, value)| value).chain([wanted.name.as_str()]).any(|it| has_part(it, object.name()))
            || match wanted.name.is_empty() {
                true => {
                    labels().next().is_some()
                        && labels().all(|label| has_field(spec, "", &|key, value| (key, value) == label))
                }
                false => has_field(spec, "", &names_it),
            };
        Some(if is_about_it { Maker::Likely } else { Maker::Possible(object.reference().to_string()) })
    }
}

/// Operators name what they make after the resource that asks for it.
fn has_part(name: &str, part: &str) -> bool {
    let parts = |it: &str| format!("-{}-", it.replace('.', "-"));
    parts(name).contains(&parts(part))
}

/// At any depth. The items of a list count under its key.
fn has_field(value: &Value, key: &str, is_it: &dyn Fn(&str, &str) -> bool) -> bool {
    match value {
        Value::String(text) => is_it(key, text),
        Value::Array(all) => all.iter().any(|it| has_field(it, key, is_it)),
        Value::Object(all) => all.iter().any(|(key, it)| has_field(it, key, is_it)),
        _ => false,
    }
}

/// As a whole word of some text in it.
fn mentions(value: &Value, name: &str) -> bool {
    let has_word =
        |text: &str| text.split(|it: char| !it.is_alphanumeric() && !"-._".contains(it)).any(|it| it == name);
    !name.is_empty() && has_field(value, "", &|_, text| has_word(text))
}
