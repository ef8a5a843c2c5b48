//! What a provider keeps for `review`, in place of saying it.

use std::collections::{BTreeSet, HashMap, HashSet};

use futures::{StreamExt, stream};
use parking_lot::Mutex;

use super::{AT_ONCE, Previewer, Write, WriteKind, images::Images};
use crate::{
    cluster::Cluster,
    object::{ObjectRef, annotation::ACCEPT},
    property::{Urn, value::contains_unknown},
    review::{Category, Finding, Kind, effects},
    revision::hook,
};

#[derive(Default)]
pub struct Review(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    findings: Vec<Finding>,
    /// The URN and the message of each.
    said: HashSet<(Option<String>, String)>,
    unless_deleted_first: Vec<Finding>,
    /// The annotation that accepts findings, of each object that the run writes.
    accepted: HashMap<ObjectRef, String>,
    /// A `StorageClass`, which may be what lets a claim grow.
    writes_a_class: bool,
    images: Images,
}

impl Review {
    /// A guard knows its refusal better than whoever meets it as an error, so of two with one message the first stays.
    pub fn add(&self, finding: Finding) {
        let mut kept = self.0.lock();
        if kept.said.insert((finding.urn.clone(), finding.message.clone())) {
            kept.findings.push(finding);
        }
    }

    /// For what stands in the way of a replacement. A provider is not told whether `deleteBeforeReplace` is set.
    pub fn add_unless_deleted_first(&self, finding: Finding) {
        self.0.lock().unless_deleted_first.push(finding);
    }

    pub fn has(&self, kind: Kind, object: &ObjectRef) -> bool {
        self.0.lock().findings.iter().any(|it| it.is(kind) && it.object.as_ref().is_some_and(|it| it.is_same(object)))
    }

    pub(super) fn see(&self, urn: &Urn, write @ Write { before, object, kind, .. }: &Write<'_>) {
        self.0.lock().images.see(urn, write);
        let reference = object.reference();
        if let Some(codes) = object.annotation(ACCEPT) {
            self.0.lock().accepted.insert(reference.clone().unversioned(), codes.to_owned());
        }
        self.0.lock().writes_a_class |= reference.gvk.is("storage.k8s.io", "StorageClass");
        // A release tells of its own hooks.
        let is_helms = matches!(kind, WriteKind::Release { .. }) && hook::is_hook(object);
        if let Some(run) = effects::run(object).filter(|_| before.is_none() && !is_helms) {
            self.add(run.of(urn));
        }
        if contains_unknown(object.value()) {
            let text = format!(
                "{reference} has a value that is not known until the update, so the API server has not tried it"
            );
            self.add(Finding::new(Kind::Unchecked, Some(reference), text).of(urn));
        }
    }

    pub fn take_images(&self) -> Images {
        std::mem::take(&mut self.0.lock().images)
    }

    /// `deleted_first` are URNs.
    pub async fn take(&self, cluster: Option<&Cluster>, deleted_first: &BTreeSet<String>) -> Vec<Finding> {
        let Kept { mut findings, unless_deleted_first, accepted, writes_a_class, .. } =
            std::mem::take(&mut *self.0.lock());
        let stands = |it: &Finding| it.urn.as_ref().is_none_or(|urn| !deleted_first.contains(urn));
        findings.extend(unless_deleted_first.into_iter().filter(stands));
        let accepted = &accepted;
        let settle = async |mut finding: Finding| {
            if writes_a_class && finding.is(Kind::GrowthRefused) {
                finding.category = Category::Warning;
            }
            let Some(object) = &finding.object else { return finding };
            finding.accepted = accepted.get(&object.clone().unversioned()).is_some_and(|it| finding.is_named_by(it));
            // What has left the program, or belongs to a chart of someone else's, can be annotated only in the cluster.
            if !finding.accepted
                && (finding.category <= Category::Warning || finding.category == Category::Revert)
                && let Some(cluster) = cluster
                && let Ok(Some(live)) = Box::pin(cluster.get(object)).await
            {
                finding.accepted = live.annotation(ACCEPT).is_some_and(|it| finding.is_named_by(it));
            }
            finding
        };
        stream::iter(findings.into_iter().map(settle).collect::<Vec<_>>()).buffered(AT_ONCE).collect().await
    }
}

impl Previewer<'_> {
    /// Whether the run writes the object through this provider.
    pub fn writes(self, object: &ObjectRef) -> bool {
        self.preview.planned.read().change(object).is_some()
    }

    /// For a preview that the engine has not finished.
    pub fn end_early(self) {
        self.preview.notes.lock().is_partial = true;
    }

    /// For what only the engine's steps show.
    pub fn remove<'a>(self, objects: impl IntoIterator<Item = &'a ObjectRef>) {
        let mut planned = self.preview.planned.write();
        objects.into_iter().for_each(|it| planned.remove(it));
    }
}
