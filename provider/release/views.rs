//! A release's objects as the engine's views, which it shows and stores as the Release's children.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Error, preview, spec::Spec, state, upcoming::Upcoming};
use crate::{
    call::Call,
    fields::compare::{Nulls, compare},
    helm::chart::unknown,
    kinds::normalize::comparable,
    manifest,
    object::Object,
    property::{Properties, Secrets, value},
    provider::Provider,
    revision::{Wording, record},
};

/// In the state of a Release that has views: the types and the name in the URN that they belong to.
const OWNER: &str = "__views";

#[derive(Debug, thiserror::Error)]
#[error(
    "this Release has views under its old URN, and the engine would lose track of them\n  \
     next:  under the old name, turn kubernetes:releaseViews off and run an update; then rename it. \
     After `pulumi state rename`, run `pulumi refresh`."
)]
pub struct Renamed;

#[derive(Clone)]
pub struct View {
    pub type_token: String,
    pub name: String,
    pub inputs: Properties,
}

pub enum Step {
    Create(View),
    Same(View),
    Update(View, View),
    Delete(View),
}

pub fn are_stored(state: &Properties) -> bool {
    state.get(OWNER).is_some()
}

/// Whether the setting has been turned on or off since the last update.
pub fn are_due(provider: &Provider, state: &Properties) -> bool {
    provider.settings.helm.views != are_stored(state)
}

pub fn note(call: &Call, state: &mut Properties, has_views: bool) {
    state.0.remove(OWNER);
    state.0.extend(has_views.then(|| (OWNER.to_owned(), owner(call).into())));
}

/// An alias moves a resource and not its views. The engine would panic at them, or keep them without a parent.
pub fn refuse_rename(call: &Call, state: &Properties) -> Result<(), Renamed> {
    if state.text(OWNER).is_some_and(|stored| stored != owner(call)) { Err(Renamed) } else { Ok(()) }
}

/// Without the stack and the project, whose renaming takes the views along.
fn owner(call: &Call) -> &str {
    call.urn.as_str().splitn(3, "::").last().unwrap_or_default()
}

/// The views that go with the state which a create or an update has returned. `None` if they cannot be known.
pub async fn wanted(provider: &Provider, call: &Call, old_state: &Properties, state: &Properties) -> Option<Vec<View>> {
    if !provider.settings.helm.views {
        return Some(Vec::new());
    }
    let spec = Spec::new(&state::inputs_of(state)?).ok().filter(|it| it.inputs.unknown_keys().next().is_none())?;
    let is_planned = state.get("status").is_some_and(value::is_unknown);
    let find = async {
        let upcoming = Upcoming::find(provider, call, &spec, if is_planned { old_state } else { state }).await?;
        let (next, objects) = (upcoming.next(), objects(&upcoming, is_planned).await?);
        let blind = if next.may_look_up() { next.blind(&next.capabilities().await?.0).await } else { None };
        Ok::<_, Error>((objects, blind))
    };
    let (objects, blind) = call.cancel.run_until_cancelled(find).await?.ok()?;

    let mut wording = Wording::new(&call.reporter.secrets(), &objects);
    if let Some(blind) = blind {
        wording.hide_looked_up(&objects, blind.objects.iter().map(|it| &it.object));
    }
    if let Some(values) = state.0.get("values") {
        wording.hide(&value::plain(values.clone()), &Secrets::of(values));
    }
    let view = |object: Object| View {
        type_token: object.gvk().token(),
        // A replacement has its views while the old release still has its own.
        name: format!("{}:{}:{}", call.urn.name(), spec.id(), own_name(&object, spec.namespace())),
        inputs: Properties::from_value(wording.marked(comparable(object))),
    };
    Some(objects.into_iter().filter(|it| !it.kind().is_empty() && !it.name().is_empty()).map(view).collect())
}

fn own_name(object: &Object, namespace: &str) -> String {
    let reference = record::reference(object, namespace);
    if reference.namespace.as_deref() == Some(namespace) { reference.name } else { reference.id() }
}

/// Those that a preview foresees, or else those of the last revision.
async fn objects(upcoming: &Upcoming<'_>, is_planned: bool) -> Result<Vec<Object>, Error> {
    if !is_planned {
        return Ok(upcoming.current.as_ref().map(|stored| stored.objects.clone()).unwrap_or_default());
    }
    let [first, second]: [Vec<_>; 2] = preview::renderings(upcoming).await?.map(|objects| {
        objects.into_iter().flat_map(|object| manifest::flatten(String::new(), object.into_value())).collect()
    });
    Ok(unknown::common(first, second).into_iter().map(|manifest| manifest.object).collect())
}

/// Each old view is in exactly one step, and no other is called old.
pub fn steps(old: Vec<View>, new: Vec<View>) -> Vec<Step> {
    let mut pairs = BTreeMap::<_, [Option<View>; 2]>::new();
    for (side, views) in [old, new].into_iter().enumerate() {
        for view in views {
            let key = (view.type_token.clone(), view.name.clone());
            pairs.entry(key).or_default()[side] = Some(view);
        }
    }
    let inputs = |view: &View| Value::Object(view.inputs.0.clone());
    let step = |pair: [Option<View>; 2]| match pair {
        [Some(old), Some(new)] if compare(&inputs(&old), &inputs(&new), Nulls::Absent).is_empty() => {
            Some(Step::Same(old))
        }
        [Some(old), Some(new)] => Some(Step::Update(old, new)),
        [None, new] => new.map(Step::Create),
        [old, None] => old.map(Step::Delete),
    };
    pairs.into_values().filter_map(step).collect()
}
