//! The cluster as it will be: what is live, with what the run writes and without what it removes.
//!
//! As in the walk to a cause, to read a live object is what requests it.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use super::{Planned, side_effects};
use crate::{
    object::{Gvk, Object, ObjectRef, watch::selector_of},
    property::value::is_unknown_text,
    readiness::{Filter, Need, View, pod},
};

pub(super) enum Lookup<'a> {
    Unknown,
    Absent,
    Removed,
    Found(&'a Object),
}

pub struct PlannedCluster<'a> {
    pub(super) planned: &'a Planned,
    /// Trimmed copies. While the plan is not whole, they lack the objects that the run may yet change.
    views: &'a BTreeMap<Need, View>,
    /// Otherwise more may be declared, so that nothing follows from an absence.
    pub(super) is_whole: bool,
    needs: RefCell<BTreeSet<Need>>,
}

impl<'a> PlannedCluster<'a> {
    pub fn new(planned: &'a Planned, views: &'a BTreeMap<Need, View>, is_whole: bool) -> Self {
        Self { planned, views, is_whole, needs: RefCell::default() }
    }

    /// What was asked for and has not been read.
    pub fn into_needs(self) -> BTreeSet<Need> {
        self.needs.into_inner()
    }

    pub(super) fn get(&self, api_version: &str, kind: &str, namespace: Option<&str>, name: &str) -> Lookup<'a> {
        let object = ObjectRef::new(Gvk::new(api_version, kind), namespace, name);
        if name.is_empty() || is_unknown_text(name) || self.planned.is_vague(&object) {
            return Lookup::Unknown;
        }
        if let Some(change) = self.planned.change(&object) {
            return Lookup::Found(&change.object);
        }
        match self.read(&object) {
            Lookup::Found(_) if self.planned.is_removed(&object) => self.lacking(&object, Lookup::Removed),
            Lookup::Absent => self.lacking(&object, Lookup::Absent),
            other => other,
        }
    }

    fn lacking(&self, object: &ObjectRef, how: Lookup<'a>) -> Lookup<'a> {
        if self.is_whole && !side_effects::may_create(self.planned, object) { how } else { Lookup::Unknown }
    }

    /// The object as it is now.
    pub(super) fn read(&self, object: &ObjectRef) -> Lookup<'a> {
        let ObjectRef { gvk, namespace, name } = object.clone();
        match self.look(Need { gvk, namespace, filter: Filter::Name(name), watched: false }) {
            Some(found) => found.first().map_or(Lookup::Absent, |it| Lookup::Found(it)),
            None => Lookup::Unknown,
        }
    }

    /// Every object of a kind as it is now. `None` if that cannot be read.
    pub(super) fn live(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Option<Vec<&'a Object>> {
        self.look(Need::new(api_version, kind, namespace, Filter::All).once())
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

    fn look(&self, need: Need) -> Option<Vec<&'a Object>> {
        if need.namespace.as_deref().is_some_and(is_unknown_text) {
            return None;
        }
        match self.views.get(&need) {
            Some(View::Synced(objects)) => Some(objects.iter().map(AsRef::as_ref).collect()),
            Some(View::Unavailable) => None,
            Some(View::Pending) | None => {
                self.needs.borrow_mut().insert(need);
                None
            }
        }
    }
}
