//! How pure code reads the cluster. Each read is recorded as a need, which its caller fetches before it runs the code again.

use std::{
    cell::{Ref, RefCell},
    collections::{BTreeMap, BTreeSet},
};

use super::{Filter, Need, View};
use crate::object::{Object, ObjectRef};

pub enum Lookup<'a> {
    /// Not read yet, or not readable.
    Unknown,
    Absent,
    Found(&'a Object),
}

pub struct Reader<'a> {
    views: &'a BTreeMap<Need, View>,
    needs: RefCell<BTreeSet<Need>>,
}

impl<'a> Reader<'a> {
    pub fn new(views: &'a BTreeMap<Need, View>) -> Self {
        Self { views, needs: RefCell::default() }
    }

    /// All that was asked for, whether or not it has been fetched.
    pub fn needs(&self) -> Ref<'_, BTreeSet<Need>> {
        self.needs.borrow()
    }

    /// What was asked for and has not been fetched.
    pub fn pending(&self) -> BTreeSet<Need> {
        let is_pending = |need: &&Need| matches!(self.views.get(need), None | Some(View::Pending));
        self.needs().iter().filter(is_pending).cloned().collect()
    }

    pub fn ask(&self, needs: impl IntoIterator<Item = Need>) {
        self.needs.borrow_mut().extend(needs);
    }

    /// `None` while unknown, which is not the same as empty.
    pub fn look(&self, need: Need) -> Option<Vec<&'a Object>> {
        let view = self.views.get(&need);
        self.ask([need]);
        match view? {
            View::Synced(objects) => Some(objects.iter().map(AsRef::as_ref).collect()),
            View::Pending | View::Unavailable => None,
        }
    }

    /// Every object of a kind, without a watch.
    pub fn list(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Option<Vec<&'a Object>> {
        self.look(Need::new(api_version, kind, namespace, Filter::All).once())
    }

    /// One object, without a watch.
    pub fn get(&self, object: &ObjectRef) -> Lookup<'a> {
        let ObjectRef { gvk, namespace, name } = object.clone();
        match self.look(Need { gvk, namespace, filter: Filter::Name(name), watched: false }) {
            Some(objects) => objects.first().map_or(Lookup::Absent, |object| Lookup::Found(object)),
            None => Lookup::Unknown,
        }
    }
}
