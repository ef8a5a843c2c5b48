//! Whether a cluster is the one that a resource is in. Times are Kubernetes' own, which sort as text.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{CREATOR, entries};
use crate::{
    object::{Object, ObjectRef, json::text},
    property::{Properties, value},
};

/// The Go provider passes over it.
const KEY: &str = "__cluster";

/// What a resource's state remembers of its cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ClusterIdentity {
    /// Of the namespace `kube-system`, if it could be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uid: Option<String>,
    pub server: String,
    /// A digest of the certificate authority that the kubeconfig has for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authority: Option<String>,
    /// When the resource was first seen there.
    pub since: String,
}

/// The cluster that a provider has reached.
#[derive(Clone, Debug, Default)]
pub struct Identified {
    pub identity: ClusterIdentity,
    pub created: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Same,
    /// Another one, which seems to have taken the place of the resource's own.
    Rebuilt,
    Other,
}

/// What the cluster has under the name of a resource's object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sighting {
    /// The very object, which proves that it is the same cluster.
    Itself,
    /// A copy that only a backup of it can be.
    Restored,
    Absent,
    /// Another object, made later.
    Successor,
    /// Another object, which was there already when the resource's own was made. One cluster cannot have had both.
    Rival,
    Unknown,
}

impl ClusterIdentity {
    /// Takes it out of a state, so that no other code meets it.
    pub fn take(state: &mut Properties) -> Option<Self> {
        serde_json::from_value(value::plain(state.0.remove(KEY)?)).ok()
    }

    pub fn put(&self, state: &mut Properties) {
        state.0.insert(KEY.to_owned(), serde_json::json!(self));
    }

    /// By this a user accepts it.
    pub fn name(&self) -> String {
        self.uid.clone().unwrap_or_else(|| self.name_without_uid())
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.uid.as_deref() == Some(name) || self.name_without_uid() == name
    }

    fn name_without_uid(&self) -> String {
        let text = format!("{} {}", self.server, self.authority.as_deref().unwrap_or_default());
        hex::encode(&Sha256::digest(text)[..8])
    }

    /// What to remember from now on of a cluster that has passed for the `stored` one.
    pub fn after(self, stored: Option<&Self>) -> Self {
        match stored.filter(|it| self.uid.is_none() || it.uid.is_none() || it.uid == self.uid) {
            Some(stored) => Self { uid: self.uid.or(stored.uid.clone()), since: stored.since.clone(), ..self },
            None => self,
        }
    }
}

impl fmt::Display for ClusterIdentity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (identity {})", self.server, self.name())
    }
}

/// `None` if the identities alone do not tell.
pub fn by_identity(stored: &ClusterIdentity, here: &Identified) -> Option<Verdict> {
    let Identified { identity, created } = here;
    let is_same_address = stored.server == identity.server;
    match stored.uid.as_ref().zip(identity.uid.as_ref()) {
        Some((old, new)) if old == new => Some(Verdict::Same),
        // Behind a tunnel, one address also leads to clusters that were there all along.
        Some(_) if is_same_address && created.as_ref().is_some_and(|it| *it >= stored.since) => Some(Verdict::Rebuilt),
        Some(_) => Some(Verdict::Other),
        None => (is_same_address && stored.authority.is_some() && stored.authority == identity.authority)
            .then_some(Verdict::Same),
    }
}

/// What a state shows of its cluster, apart from an identity.
#[derive(Clone, Debug)]
pub enum Witness {
    /// `stored` has only its metadata. `manager` is the resource's own.
    Object { reference: ObjectRef, stored: Object, manager: Option<String> },
    /// `install` is the label of its record, which the Go provider does not set.
    Release { id: String, install: Option<String>, revision: Option<u64> },
}

impl Witness {
    /// `live` is the object, or the newest record of the release.
    pub fn sighting(&self, live: Option<&Object>) -> Sighting {
        let Some(live) = live else { return Sighting::Absent };
        match self {
            Self::Object { stored, .. } if stored.uid().is_empty() => Sighting::Unknown,
            Self::Object { stored, .. } if stored.uid() == live.uid() => Sighting::Itself,
            Self::Object { stored, manager, .. } => {
                let is_random = |name: &str| name.len() > CREATOR.len() && name.starts_with(CREATOR);
                let is_own = |entry: &Value| match text(&entry["manager"]) {
                    CREATOR => entries(stored).contains(entry),
                    name => is_random(name) && Some(name) == manager.as_deref(),
                };
                match created(live).zip(created(stored)) {
                    _ if entries(live).iter().any(is_own) => Sighting::Restored,
                    Some((its, ours)) if its < ours => Sighting::Rival,
                    _ => Sighting::Successor,
                }
            }
            Self::Release { install: Some(install), .. } => match live.label("pulumi.com/install") {
                Some(found) if found == install => Sighting::Itself,
                _ => Sighting::Successor,
            },
            // Revisions only count up.
            Self::Release { revision, .. } => match live.label("version").and_then(|it| it.parse().ok()) {
                found @ Some(_) if found < *revision => Sighting::Successor,
                _ => Sighting::Unknown,
            },
        }
    }

    /// Whether the cluster was made after the object.
    pub fn is_older_than(&self, here: &Identified) -> bool {
        let Self::Object { stored, .. } = self else { return false };
        created(stored).zip(here.created.as_deref()).is_some_and(|(object, cluster)| object < cluster)
    }
}

fn created(object: &Object) -> Option<&str> {
    object.str_at("/metadata/creationTimestamp")
}

/// What is known when the identities do not tell.
pub struct Evidence<'a> {
    pub stored: Option<&'a ClusterIdentity>,
    pub here: &'a ClusterIdentity,
    pub sighting: Sighting,
    pub is_cluster_younger: bool,
    /// What the other resources of the provider have come to.
    pub others: Option<Verdict>,
}

pub fn by_evidence(evidence: &Evidence<'_>) -> Verdict {
    let Evidence { stored, here, sighting, is_cluster_younger, others } = *evidence;
    let has_moved = stored.is_some_and(|it| it.server != here.server);
    let has_new_authority =
        stored.is_some_and(|it| it.authority.is_some() && here.authority.is_some() && it.authority != here.authority);
    match (sighting, others) {
        (Sighting::Itself | Sighting::Restored, _) => Verdict::Same,
        (Sighting::Rival, _) => Verdict::Other,
        _ if is_cluster_younger && !has_moved => Verdict::Rebuilt,
        (_, Some(verdict)) if !is_cluster_younger => verdict,
        (Sighting::Unknown, _) if !has_new_authority && !is_cluster_younger => Verdict::Same,
        _ if has_moved => Verdict::Other,
        _ if has_new_authority => Verdict::Rebuilt,
        (Sighting::Successor, _) => Verdict::Other,
        _ => Verdict::Same,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Sighting::*, Verdict::*, *};
    use crate::object::Gvk;

    fn identity(uid: &str, server: &str, authority: &str) -> ClusterIdentity {
        let given = |text: &str| Some(text.to_owned()).filter(|it| !it.is_empty());
        ClusterIdentity { uid: given(uid), server: server.into(), authority: given(authority), since: "2025".into() }
    }

    #[test]
    fn a_uid_decides_whatever_the_address_is() {
        for (here, created, expected) in [
            (identity("1", "b", "y"), "2020", Some(Same)),
            (identity("2", "b", "x"), "2026", Some(Other)),
            (identity("2", "a", "x"), "2020", Some(Other)),
            (identity("2", "a", "y"), "2026", Some(Rebuilt)),
            (identity("", "a", "x"), "", Some(Same)),
            (identity("", "a", "y"), "", None),
            (identity("", "b", "x"), "", None),
        ] {
            let here = Identified { identity: here, created: Some(created.into()) };
            assert_eq!(by_identity(&identity("1", "a", "x"), &here), expected, "{here:?}");
        }
    }

    #[test]
    fn without_one_the_object_and_the_other_resources_decide() {
        let here = identity("", "a", "x");
        let (moved, rotated) = (identity("", "b", "x"), identity("", "a", "y"));
        for (stored, sighting, is_cluster_younger, others, expected) in [
            (None, Itself, false, Some(Other), Same),
            (None, Restored, true, None, Same),
            (None, Rival, false, Some(Same), Other),
            (None, Successor, false, None, Other),
            (None, Successor, false, Some(Same), Same),
            (None, Absent, false, None, Same),
            (None, Absent, false, Some(Other), Other),
            (None, Absent, true, None, Rebuilt),
            (None, Unknown, false, None, Same),
            (Some(&moved), Itself, false, None, Same),
            (Some(&moved), Absent, false, None, Other),
            (Some(&moved), Absent, false, Some(Same), Same),
            (Some(&moved), Absent, true, None, Other),
            (Some(&moved), Unknown, false, None, Same),
            (Some(&rotated), Absent, false, None, Rebuilt),
            (Some(&rotated), Absent, false, Some(Same), Same),
        ] {
            let found = by_evidence(&Evidence { stored, here: &here, sighting, is_cluster_younger, others });
            assert_eq!(found, expected, "{stored:?} {sighting:?} {is_cluster_younger} {others:?}");
        }
    }

    #[test]
    fn another_uid_is_a_backup_only_with_the_resources_own_manager() {
        let object = |uid, created, manager| {
            let entries = json!([{"manager": manager, "time": created}]);
            Object::new(json!({"metadata": {"uid": uid, "creationTimestamp": created, "managedFields": entries}}))
        };
        let witness = Witness::Object {
            reference: ObjectRef::from_id(Gvk::new("v1", "Secret"), "shop/login"),
            stored: object("1", "2025", CREATOR),
            manager: Some("pulumi-kubernetes-own".into()),
        };
        for (live, expected) in [
            (object("1", "2025", "kubectl"), Itself),
            (object("2", "2026", "pulumi-kubernetes-own"), Restored),
            (object("2", "2026", CREATOR), Successor),
            (object("2", "2024", "pulumi-kubernetes-other"), Rival),
        ] {
            assert_eq!(witness.sighting(Some(&live)), expected, "{}", live.value());
        }
    }
}
