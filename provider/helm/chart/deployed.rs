//! Looks for a chart's objects in the cluster. A component or a function is not told what its children's state holds.

use futures::future::try_join_all;

use crate::{
    cluster::{Cluster, Error},
    object::{Object, ObjectRef, annotation::RESOURCE_POLICY},
};

/// How many objects are asked for at once.
const BATCH: usize = 8;

/// An object without a namespace is looked for in `namespace`. What this user may not read, it has not deployed.
pub async fn get(cluster: &Cluster, mut object: ObjectRef, namespace: &str) -> Result<Option<Object>, Error> {
    object.namespace.get_or_insert_with(|| namespace.to_owned());
    match cluster.get(&object).await {
        Err(error) if error.is_forbidden() || error.is_unknown_kind() => Ok(None),
        Err(Error::InvalidName { .. }) => Ok(None),
        found => found,
    }
}

/// Whether an object says that its chart is installed. The others come before the chart, or outlast it.
pub fn is_proof(object: &Object) -> bool {
    let is_foundation = object.gvk().is_crd() || object.gvk().is("", "Namespace");
    !is_foundation && !object.name().is_empty() && object.annotation(RESOURCE_POLICY).is_none()
}

/// Some of these objects that exist. It is empty only if none does.
pub async fn sample(cluster: &Cluster, objects: &[ObjectRef], namespace: &str) -> Result<Vec<Object>, Error> {
    for batch in objects.chunks(BATCH) {
        let mut reading = Vec::new();
        for object in batch {
            reading.push(get(cluster, object.clone(), namespace));
        }
        let found: Vec<_> = try_join_all(reading).await?.into_iter().flatten().collect();
        if !found.is_empty() {
            return Ok(found);
        }
    }
    Ok(Vec::new())
}
