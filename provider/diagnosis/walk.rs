//! How the search for a cause reads related objects. Each read is recorded as a need, so that the driver fetches it.

use std::{cell::RefCell, collections::BTreeSet, time::Duration};

use super::event::Event;
use crate::{
    object::{Gvk, Object, ObjectRef},
    readiness::{Filter, Goal, Need, Snapshot, View},
};

/// Each of these objects costs a request for its Events. Any more share one list of the namespace's warnings.
const OBJECTS_WITH_OWN_EVENTS: usize = 6;

pub(crate) enum Lookup<'a> {
    /// Not read yet, or not readable.
    Unknown,
    Absent,
    Found(&'a Object),
}

/// Whatever is looked at through this costs a request, so callers look only once there is a sign of trouble.
pub(crate) struct Walk<'a> {
    pub goal: &'a Goal,
    pub seen: &'a Snapshot,
    needs: RefCell<BTreeSet<Need>>,
}

impl<'a> Walk<'a> {
    pub fn new(goal: &'a Goal, seen: &'a Snapshot) -> Self {
        Self { goal, seen, needs: RefCell::default() }
    }

    pub fn into_needs(self) -> Vec<Need> {
        self.needs.into_inner().into_iter().collect()
    }

    /// Whether nothing changed for this long, at some time in the wait.
    pub fn has_paused(&self, patience: Duration) -> bool {
        self.seen.longest_pause() >= patience
    }

    /// Whether this is the look that a failure, a refresh or `explain` is worded from.
    pub fn is_last_look(&self) -> bool {
        self.has_paused(Duration::MAX)
    }

    pub fn ask(&self, needs: impl IntoIterator<Item = Need>) {
        self.needs.borrow_mut().extend(needs);
    }

    /// `None` while unknown, which is not the same as empty.
    pub fn look(&self, need: Need) -> Option<Vec<&'a Object>> {
        let view = self.seen.view(&need);
        self.ask([need]);
        match view {
            View::Synced(objects) => Some(objects.iter().map(AsRef::as_ref).collect()),
            View::Pending | View::Unavailable => None,
        }
    }

    /// Every object of a kind, without a watch.
    pub fn list(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Option<Vec<&'a Object>> {
        self.look(Need::new(api_version, kind, namespace, Filter::All).once())
    }

    /// The same, for saying that something is not there: `None` too if the list may have been cut short.
    pub fn list_whole(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Option<Vec<&'a Object>> {
        self.list(api_version, kind, namespace)
            .filter(|all| u32::try_from(all.len()).is_ok_and(|it| it < Need::SAMPLE_SIZE))
    }

    /// One object of the core group, without a watch.
    pub fn find(&self, kind: &str, namespace: Option<&str>, name: &str) -> Lookup<'a> {
        self.get(&ObjectRef::new(Gvk::new("v1", kind), namespace, name))
    }

    pub fn get(&self, ObjectRef { gvk, namespace, name }: &ObjectRef) -> Lookup<'a> {
        let filter = Filter::Name(name.clone());
        match self.look(Need { gvk: gvk.clone(), namespace: namespace.clone(), filter, watched: false }) {
            Some(objects) => objects.first().map_or(Lookup::Absent, |object| Lookup::Found(object)),
            None => Lookup::Unknown,
        }
    }

    /// An object's Events, the latest first.
    pub fn events(&self, object: &Object) -> Vec<Event<'a>> {
        // Those of a cluster-scoped object are kept in the default namespace.
        let need = |filter| Need::new("v1", "Event", object.namespace().or(Some("default")), filter);
        let own = need(Filter::Field("involvedObject.uid", object.uid().to_owned()));
        let has_room = {
            let needs = self.needs.borrow();
            needs.contains(&own) || needs.iter().filter(|need| need.gvk == own.gvk).count() < OBJECTS_WITH_OWN_EVENTS
        };
        let found = self.look(if has_room { own } else { need(Filter::Field("type", "Warning".to_owned())) });
        let about =
            found.into_iter().flatten().filter(|event| event.str_at("/involvedObject/uid") == Some(object.uid()));
        let mut events: Vec<_> = about.map(Event::new).collect();
        events.sort_by(|a, b| (b.last_seen, b.name).cmp(&(a.last_seen, a.name)));
        events
    }
}
