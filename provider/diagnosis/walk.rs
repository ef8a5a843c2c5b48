//! How the search for a cause reads related objects.

use std::{ops::Deref, time::Duration};

use super::event::Event;
pub(crate) use crate::object::watch::Lookup;
use crate::{
    object::{Gvk, Object, ObjectRef, watch::Reader},
    readiness::{Filter, Goal, Need, Snapshot},
};

/// Each of these objects costs a request for its Events. Any more share one list of the namespace's warnings.
const OBJECTS_WITH_OWN_EVENTS: usize = 6;

/// Whatever is looked at through this costs a request, so callers look only once there is a sign of trouble.
pub(crate) struct Walk<'a> {
    pub goal: &'a Goal,
    pub seen: &'a Snapshot,
    reader: Reader<'a>,
}

impl<'a> Deref for Walk<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        &self.reader
    }
}

impl<'a> Walk<'a> {
    pub fn new(goal: &'a Goal, seen: &'a Snapshot) -> Self {
        Self { goal, seen, reader: Reader::new(seen.views()) }
    }

    pub fn into_needs(self) -> Vec<Need> {
        self.needs().iter().cloned().collect()
    }

    /// Whether nothing changed for this long, at some time in the wait.
    pub fn has_paused(&self, patience: Duration) -> bool {
        self.seen.longest_pause() >= patience
    }

    /// Whether this is the look that a failure, a refresh or `explain` is worded from.
    pub fn is_last_look(&self) -> bool {
        self.has_paused(Duration::MAX)
    }

    /// A list for saying that something is not there: `None` too if the list may have been cut short.
    pub fn list_whole(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Option<Vec<&'a Object>> {
        self.list(api_version, kind, namespace)
            .filter(|all| u32::try_from(all.len()).is_ok_and(|it| it < Need::SAMPLE_SIZE))
    }

    /// One object of the core group, without a watch.
    pub fn find(&self, kind: &str, namespace: Option<&str>, name: &str) -> Lookup<'a> {
        self.get(&ObjectRef::new(Gvk::new("v1", kind), namespace, name))
    }

    /// An object's Events, the latest first.
    pub fn events(&self, object: &Object) -> Vec<Event<'a>> {
        // Those of a cluster-scoped object are kept in the default namespace.
        let need = |filter| Need::new("v1", "Event", object.namespace().or(Some("default")), filter);
        let own = need(Filter::Field("involvedObject.uid", object.uid().to_owned()));
        let has_room = {
            let needs = self.needs();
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
