//! The cluster as it will be: what is live, with what the run writes and without what it removes.

use std::collections::{BTreeMap, BTreeSet};

use super::{Planned, trim::is_unsettled};
use crate::{
    object::{
        Gvk, Object, ObjectRef,
        watch::{Lookup, Reader, selector_of},
    },
    property::value::is_unknown_text,
    readiness::{Need, View, pod},
};

pub struct PlannedCluster<'a> {
    pub(super) planned: &'a Planned,
    /// Trimmed copies. While the plan is not whole, those that the run may yet change are marked.
    reader: Reader<'a>,
    views: &'a BTreeMap<Need, View>,
    /// Otherwise more may be declared, so that nothing follows from an absence.
    pub(super) is_whole: bool,
}

impl<'a> PlannedCluster<'a> {
    pub fn new(planned: &'a Planned, views: &'a BTreeMap<Need, View>, is_whole: bool) -> Self {
        Self { planned, reader: Reader::new(views), views, is_whole }
    }

    /// What was asked for and has not been read.
    pub fn into_needs(self) -> BTreeSet<Need> {
        self.reader.pending()
    }

    pub(super) fn is_waiting(&self) -> bool {
        !self.reader.pending().is_empty()
    }

    /// What was asked for, and the server would not tell.
    pub(super) fn refused(&self) -> Vec<Need> {
        self.reader.needs().iter().filter(|it| self.views.get(it) == Some(&View::Unavailable)).cloned().collect()
    }

    /// As it will be. Something may still make one that is `Absent`, which [`super::absence`] weighs.
    pub(super) fn get(&self, api_version: &str, kind: &str, namespace: Option<&str>, name: &str) -> Lookup<'a> {
        let object = ObjectRef::new(Gvk::new(api_version, kind), namespace, name);
        if name.is_empty() || is_unknown_text(name) || self.planned.is_vague(&object) {
            return Lookup::Unknown;
        }
        if let Some(change) = self.planned.change(&object) {
            return Lookup::Found(&change.object);
        }
        match self.read(&object) {
            Lookup::Found(live) if !self.planned.is_removed(&object) => Lookup::Found(live),
            Lookup::Unknown => Lookup::Unknown,
            _ if self.is_whole => Lookup::Absent,
            _ => Lookup::Unknown,
        }
    }

    /// Whether the run removes it, and it has not gone already.
    pub(super) fn loses(&self, object: &ObjectRef) -> bool {
        self.planned.is_removed(object) && !matches!(self.read(object), Lookup::Absent)
    }

    /// The object as it is now, unless the run may yet change it.
    pub(super) fn read(&self, object: &ObjectRef) -> Lookup<'a> {
        match self.read_current(object) {
            Lookup::Found(live) if is_unsettled(live) => Lookup::Unknown,
            other => other,
        }
    }

    pub(super) fn read_current(&self, object: &ObjectRef) -> Lookup<'a> {
        if object.namespace.as_deref().is_some_and(is_unknown_text) { Lookup::Unknown } else { self.reader.get(object) }
    }

    /// The [`Self::current`] objects, without those that the run may yet change.
    pub(super) fn live(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Option<Vec<&'a Object>> {
        let mut all = self.current(api_version, kind, namespace)?;
        all.retain(|it| !is_unsettled(it));
        Some(all)
    }

    /// Every object of a kind as it is now. `None` if that cannot be read.
    pub(super) fn current(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Option<Vec<&'a Object>> {
        if namespace.is_some_and(is_unknown_text) { None } else { self.reader.list(api_version, kind, namespace) }
    }

    /// For a kind of the core group.
    pub(super) fn has_any(&self, kind: &str, namespace: Option<&str>) -> bool {
        self.live("v1", kind, namespace).is_some_and(|all| !all.is_empty())
    }

    /// Every object of a kind as it will be, as far as the plan is known.
    pub(super) fn list(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Option<Vec<&'a Object>> {
        let mut all = self.live(api_version, kind, namespace)?;
        all.retain(|it| self.planned.change(&it.reference()).is_none() && !self.planned.is_removed(&it.reference()));
        all.extend(self.planned.of_kind(&Gvk::new(api_version, kind), namespace).into_iter().map(|it| &*it.object));
        Some(all)
    }

    /// Those that it runs now.
    pub(super) fn pods_of(&self, workload: &Object) -> Vec<&'a Object> {
        let Some(selector) = selector_of(workload) else { return Vec::new() };
        let mut pods = self.live("v1", "Pod", workload.namespace()).unwrap_or_default();
        pods.retain(|it| pod::is_live(it) && selector.matches(it.labels()));
        pods
    }
}
