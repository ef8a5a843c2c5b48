//! All that a wait knows at one moment.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use super::{Diagnose, Need, View, pod};
use crate::object::Object;

/// A wait in which nothing changes for this long has stalled, and starts to ask why.
const STALL: Duration = Duration::from_millis(1500);
const MOST_REMOVED_PODS: usize = 20;

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub(super) subject: Arc<Object>,
    pub(super) views: BTreeMap<Need, View>,
    /// The workloads that operations of this process are writing or waiting for.
    pub(super) announced: Vec<Arc<Object>>,
    /// The Pods that a Job has deleted, each as it was before: stopping it hides what it was doing.
    pub(crate) removed_pods: Vec<Arc<Object>>,
    /// Only in a wait.
    pub(super) causes: Option<&'static dyn Diagnose>,
    pub(crate) waited: Duration,
    pub(super) longest_pause: Duration,
}

impl Snapshot {
    pub fn new(subject: impl Into<Arc<Object>>) -> Self {
        Self {
            subject: subject.into(),
            views: BTreeMap::new(),
            announced: Vec::new(),
            removed_pods: Vec::new(),
            causes: None,
            waited: Duration::ZERO,
            longest_pause: Duration::ZERO,
        }
    }

    #[cfg(test)]
    pub fn with(mut self, need: Need, view: View) -> Self {
        self.views.insert(need, view);
        self
    }

    #[cfg(test)]
    pub fn paused(self, longest_pause: Duration) -> Self {
        Self { longest_pause, waited: longest_pause.min(Duration::from_secs(60)), ..self }
    }

    /// The same knowledge, with a related object as the subject.
    pub(crate) fn about(&self, subject: Arc<Object>) -> Self {
        Self { subject, removed_pods: Vec::new(), ..self.clone() }
    }

    pub(crate) fn set_view(&mut self, need: Need, view: View) {
        if let (Some(View::Synced(before)), View::Synced(after)) = (self.views.get(&need), &view)
            && self.subject.kind() == "Job"
            && Need::pods_of(&self.subject).as_ref() == Some(&need)
        {
            let restarts = |pod: &Object| pod::statuses(pod).filter_map(|it| it["restartCount"].as_i64()).max();
            for pod in before.iter().filter(|pod| !pod.is_terminating() && pod.is_owned_by(self.subject.uid())) {
                match after.iter().find(|it| it.uid() == pod.uid()) {
                    Some(later) if !later.is_terminating() => {}
                    // The crash and the deletion can arrive together.
                    Some(later) if restarts(later) > restarts(pod) => self.removed_pods.push(later.clone()),
                    _ => self.removed_pods.push(pod.clone()),
                }
            }
            self.removed_pods.drain(..self.removed_pods.len().saturating_sub(MOST_REMOVED_PODS));
        }
        self.views.insert(need, view);
    }

    /// The newest copy of the awaited object. It is never older than the one that the wait began with.
    pub fn subject(&self) -> &Object {
        &self.subject
    }

    pub fn into_subject(self) -> Object {
        Arc::unwrap_or_clone(self.subject)
    }

    pub fn views(&self) -> &BTreeMap<Need, View> {
        &self.views
    }

    pub fn view(&self, need: &Need) -> &View {
        self.views.get(need).unwrap_or(&View::Pending)
    }

    /// Empty unless the need has synced.
    pub fn objects<'a>(&'a self, need: &Need) -> impl Iterator<Item = &'a Object> + use<'a> {
        let objects = match self.view(need) {
            View::Synced(objects) => objects.as_slice(),
            View::Pending | View::Unavailable => &[],
        };
        objects.iter().map(Arc::as_ref)
    }

    pub fn is_synced(&self, need: &Need) -> bool {
        matches!(self.view(need), View::Synced(_))
    }

    /// Whether the wait has stalled at some point, or is about to end badly: further requests are worth their cost.
    pub fn lingering(&self) -> bool {
        self.longest_pause >= STALL
    }

    /// The longest that the wait has gone without a change. It is `Duration::MAX` once no change is expected any more.
    pub fn longest_pause(&self) -> Duration {
        self.longest_pause
    }

    pub(crate) fn any_pending<'a>(&self, needs: impl IntoIterator<Item = &'a Need>) -> bool {
        needs.into_iter().any(|need| matches!(self.view(need), View::Pending))
    }
}
