//! Tells what an install or an upgrade would do to the chart's objects, and which hooks it would run.

use super::{
    Error,
    deploy::{crds::Crds, fields, prune},
    forecast,
    history::storage::Storage,
    moving,
    next::Next,
    spec::Spec,
};
use crate::{
    call::Call,
    helm::chart::random::may_be_random,
    kinds::api_types::is_built_in,
    lifecycle::ChangeKind,
    object::Object,
    property::Properties,
    provider::Provider,
    revision::{
        self, Wording,
        history::History,
        hook,
        record::{self, Record},
    },
    terminal::one_line,
};

/// The objects and the hooks of a revision.
#[derive(Default)]
struct Contents {
    objects: Vec<Object>,
    hooks: Vec<Object>,
}

struct Preview<'a> {
    next: &'a Next<'a>,
    /// All that the base may have written, each as it was last.
    old: Contents,
    new: Contents,
    /// A second rendering, where the chart may be random.
    again: Option<Contents>,
    /// A rendering without the cluster, where the chart may read it.
    blind: Option<Contents>,
}

/// `state` is empty for an install. Of what is wrong with the chart, only what is certain to fail the update is an
/// error: a template can fail now for want of something that the update creates first.
pub async fn describe(provider: &Provider, call: &Call, spec: &Spec, state: &Properties) -> Result<(), Error> {
    if spec.inputs.unknown_keys().next().is_none() {
        match Box::pin(tell(provider, call, spec, state)).await {
            Ok(()) => return Ok(()),
            Err(Error::Chart(error)) if error.is_certain() => return Err(error.into()),
            Err(error @ (Error::StoredVersion { .. } | Error::Foreseen(_) | Error::DroppedFields(_))) => {
                return Err(error);
            }
            Err(Error::Unconfigured(_)) => {}
            Err(Error::Cluster(error)) if error.is_unreachable() => {}
            Err(error) => call.reporter.warn(format!("The objects of the release cannot be previewed: {error}")),
        }
    }
    forecast::cannot_see(provider, call);
    Ok(())
}

async fn tell(provider: &Provider, call: &Call, spec: &Spec, state: &Properties) -> Result<(), Error> {
    let storage = &Storage::new(provider, call, spec.namespace(), spec.name())?;
    let history = async {
        match state.is_empty() && !super::adopts(provider) {
            // So that Helm is not started for a cluster that is not there.
            true => Ok(storage.cluster.version().await.map(|_| History::default())?),
            false => storage.history().await,
        }
    };
    let (history, chart) = tokio::try_join!(history, spec.chart(provider))?;
    let next = &Next::new(storage, spec, history, state, chart).await?;
    // The checks have to know which CRDs the update changes.
    let review = async {
        let crds = Crds::review(next).await?;
        crds.announce(storage).await.map(|()| crds)
    };
    let crds = review.await.or_else(|error| match error {
        Error::StoredVersion { .. } => Err(error),
        error => {
            call.reporter.warn(format!("The CRDs of the release cannot be previewed: {error}"));
            Ok(Crds::default())
        }
    })?;
    let preview = Preview::of(next, crds.coming_apis()).await?;
    let (Contents { objects, hooks }, events) = (&preview.new, next.events());
    // A provider is not told whether `deleteBeforeReplace` is set.
    if state.is_empty()
        && let Err(moving) = moving::check(next, objects).await
    {
        call.reporter.warn(format!("Unless the old release is deleted first, the update will fail. {moving}"));
    }
    call.reporter.info(preview.text(&events, state));
    // Another resource may be about to change a CRD, so custom kinds are left to the forecasts.
    let built_in: Vec<_> = objects.iter().filter(|it| is_built_in(&it.gvk())).collect();
    fields::check(next, &built_in, [&[], &[]]).await?;
    let mut dropped = next.history.members(storage.namespace);
    dropped.retain(|old| !objects.iter().any(|new| record::reference(new, storage.namespace).is_same(&old.reference)));
    if let Err(Error::Refused(refusal)) =
        async { prune::check(storage, &prune::survey(storage, &dropped).await?, true).await }.await
    {
        call.reporter.warn(format!("As things are now, the update will be refused. {refusal}"));
    }
    let hooks: Vec<_> =
        hooks.iter().filter(|it| events.iter().any(|event| hook::runs_on(it, event))).cloned().collect();
    forecast::check(provider, call, spec, &preview.old.objects, [objects, &hooks], events.first().map(String::as_str))
        .await
}

impl From<Record> for Contents {
    fn from(record: Record) -> Self {
        Self { hooks: record.hook_objects(), objects: record.objects }
    }
}

impl<'a> Preview<'a> {
    async fn of(next: &'a Next<'a>, coming_apis: Vec<String>) -> Result<Self, Error> {
        let members = next.history.members(next.storage.namespace);
        let old = Contents {
            objects: members.iter().filter_map(|it| it.manifests.last().copied().cloned()).collect(),
            hooks: next.history.latest().map(Record::hook_objects).unwrap_or_default(),
        };
        // A dry run knows only the APIs that are there.
        let new = if next.chart.contents.api_mentions.iter().any(|it| coming_apis.contains(it)) {
            let [objects, hooks] = next.render_with(next.capabilities().await?.0, coming_apis).await?;
            Contents { objects, hooks }
        } else {
            next.render().await?.into()
        };
        let differs = new.objects.iter().any(|it| !old.objects.contains(it))
            || new.hooks.iter().any(|it| !old.hooks.contains(it));
        let (mut again, mut blind) = (None, None);
        if next.history.latest().is_some() && differs {
            if may_be_random(&next.chart, &next.values)? {
                again = Some(next.render().await?.into());
            }
            blind = next.render_blind().await.map(Contents::from);
        }
        Ok(Self { next, old, new, again, blind })
    }

    fn text(&self, events: &[String], state: &Properties) -> String {
        let Next { storage, spec, history, .. } = self.next;
        let (call, namespace, current, next) = (storage.call, storage.namespace, &self.old, &self.new);
        let again = self.again.as_ref().unwrap_or(next);
        let all = [&current.objects, &current.hooks, &next.objects, &next.hooks];
        let mut wording = Wording::new(&call.reporter.secrets(), all.into_iter().flatten());
        if let Some(blind) = &self.blind {
            wording.hide_looked_up(next.objects.iter().chain(&next.hooks), blind.objects.iter().chain(&blind.hooks));
        }
        let (stored, stored_marks) = state.clone().split();
        for marks in [&spec.inputs.secrets("values"), stored_marks.field("values")] {
            let of_base = history.base.iter().map(|it| &it.values);
            [&spec.values(), &stored["values"]].into_iter().chain(of_base).for_each(|it| wording.hide(it, marks));
        }

        let changes = revision::changes(&current.objects, &next.objects, &again.objects, namespace);
        let sections = [
            (format!("Objects of the release {:?}", storage.id), revision::summary(&changes, &wording)),
            ("Hooks that will run".to_owned(), self.hooks(namespace, events, &wording)),
        ];
        let sections = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
        let text = sections.map(|(title, lines)| format!("{title}:\n{}", lines.join("\n"))).collect::<Vec<_>>();
        if text.is_empty() {
            format!("No object of the release {:?} would change.", storage.id)
        } else {
            text.join("\n")
        }
    }

    /// In the order in which they run, each with what has changed in it since the last revision.
    fn hooks(&self, namespace: &str, events: &[String], wording: &Wording) -> Vec<String> {
        let (hooks, again) = (&self.new.hooks, &self.again.as_ref().unwrap_or(&self.new).hooks);
        let changes = self.next.history.latest().map(|_| revision::changes(&self.old.hooks, hooks, again, namespace));
        let (mut changes, mut lines) = (changes.unwrap_or_default(), Vec::new());
        for event in events {
            let mut due: Vec<_> = hooks.iter().filter(|it| hook::runs_on(it, event)).collect();
            due.sort_by_key(|it| hook::turn(it));
            for label in due.into_iter().map(|it| revision::label(it, namespace)) {
                let change = changes.iter().position(|it| it.label == label).map(|at| changes.swap_remove(at));
                let note = match &change {
                    Some(change) if change.has_random_name => " (the name is random)",
                    Some(change) if change.kind == ChangeKind::Add => " (new)",
                    _ => "",
                };
                lines.push(one_line(&format!("{event}: {label}{note}")));
                lines.extend(revision::summary(change.as_slice(), wording).into_iter().skip(1));
            }
        }
        lines
    }
}
