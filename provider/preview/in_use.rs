//! The delete of an object that a workload of the program needs, of which no plain preview could know.

use std::collections::{BTreeMap, BTreeSet};

use super::Previewer;
use crate::{
    call::Call,
    object::{Object, ObjectRef, pod_needs, template, watch::Reader},
    terminal::some_of,
};

const MOST_NAMED: usize = 10;

impl Previewer<'_> {
    /// The engine deletes last what has left the program, so the workloads are read once for all such deletes. A
    /// destroy declares none, and reads nothing.
    pub async fn warn_if_in_use(self, call: &Call, object: &ObjectRef) {
        let namespace = object.namespace.as_deref();
        if !object.gvk.group.is_empty() || !pod_needs::KINDS.contains(&object.gvk.kind.as_str()) {
            return;
        }
        let is_lasting = |it: &ObjectRef| template::path(&it.gvk).is_some() && !matches!(&*it.gvk.kind, "Job" | "Pod");
        let declared = self.register.declared(|it| is_lasting(it) && it.namespace.as_deref() == namespace);
        let kinds: BTreeSet<_> = declared.iter().map(|it| (it.gvk.api_version(), &it.gvk.kind)).collect();
        let needs_it = |workload: &&Object| {
            template::replicas(workload) > 0
                && declared.iter().any(|it| it.is_same(&workload.reference()))
                && pod_needs::required(template::spec(workload))
                    .iter()
                    .any(|it| it.is_to(object) && !it.is_pull_secret())
        };
        let find = |views: &BTreeMap<_, _>| {
            let reader = Reader::new(views);
            let lists = kinds.iter().filter_map(|(version, kind)| reader.list(version, kind, namespace));
            let users = some_of(lists.flatten().filter(needs_it).map(Object::reference), MOST_NAMED);
            (users, reader.pending())
        };
        let (_, needs) = find(&BTreeMap::new());
        let (users, _) = find(&self.preview.reads.views(self.cluster, needs, |_| true).await.into_iter().collect());
        if !users.is_empty() {
            call.reporter.warn(format!(
                "{object} is deleted, and new Pods of {users} cannot start without it\n  next:  declare it again, or \
                 stop using it. `pulumi-resource-kubernetes review` finds this before the update"
            ));
        }
    }
}
