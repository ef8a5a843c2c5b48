//! Tells what an install or an upgrade would do to the chart's objects, and which hooks it would run.

use serde_json::Value;

use super::{Error, caveats, foresee, spec::Spec, state::MISSING, upcoming::Upcoming};
use crate::{
    call::Call,
    helm::{
        Action,
        chart::{Rendered, upcoming},
    },
    lifecycle::ChangeKind,
    manifest::Manifest,
    object::Object,
    property::Properties,
    provider::Provider,
    revision::{self, Wording, hook, record::Record},
    terminal::one_line,
};

/// The objects and the hooks of a revision that is yet to be made.
struct Revision {
    objects: Vec<Object>,
    hooks: Vec<Object>,
}

/// An install or an upgrade, as far as it can be foreseen.
struct Forecast<'a> {
    /// `None` for an install.
    current: Option<&'a Record>,
    next: Revision,
    /// A second rendering, where the chart may be random.
    again: Option<Revision>,
    /// A rendering without the cluster, where the chart may read it.
    blind: Option<Revision>,
}

/// `state` is empty for an install. Of what is wrong with the chart, only values that its schema rejects are an error: a
/// template can fail now for want of something that the update creates first.
pub async fn describe(provider: &Provider, call: &Call, spec: &Spec, state: &Properties) -> Result<(), Error> {
    if spec.inputs.unknown_keys().next().is_some() {
        foresee::cannot_see(provider, call);
        return Ok(());
    }
    let obstacle = match Upcoming::find(provider, call, spec, state).await {
        Err(obstacle) => obstacle,
        // The checks have to know which CRDs the update changes.
        Ok(upcoming) => match tokio::join!(Forecast::of(&upcoming), caveats::tell(call, &upcoming, state)) {
            (_, Err(certain)) => return Err(certain),
            (Ok(forecast), Ok(())) => return forecast.tell(provider, call, spec, state).await,
            (Err(obstacle), Ok(())) => obstacle,
        },
    };
    match obstacle {
        Error::Chart(error) if error.is_schema_violation() => return Err(error.into()),
        Error::Unconfigured(_) => {}
        Error::Cluster(error) if error.is_unreachable() => {}
        error => call.reporter.warn(format!("The objects of the release cannot be previewed: {error}")),
    }
    foresee::cannot_see(provider, call);
    Ok(())
}

/// The objects of the next revision, twice. Where the two differ, the chart is random.
pub async fn renderings(upcoming: &Upcoming<'_>) -> Result<[Vec<Object>; 2], Error> {
    let Forecast { next, again, .. } = Forecast::of(upcoming).await?;
    let again = again.map_or_else(|| next.objects.clone(), |again| again.objects);
    Ok([next.objects, again])
}

impl From<Rendered> for Revision {
    fn from(Rendered { objects, hooks }: Rendered) -> Self {
        let plain = |manifests: Vec<Manifest>| manifests.into_iter().map(|it| it.object).collect();
        Self { objects: plain(objects), hooks: plain(hooks) }
    }
}

impl<'a> Forecast<'a> {
    async fn of(upcoming: &'a Upcoming<'_>) -> Result<Self, Error> {
        let (coming, current) = (upcoming.next(), upcoming.current.as_ref());
        let capabilities = coming.capabilities().await?.0;
        let next = Revision::from(coming.rendered(&capabilities).await?);
        let differs = |current: &Record| {
            next.objects.iter().any(|it| !current.objects.contains(it))
                || next.hooks.iter().any(|it| !current.hooks.contains(it))
        };
        let (mut again, mut blind) = (None, None);
        if current.is_some_and(differs) {
            if upcoming::may_be_random(&upcoming.chart, &upcoming.values)? {
                again = Some(coming.rendered(&capabilities).await?.into());
            }
            blind = coming.blind(&capabilities).await.map(Revision::from);
        }
        Ok(Self { current, next, again, blind })
    }

    async fn tell(self, provider: &Provider, call: &Call, spec: &Spec, state: &Properties) -> Result<(), Error> {
        let action = if self.current.is_some() { Action::Upgrade } else { Action::Install };
        let events = if spec.options(provider, Some(action), None).no_hooks { &[][..] } else { &action.events() };
        call.reporter.info(self.text(call, spec, events, state));
        let Revision { objects, mut hooks } = self.next;
        hooks.retain(|it| events.iter().any(|event| hook::runs_on(it, event)));
        let old = self.current.map_or(&[][..], |it| &it.objects);
        Box::pin(foresee::check(provider, call, spec, old, [&objects, &hooks], events.first().copied())).await
    }

    fn text(&self, call: &Call, spec: &Spec, events: &[&str], state: &Properties) -> String {
        let (namespace, none) = (spec.namespace(), Record::default());
        let (current, next) = (self.current.unwrap_or(&none), &self.next);
        let again = self.again.as_ref().unwrap_or(next);
        let all = [&current.objects, &current.hooks, &next.objects, &next.hooks];
        let mut wording = Wording::new(&call.reporter.secrets(), all.into_iter().flatten());
        if let Some(blind) = &self.blind {
            wording.hide_looked_up(next.objects.iter().chain(&next.hooks), blind.objects.iter().chain(&blind.hooks));
        }
        let (stored, stored_marks) = state.clone().split();
        for marks in [&spec.inputs.secrets("values"), stored_marks.field("values")] {
            [&spec.values(), &stored["values"], &current.values].into_iter().for_each(|it| wording.hide(it, marks));
        }

        let changes = revision::changes(&current.objects, &next.objects, &again.objects, namespace);
        let mut objects = revision::summary(&changes, &wording);
        let missing = state.get(MISSING).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
        objects.extend(missing.map(|object| format!("+ {object} (missing from the cluster)")));

        let sections =
            [("Objects of the release", objects), ("Hooks that will run", self.hooks(namespace, events, &wording))];
        let sections = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
        let text = sections.map(|(title, lines)| format!("{title}:\n{}", lines.join("\n"))).collect::<Vec<_>>();
        if text.is_empty() { "No object of the release would change.".to_owned() } else { text.join("\n") }
    }

    /// In the order in which they run, each with what has changed in it since the last revision.
    fn hooks(&self, namespace: &str, events: &[&str], wording: &Wording) -> Vec<String> {
        let (hooks, again) = (&self.next.hooks, &self.again.as_ref().unwrap_or(&self.next).hooks);
        let changes = self.current.map(|it| revision::changes(&it.hooks, hooks, again, namespace));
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
