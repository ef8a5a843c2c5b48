//! Has a component's custom resources deleted while their operator still runs, which has finalizers to remove.
//!
//! They cannot depend on the operator's workload, which may need one of them to become ready. But the engine deletes
//! level by level, from the longest chain of dependencies down. So they depend on what is as deep as the workloads and
//! is ready at once.

use std::collections::BTreeSet;

use crate::{
    manifest::Manifest,
    object::{Object, scope::Scope},
};

/// Adds to each manifest's dependencies, whose chains have these `depths` so far.
pub fn delete_last(manifests: &[Manifest], depths: &[usize], edges: &mut [BTreeSet<usize>]) {
    let matching = |test: &dyn Fn(&Object) -> bool| -> Vec<usize> {
        (0..manifests.len()).filter(|at| test(&manifests[*at].object)).collect()
    };
    let workloads =
        matching(&|it| ["Deployment", "StatefulSet", "DaemonSet"].iter().any(|kind| it.gvk().is("apps", kind)));
    if workloads.is_empty() {
        return;
    }
    let homes: BTreeSet<_> = workloads.iter().filter_map(|at| manifests[*at].object.namespace()).collect();
    let namespaces = matching(&|it| it.gvk().is("", "Namespace") && homes.contains(it.name()));
    let access = matching(&|it| {
        let is_access = it.gvk().is("", "ServiceAccount") || it.gvk().is("rbac.authorization.k8s.io", "RoleBinding");
        is_access && it.namespace().is_some_and(|namespace| homes.contains(namespace))
    });
    let deepest = access.into_iter().filter(|at| manifests[*at].hook.is_none()).max_by_key(|at| depths[*at]);

    for custom in matching(&|it| Scope::built_in(&it.gvk()).is_none()) {
        let crd = edges[custom].iter().copied().find(|at| manifests[*at].object.gvk().is_crd());
        let through_crd = crd.into_iter().flat_map(|crd| namespaces.iter().map(move |namespace| (crd, *namespace)));
        for (from, to) in through_crd.chain(deepest.map(|it| (custom, it))) {
            if !reaches(edges, to, from) {
                edges[from].insert(to);
            }
        }
    }
}

fn reaches(edges: &[BTreeSet<usize>], from: usize, to: usize) -> bool {
    let (mut seen, mut open) = (BTreeSet::new(), vec![from]);
    while let Some(at) = open.pop() {
        open.extend(edges[at].iter().filter(|next| seen.insert(**next)));
    }
    seen.contains(&to)
}
