//! The stored state of a Release, in the shape that existing stacks have.

use serde_json::{Value, json};

use super::{history::storage::Storage, new_data::OWED};
use crate::{
    call::Call,
    object::{annotation::REMOVE_DRIFT, json::overlay},
    ownership::declaration::Stage,
    property::{INPUTS, Properties, Secrets, value},
    provider::Provider,
    revision::{labels, record::Record},
    write::{Writer, restart::Restarts},
};

/// The objects in which the last refresh found drift that the next update puts back.
pub const DRIFT: &str = "__drift";
/// What format 2 has in its place.
const MISSING: &str = "__missing";
/// The revision is deployed, but has failed our own rules.
pub const UNREADY: &str = "__unready";
/// The restarts for new data that its workloads have made.
pub const RESTARTS: &str = "__restarts";
/// Format 2 could store a release's objects as the engine's views, of the URN that this names. An update removes them.
pub const VIEWS: &str = "__views";

/// An object of the chart asks for its drift to be removed, so a comparison has to look at the cluster.
pub const REMOVES_DRIFT: &str = "__removesDrift";

/// The names of the CRDs in the chart's `crds` directories, which `resourceNames` leaves out.
pub const CRDS: &str = "__crds";
/// The label that tells this resource's release from a later one of its name.
const INSTALL: &str = "__install";

/// `earlier` is the state before, whose secret values may live on in the release.
pub fn of(stored: &Record, inputs: &Properties, earlier: &Properties) -> Properties {
    let Record { revision, status, chart, version, app_version, .. } = stored;
    let mut values = inputs.get("values").cloned().map_or_else(|| json!({}), value::plain);
    // Where the program gives a value, the program says whether it is secret.
    let inherited = marks(earlier).where_absent(&values);
    if stored.values.is_object() {
        overlay(&mut values, stored.values.clone());
    }
    marks(inputs).union(inherited).apply(&mut values);

    let mut state = with_inputs(inputs);
    state.0.insert("values".into(), values);
    for (key, text) in [("version", version.as_str()), (INSTALL, labels::install(stored).unwrap_or_default())]
        .into_iter()
        .filter(|(_, text)| !text.is_empty())
    {
        state.0.insert(key.into(), text.into());
    }
    let status = json!({
        "name": inputs.0.get("name"),
        "namespace": inputs.0.get("namespace"),
        "chart": chart,
        "version": version,
        "appVersion": app_version,
        "revision": revision,
        "status": status,
    });
    state.0.insert("status".into(), status);
    state.0.insert("resourceNames".into(), crate::revision::objects::names(&stored.objects));
    state.0.extend(
        [RESTARTS, OWED, VIEWS].into_iter().filter_map(|key| Some((key.to_owned(), earlier.0.get(key)?.clone()))),
    );
    if stored.objects.iter().any(|object| object.flag(REMOVE_DRIFT)) {
        state.0.insert(REMOVES_DRIFT.into(), true.into());
    }
    state
}

/// A refresh does not make someone else's release this resource's own.
pub fn refreshed(storage: &Storage<'_>, stored: &Record, inputs: &Properties, earlier: &Properties) -> Properties {
    let mut state = of(stored, inputs, earlier);
    for key in [CRDS].into_iter().chain(is_of_another(storage, earlier, stored).then_some(INSTALL)) {
        state.0.remove(key);
        state.0.extend(earlier.0.get(key).map(|value| (key.to_owned(), value.clone())));
    }
    state
}

pub fn is_of_another(storage: &Storage<'_>, state: &Properties, stored: &Record) -> bool {
    storage.labels.is_of_another(state.text(INSTALL), stored)
}

/// In a cluster that does not answer, none are known.
pub async fn restarts(provider: &Provider, call: &Call, state: &Properties) -> Restarts {
    let done = state.get(RESTARTS).and_then(|it| serde_json::from_value(it.clone()).ok()).unwrap_or_default();
    let objects = super::declaration(&call.urn, Stage::Kept, state).objects;
    async { Writer::new(provider, call, false).ok()?.restarts(&objects, &done).await.ok() }.await.unwrap_or_default()
}

pub fn has_drift(state: &Properties) -> bool {
    [DRIFT, MISSING].iter().any(|key| state.get(key).is_some())
}

/// The state after an update that makes no revision. What is secret stays so.
pub fn with_new_inputs(state: &Properties, inputs: &Properties) -> Properties {
    let ((mut plain, old_marks), (given, marks)) = (state.clone().split(), inputs.clone().split());
    if let (Value::Object(plain), Value::Object(given)) = (&mut plain, given) {
        plain.retain(|key, _| {
            ![DRIFT, MISSING].contains(&key.as_str()) && !super::spec::OPTIONAL.contains(&key.as_str())
        });
        plain.extend(given.into_iter().filter(|(key, _)| key != "values"));
    }
    old_marks.union(marks).apply(&mut plain);
    let mut state = Properties::from_value(plain);
    state.0.insert(INPUTS.into(), value::secret(inputs.clone().into_value()));
    state
}

fn marks(properties: &Properties) -> Secrets {
    properties.0.get("values").map(Secrets::of).unwrap_or_default()
}

/// The state in a preview.
pub fn planned(inputs: &Properties) -> Properties {
    let mut state = with_inputs(inputs);
    state.0.extend(["status", "resourceNames"].map(|key| (key.to_owned(), value::unknown())));
    state
}

fn with_inputs(inputs: &Properties) -> Properties {
    let mut state = inputs.clone();
    state.0.insert(INPUTS.into(), value::secret(inputs.clone().into_value()));
    state
}

/// The checked inputs from which a state was made.
pub fn inputs_of(state: &Properties) -> Option<Properties> {
    state.get(INPUTS).cloned().map(Properties::from_value)
}
