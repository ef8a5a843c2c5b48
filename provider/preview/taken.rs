//! A create whose name is taken.

use futures::future::BoxFuture;

use super::{Foreseen, Previewer, WriteKind};
use crate::{
    call::Call,
    forecast::{Code, Forecast},
    object::ObjectRef,
    ownership::{declaration::Stage, takeover},
    property::value::is_unknown_text,
    readiness::{Finding, Level},
    review,
    settings::PreviewChecks,
};

/// The state of the stack. It costs a run of `pulumi` to read.
pub trait Stack: Sync {
    /// Whether the call's own resource is known to have the object.
    fn has<'a>(&'a self, call: &'a Call, object: &'a ObjectRef) -> BoxFuture<'a, bool>;
}

#[derive(Clone)]
pub(super) struct Taken {
    object: ObjectRef,
    by: Maker,
    is_for_helm: bool,
}

#[derive(Clone)]
enum Maker {
    /// It does not exist yet, and another resource of this run is to create it.
    Nobody,
    Pulumi,
    Release(String),
    Other,
}

/// A chart may or may not give a namespace to an object of a cluster-scoped kind.
pub(super) fn may_be_same(a: &ObjectRef, b: &ObjectRef) -> bool {
    let anywhere = |it: &ObjectRef| ObjectRef { namespace: None, ..it.clone() };
    a.is_same(b) || (a.name == b.name && (anywhere(a).is_same(b) || anywhere(b).is_same(a)))
}

impl Previewer<'_> {
    /// The engine shows a replacement that the user demands, by `--replace` or a taint, as if it were new. A review has
    /// it from the steps.
    async fn is_demanded(self, call: &Call, object: &ObjectRef) -> bool {
        self.preview.review.is_none() && self.stack.has(call, object).await
    }

    /// For a name that is taken by what is no object, such as a Helm release. That is certain at once.
    pub async fn refuse_name(self, call: &Call, subject: ObjectRef, finding: Finding) -> Result<(), Foreseen> {
        let replaced = self.preview.notes.lock().replaced.get(call.urn.as_str()).cloned().unwrap_or_default();
        if replaced.iter().any(|it| may_be_same(it, &subject)) || self.is_demanded(call, &subject).await {
            return Ok(());
        }
        let forecast = Forecast::new(subject, Code::NameTaken, "be created", finding);
        if let Some(review) = &self.preview.review {
            review.add_unless_deleted_first(review::Finding::from(&forecast).of(&call.urn));
            return Ok(());
        }
        let text = forecast.to_string();
        if self.mode == PreviewChecks::Error {
            return Err(Foreseen(text));
        }
        call.reporter.warn(text);
        Ok(())
    }
}

impl Taken {
    pub async fn find(
        previewer: Previewer<'_>,
        call: &Call,
        object: &ObjectRef,
        kind: WriteKind<'_>,
        is_twice: bool,
    ) -> Option<Self> {
        if [Some(&object.name), object.namespace.as_ref()]
            .into_iter()
            .flatten()
            .any(|it| it.is_empty() || is_unknown_text(it))
        {
            return None;
        }
        let by = match Box::pin(previewer.cluster.get(object)).await.ok().flatten() {
            // A create waits for it to go.
            Some(live) if live.is_terminating() => return None,
            Some(live) => match takeover::release_of(&live) {
                Some(release) if matches!(kind, WriteKind::Release { id, .. } if id == release) => return None,
                Some(release) => Maker::Release(release),
                None if takeover::is_of_a_resource(&live) => Maker::Pulumi,
                None => Maker::Other,
            },
            None if is_twice => Maker::Nobody,
            None => return None,
        };
        if matches!(by, Maker::Pulumi) && previewer.is_demanded(call, object).await {
            return None;
        }
        Some(Self { object: object.clone(), by, is_for_helm: matches!(kind, WriteKind::Release { .. }) })
    }

    pub fn forecast(&self, previewer: Previewer<'_>, urn: &str) -> Option<Forecast> {
        if previewer.preview.planned.read().is_removed(&self.object) {
            return None;
        }
        let declarers = previewer.register.declarers(&self.object);
        let rival = declarers.iter().find(|it| it.urn != urn && !it.is_patch && it.stage != Stage::Read);
        let stuck = |cause: String| Finding::new(Level::Stuck, cause);
        let finding = match (rival, &self.by) {
            // It is the object of a resource that is to be replaced by one of another name.
            (Some(rival), _) if previewer.preview.notes.lock().replaced.contains_key(&rival.urn) => return None,
            (Some(rival), _) => {
                stuck(format!("the resource {:?} of this program declares it too", rival.resource_name()))
                    .next("remove one of the two, or give it another name")
            }
            (None, Maker::Nobody) => return None,
            (None, Maker::Release(id)) if self.is_for_helm => stuck(format!("it belongs to the Helm release {id:?}"))
                .next("if the Release was renamed or moved, give it an alias; otherwise give the object another name"),
            (None, _) if self.is_for_helm => stuck("it exists already, and is no part of this release".to_owned())
                .next("set takeOwnership to adopt it, or give the object another name"),
            (None, Maker::Pulumi) => {
                // Only a review has the steps, which show whether the old resource goes first.
                let level = if previewer.preview.review.is_some() { Level::Stuck } else { Level::Warning };
                Finding::new(level, "it exists already, and a Pulumi resource of another name has made it").next(
                    "if this resource was renamed or moved, an alias is missing: give it one to its old name. If the \
                     object is another stack's, choose another name",
                )
            }
            (None, Maker::Release(id)) => stuck(format!("it exists already, in the Helm release {id:?}"))
                .next("choose another name, or set upsertExistingObjects on the provider to take it over"),
            (None, Maker::Other) => stuck("it exists already, and this stack does not have it".to_owned())
                .next("import it, use a Patch resource, or set upsertExistingObjects on the provider"),
        };
        Some(Forecast::new(self.object.clone(), Code::NameTaken, "be created", finding))
    }
}
