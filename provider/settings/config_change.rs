//! Which changes to a provider's configuration matter.

use super::config::{CLUSTER_KEYS, RENDER_DIRECTORY, given};
use crate::property::{Properties, value};

/// Whether a change of configuration moves the provider's resources somewhere else.
#[derive(Debug, PartialEq, Eq)]
pub enum Move {
    No,
    Yes {
        keys: Vec<&'static str>,
        reason: &'static str,
    },
    /// These keys changed, and only the kubeconfigs can tell.
    IfAnotherCluster(Vec<&'static str>),
}

pub fn classify(olds: &Properties, news: &Properties) -> Move {
    let identifiers = given(olds, "clusterIdentifier").zip(given(news, "clusterIdentifier"));
    let changed: Vec<_> = CLUSTER_KEYS.into_iter().filter(|key| given(olds, key) != given(news, key)).collect();
    let unknown: Vec<_> =
        changed.iter().copied().filter(|key| news.get(key).is_some_and(value::contains_unknown)).collect();
    match identifiers {
        Some((old, new)) if old == new => Move::No,
        Some(_) => Move::Yes { keys: vec!["clusterIdentifier"], reason: "clusterIdentifier changes" },
        None if !unknown.is_empty() => Move::Yes {
            keys: unknown,
            reason: "its cluster is not known until the update runs, and may be another one",
        },
        None if given(olds, RENDER_DIRECTORY) != given(news, RENDER_DIRECTORY) => {
            Move::Yes { keys: vec![RENDER_DIRECTORY], reason: "renderYamlToDirectory changes" }
        }
        // The SDKs copy `KUBECONFIG` into the inputs on one machine and not on the next, which says nothing of a move.
        None if changed.is_empty() || given(olds, "kubeconfig").is_some() != given(news, "kubeconfig").is_some() => {
            Move::No
        }
        None => Move::IfAnotherCluster(changed),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_change_of_place_moves_resources() {
        let of = |olds, news| classify(&Properties::from_value(olds), &Properties::from_value(news));
        assert_eq!(of(json!({"version": "4.1.0"}), json!({"version": "4.34.2", "namespace": "n"})), Move::No);
        assert_eq!(of(json!({}), json!({"kubeconfig": "a"})), Move::No);
        assert_eq!(of(json!({}), json!({"context": "c"})), Move::IfAnotherCluster(vec!["context"]));
        let pinned = |kubeconfig| json!({"clusterIdentifier": "one", "kubeconfig": kubeconfig});
        assert_eq!(of(pinned("a"), pinned(value::UNKNOWN)), Move::No);
        assert_eq!(of(pinned("a"), json!({"kubeconfig": "b"})), Move::IfAnotherCluster(vec!["kubeconfig"]));
        for news in [
            json!({"clusterIdentifier": "two"}),
            json!({"kubeconfig": value::UNKNOWN}),
            json!({RENDER_DIRECTORY: "out"}),
        ] {
            assert!(matches!(of(pinned("a"), news), Move::Yes { .. }));
        }
    }
}
