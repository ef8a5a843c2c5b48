//! The end of a preview, when the whole plan is known.

use std::{collections::BTreeSet, mem, sync::Arc};

use futures::{FutureExt, future::BoxFuture};

use super::{Previewer, Subject};
use crate::forecast::{self, Change, Forecast};

/// Yields forecasts, each with the URN of its subject's resource if this provider has one.
type Look<'a> = BoxFuture<'a, Vec<(Option<String>, Forecast)>>;

impl<'a> Previewer<'a> {
    /// They run side by side, so that one slow read costs only its own warnings.
    pub fn last_looks(self) -> Vec<Look<'a>> {
        let hidden = self.add_other_providers();
        let is_whole = hidden.as_ref().is_some_and(BTreeSet::is_empty);
        self.preview.planned.write().end(hidden);
        let resources = mem::take(&mut self.preview.notes.lock().resources);
        let mut looks: Vec<Look<'a>> =
            resources.into_iter().map(|(urn, subjects)| self.untold(urn, subjects, is_whole).boxed()).collect();
        let namespaces = self.preview.planned.read().namespaces_with_losses();
        looks.extend(namespaces.into_iter().map(|namespace| self.losses(namespace).boxed()));
        looks
    }

    /// Adds what the run's other providers have previewed. Returns the namespaces whose plan is still hidden, or `None`
    /// for all.
    fn add_other_providers(self) -> Option<BTreeSet<String>> {
        let others = self.register.previewed_elsewhere()?;
        let mut hidden = self.preview.notes.lock().hidden.clone();
        let mut is_partial = self.preview.notes.lock().is_partial;
        let mut planned = self.preview.planned.write();
        for (is_here, previewed) in others {
            is_partial |= previewed.is_partial;
            hidden.extend(previewed.hidden);
            previewed.patched.iter().for_each(|it| planned.blur(it));
            previewed.removed.iter().filter(|_| is_here).for_each(|it| planned.remove(it));
            for (before, object) in previewed.written {
                let change = Change::of_trimmed(before, object);
                // One cluster can have several addresses. There the object may well exist, and it may make others.
                if is_here { planned.add(Arc::new(change)) } else { planned.add_elsewhere(Arc::new(change)) }
            }
        }
        (!is_partial).then_some(hidden)
    }

    async fn untold(self, urn: String, subjects: Vec<Subject>, is_whole: bool) -> Vec<(Option<String>, Forecast)> {
        let found = self.judge_all(&urn, &subjects, is_whole).await;
        // An amount in the cause may have changed since.
        let is_same = |a: &Forecast, b: &Forecast| a.verb == b.verb && a.finding.next == b.finding.next;
        let untold = subjects.iter().zip(found).flat_map(|(subject, mut forecasts)| {
            forecasts.retain(|it| !subject.told.iter().any(|told| is_same(told, it)));
            forecasts
        });
        // All the objects of a Release can lack one Namespace.
        let mut said = BTreeSet::new();
        let untold = untold.filter(|it| !it.is_of_an_obstacle() || said.insert(it.finding.cause.clone()));
        untold.map(|it| (Some(urn.clone()), it)).collect()
    }

    async fn losses(self, namespace: String) -> Vec<(Option<String>, Forecast)> {
        let found = self.look(true, |cluster| forecast::of_losses(&namespace, cluster)).await;
        found.into_iter().map(|it| (self.register.own_declarer(&it.subject), it)).collect()
    }
}
