//! What the operations of this process are about to write.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{
    cluster::cache::ObjectWatch,
    object::{Object, ObjectRef},
    readiness::workload,
};

#[derive(Default)]
pub(super) struct Announcements {
    watches: Mutex<Watches>,
    workloads: watch::Sender<BTreeMap<u64, Arc<Object>>>,
}

#[derive(Default)]
struct Watches {
    issued: u64,
    idle: BTreeMap<u64, (ObjectRef, ObjectWatch)>,
}

/// Withdrawn when dropped.
#[must_use]
pub struct Announcement {
    all: Arc<Announcements>,
    id: u64,
}

pub(super) type Workloads = watch::Receiver<BTreeMap<u64, Arc<Object>>>;

impl Announcements {
    pub fn add(self: &Arc<Self>, object: &Object, object_watch: ObjectWatch) -> Announcement {
        let mut watches = self.watches.lock();
        watches.issued += 1;
        let id = watches.issued;
        watches.idle.insert(id, (object.reference(), object_watch));
        if let Some(trimmed) = workload::trim(object) {
            self.workloads.send_modify(|workloads| drop(workloads.insert(id, Arc::new(trimmed))));
        }
        Announcement { all: self.clone(), id }
    }

    /// The watch that was started when this object was announced.
    pub fn take_watch(&self, object: &ObjectRef) -> Option<ObjectWatch> {
        let mut watches = self.watches.lock();
        let id = *watches.idle.iter().find(|(_, (announced, _))| announced == object)?.0;
        watches.idle.remove(&id).map(|(_, object_watch)| object_watch)
    }

    pub fn workloads(&self) -> Workloads {
        let mut workloads = self.workloads.subscribe();
        workloads.mark_changed();
        workloads
    }
}

impl Drop for Announcement {
    fn drop(&mut self) {
        self.all.watches.lock().idle.remove(&self.id);
        self.all.workloads.send_if_modified(|workloads| workloads.remove(&self.id).is_some());
    }
}
