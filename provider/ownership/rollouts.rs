//! The restarts that a resource is owed or has made. `plan::rollout` decides on them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rollouts {
    /// Of a ConfigMap or a Secret: its last change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<ConfigChange>,
    /// Of a workload: the last token of each ConfigMap or Secret.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub done: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ConfigChange {
    /// Such as `ConfigMap shop/settings`.
    pub config: String,
    pub token: String,
    /// The UIDs of the workloads that have yet to restart. `None` until they have been looked for.
    pub pending: Option<Vec<String>>,
    /// Until then, the keys that have changed. `None` for all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keys: Option<BTreeSet<String>>,
    /// By UID, the token of an earlier change that a workload may still have to restart for.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub earlier: BTreeMap<String, String>,
}
