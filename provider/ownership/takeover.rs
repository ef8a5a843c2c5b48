//! Whether someone else has taken or deleted an object, by what the cluster shows. It holds across runs and stacks.

use std::fmt;

use serde_json::Value;

use super::{ADOPTION, CREATOR, contents::tool_of, stamp_of};
use crate::object::{
    Object,
    annotation::{RELEASE_NAME, RELEASE_NAMESPACE},
    json::text,
};

/// Who has the object now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Takeover {
    Resource,
    Release(String),
    /// The controller or the tool that is named, such as `ExternalSecret login` or `Flux`.
    Owner(String),
}

impl fmt::Display for Takeover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Resource => f.write_str("another resource"),
            Self::Release(id) => write!(f, "the Helm release {id:?}"),
            Self::Owner(owner) => f.write_str(owner),
        }
    }
}

impl Takeover {
    /// What to say of a delete that leaves its object for this reason.
    pub fn warning(&self, subject: impl fmt::Display) -> String {
        format!(
            "{subject} stays in the cluster, because {self} has taken it over. If nothing needs it, delete it by hand"
        )
    }
}

/// Of an ordinary resource's object, since it was `stored`. `manager` is the resource's own.
pub fn of_object(stored: &Object, manager: Option<&str>, live: &Object) -> Option<Takeover> {
    if let Some(release) = release_of(live).filter(|it| Some(it) != release_of(stored).as_ref()) {
        return Some(Takeover::Release(release));
    }
    if live.annotation(ADOPTION).is_some_and(|mark| Some(mark) != stored.annotation(ADOPTION)) {
        return Some(Takeover::Resource);
    }
    if stored.uid().is_empty() || stored.uid() == live.uid() {
        return None;
    }
    // Another UID alone is no obstacle, because a restore from backup changes every one.
    let is_own = |entry: &Value| {
        entries_of_pulumi(stored).any(|it| it == entry || stamp_of(it).is_some_and(|it| stamp_of(entry) == Some(it)))
            || (entry["operation"] == "Apply" && Some(text(&entry["manager"])) == manager)
    };
    match (entries_of_pulumi(live).any(is_own), entries_of_pulumi(live).next()) {
        (true, _) => None,
        (false, Some(_)) => Some(Takeover::Resource),
        (false, None) => owner_of(live).filter(|it| Some(it) != owner_of(stored).as_ref()),
    }
}

/// Of an object in the manifest of the release with this ID.
pub fn of_release_object(id: &str, live: &Object) -> Option<Takeover> {
    match release_of(live) {
        Some(other) if other != id => Some(Takeover::Release(other)),
        Some(_) => live.annotation(ADOPTION).map(|_| Takeover::Resource),
        // Helm marks all that it writes, so this one was made after the release's own had gone.
        None => entries_of_pulumi(live).next().map(|_| Takeover::Resource).or_else(|| owner_of(live)),
    }
}

/// It counts only of an object that was made again. Argo CD and Flux often come to track the very objects that installed
/// them.
fn owner_of(object: &Object) -> Option<Takeover> {
    controller_of(object).or_else(|| tool_of(object).map(str::to_owned)).map(Takeover::Owner)
}

/// What to say when a write has met an object that someone has deleted.
pub fn deletion_warning(live: &Object) -> Option<String> {
    let finalizers: Vec<_> = live.list_at("/metadata/finalizers").iter().map(text).collect();
    let held =
        if finalizers.is_empty() { String::new() } else { format!(", and only {} holds it", finalizers.join(", ")) };
    live.is_terminating().then(|| {
        format!(
            "{} is being deleted{held}, so this update will not last\n  next:  once it has gone, run: pulumi up --refresh",
            live.reference()
        )
    })
}

/// Whether an ordinary resource, of whichever stack, writes the object.
pub fn is_of_a_resource(object: &Object) -> bool {
    entries_of_pulumi(object).next().is_some()
}

/// The ID of the Helm release that has written the object.
pub fn release_of(object: &Object) -> Option<String> {
    Some(format!("{}/{}", object.annotation(RELEASE_NAMESPACE)?, object.annotation(RELEASE_NAME)?))
}

fn entries_of_pulumi(object: &Object) -> impl Iterator<Item = &Value> {
    object.list_at("/metadata/managedFields").iter().filter(|entry| text(&entry["manager"]).starts_with(CREATOR))
}

pub fn controller_of(object: &Object) -> Option<String> {
    let owner = object.list_at("/metadata/ownerReferences").iter().find(|it| it["controller"] == true)?;
    Some(format!("{} {}", text(&owner["kind"]), text(&owner["name"])))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const ARGO: (&str, &str, &str) = ("argocd-controller", "Update", "a");

    fn object(uid: &str, managers: &[(&str, &str, &str)], annotations: Value) -> Object {
        let entry = |(manager, operation, fields): &(&str, &str, &str)| json!({"manager": manager, "operation": operation, "fieldsV1": fields});
        let entries: Vec<_> = managers.iter().map(entry).collect();
        Object::new(json!({"metadata": {"uid": uid, "managedFields": entries, "annotations": annotations}}))
    }

    fn helm(name: &str) -> Value {
        json!({RELEASE_NAME: name, RELEASE_NAMESPACE: "prod"})
    }

    #[test]
    fn an_object_is_someone_elses_only_on_evidence() {
        let (created, applied) = ((CREATOR, "Update", "a"), ("pulumi-kubernetes-own", "Apply", "a"));
        let mut owned = object("2", &[], json!({}));
        owned.set(&["metadata", "ownerReferences"], json!([{"kind": "Vault", "name": "login", "controller": true}]));
        let resource = Some(Takeover::Resource);
        for (case, live, expected) in [
            ("patched", object("1", &[created, ("pulumi-kubernetes-patch", "Apply", "b")], json!({})), None),
            ("restored whole", object("2", &[created], json!({})), None),
            ("restored, with a later apply", object("2", &[applied], json!({})), None),
            ("made again by hand", object("2", &[("kubectl-create", "Update", "a")], json!({})), None),
            ("created by another", object("2", &[(CREATOR, "Update", "b")], json!({})), resource.clone()),
            ("applied by another", object("2", &[("pulumi-kubernetes-b", "Apply", "a")], json!({})), resource.clone()),
            ("upserted", object("1", &[created], json!({ADOPTION: "b"})), resource),
            ("adopted by Helm", object("1", &[created], helm("shop")), Some(Takeover::Release("prod/shop".into()))),
            ("tracked by Argo CD too", object("1", &[created, ARGO], json!({})), None),
            ("made by Argo CD", object("2", &[ARGO], json!({})), Some(Takeover::Owner("Argo CD".into()))),
            ("made by an operator", owned, Some(Takeover::Owner("Vault login".into()))),
        ] {
            assert_eq!(of_object(&object("1", &[created], json!({})), Some(applied.0), &live), expected, "{case}");
        }
    }

    #[test]
    fn an_object_of_a_release_is_its_own_until_another_marks_it() {
        let (by_helm, by_pulumi) = (("helm", "Update", "a"), ("pulumi-kubernetes-b", "Apply", "a"));
        let mut upserted = helm("shop");
        upserted[ADOPTION] = "b".into();
        for (case, live, expected) in [
            ("patched", object("1", &[by_helm, by_pulumi], helm("shop")), None),
            ("made again by hand", object("1", &[], json!({})), None),
            ("tracked by Argo CD too", object("1", &[by_helm, ARGO], helm("shop")), None),
            ("made by Argo CD", object("1", &[ARGO], json!({})), Some(Takeover::Owner("Argo CD".into()))),
            ("upserted", object("1", &[by_helm, by_pulumi], upserted), Some(Takeover::Resource)),
            ("created by a resource", object("1", &[by_pulumi], json!({})), Some(Takeover::Resource)),
            ("adopted", object("1", &[by_helm], helm("other")), Some(Takeover::Release("prod/other".into()))),
        ] {
            assert_eq!(of_release_object("prod/shop", &live), expected, "{case}");
        }
    }
}
