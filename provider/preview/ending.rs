//! The end of a preview, when the whole plan is known.

use std::{mem, sync::Arc};

use futures::{FutureExt, future::BoxFuture};

use super::{Previewer, Subject, invocation::Invocation};
use crate::forecast::{self, Change, Forecast};

/// Yields warnings, each with its resource's URN.
type Look<'a> = BoxFuture<'a, Vec<(String, String)>>;

impl<'a> Previewer<'a> {
    /// They run side by side, so that one slow read costs only its own warnings.
    pub fn last_looks(self) -> Vec<Look<'a>> {
        let is_whole = self.add_other_providers();
        let resources = mem::take(&mut self.preview.notes.lock().resources);
        if is_whole && self.can_log_on_cancel {
            self.infer_dropped();
        }
        let mut looks: Vec<Look<'a>> =
            resources.into_iter().map(|(urn, subjects)| self.untold(urn, subjects, is_whole).boxed()).collect();
        let namespaces = self.preview.planned.read().namespaces_with_losses();
        looks.extend(namespaces.into_iter().map(|namespace| self.losses(namespace, is_whole).boxed()));
        looks
    }

    /// Adds what the run's other providers have previewed. Returns whether the plan is whole then.
    fn add_other_providers(self) -> bool {
        let Some(others) = self.register.previewed_elsewhere() else { return false };
        let mut is_whole = !self.preview.notes.lock().is_partial;
        let mut planned = self.preview.planned.write();
        for (is_here, previewed) in others {
            is_whole &= !previewed.is_partial;
            previewed.patched.iter().for_each(|it| planned.blur(it));
            previewed.removed.iter().filter(|_| is_here).for_each(|it| planned.remove(it));
            for (before, object) in previewed.written {
                let change = Change::of_trimmed(before, object);
                // One cluster can have several addresses. There the object may well exist, and it may make others.
                if is_here { planned.add(Arc::new(change)) } else { planned.add_elsewhere(Arc::new(change)) }
            }
        }
        is_whole
    }

    fn infer_dropped(self) {
        let uses = mem::take(&mut self.preview.notes.lock().uses);
        let mut used: Vec<_> = uses.into_values().flatten().collect();
        used.sort();
        used.dedup();
        used.retain(|object| self.register.declarers(object).is_empty());
        if !used.is_empty() && Invocation::of_run().shows_all() {
            let mut planned = self.preview.planned.write();
            used.iter().for_each(|object| planned.remove(object));
        }
    }

    async fn untold(self, urn: String, subjects: Vec<Subject>, is_whole: bool) -> Vec<(String, String)> {
        let found = self.judge_all(&urn, &subjects, is_whole).await;
        // An amount in the cause may have changed since.
        let is_same = |a: &Forecast, b: &Forecast| a.verb == b.verb && a.finding.next == b.finding.next;
        let untold = subjects.iter().zip(found).flat_map(|(subject, mut forecasts)| {
            forecasts.retain(|it| !subject.told.iter().any(|told| is_same(told, it)));
            forecasts
        });
        untold.map(|it| (urn.clone(), it.to_string())).collect()
    }

    /// Only of the workloads that this provider declares: the others' own provider speaks of them.
    async fn losses(self, namespace: String, is_whole: bool) -> Vec<(String, String)> {
        let found = if is_whole {
            self.look(true, |cluster| forecast::of_losses(&namespace, cluster)).await
        } else {
            Vec::new()
        };
        found.into_iter().filter_map(|it| Some((self.register.own_declarer(&it.subject)?, it.to_string()))).collect()
    }
}
