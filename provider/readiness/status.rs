//! What the status of any kind says, by Kubernetes' conventions.

use crate::object::Object;

pub(crate) fn is_true(object: &Object, type_: &str) -> bool {
    object.condition(type_).is_some_and(|condition| condition.is_true())
}

/// Whether an `observedGeneration` is known to be about an earlier spec. Many kinds never publish one.
pub(crate) fn is_behind(object: &Object, observed: Option<i64>) -> bool {
    observed.is_some() && observed < object.generation()
}
