//! A child's type has its API version, so an object that moves to another needs an alias to stay one resource.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;

use crate::{
    kinds::api_types,
    manifest::Manifest,
    object::{Gvk, scope::Scope},
    provider::Provider,
};

/// For each type token, those of its kind's other versions.
pub async fn aliases(provider: &Provider, manifests: &[Manifest]) -> BTreeMap<String, Vec<String>> {
    let objects = || manifests.iter().map(|manifest| &manifest.object);
    let kinds: BTreeSet<_> = objects().map(|object| object.gvk()).collect();
    let custom = kinds.iter().filter(|gvk| !api_types::is_built_in(gvk));
    let groups: BTreeMap<_, _> = custom.map(|gvk| (gvk.group.as_str(), gvk)).collect();
    // A version that is missed here costs only the plan: the create then finds the object, and updates it.
    let cluster = provider.destination_cluster().ok().flatten();
    let served = join_all(groups.values().map(async |gvk| cluster?.versions_of_group(gvk).await.ok())).await;
    let served: BTreeMap<_, _> = groups.into_keys().zip(served.into_iter().map(Option::unwrap_or_default)).collect();

    let others = |gvk: &Gvk| {
        let crds = objects().filter(|it| Scope::declared_by(it).is_some_and(|(group, kind, _)| gvk.is(group, kind)));
        let declared = crds.flat_map(|crd| crd.list_at("/spec/versions")).filter_map(|it| it["name"].as_str());
        let served = served.get(gvk.group.as_str()).into_iter().flatten().map(String::as_str);
        let mut versions: BTreeSet<&str> = declared.chain(served).collect();
        for version in api_types::versions(gvk) {
            versions.insert(version);
        }
        versions.remove(gvk.version.as_str());
        versions.into_iter().map(|it| Gvk { version: it.to_owned(), ..gvk.clone() }.token()).collect()
    };
    kinds.iter().map(|gvk| (gvk.token(), others(gvk))).collect()
}
