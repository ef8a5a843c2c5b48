//! Compares new inputs with the state, so that a refresh makes outside changes show. It needs no cluster.

use serde_json::Value;

use super::{
    spec::{self, CHECKSUM, CHECKSUM_PREFIX},
    state,
};
use crate::{
    call::Call,
    fields::compare::{Nulls, compare},
    lifecycle::Failure,
    lifecycle::{Change, ChangeKind, Diff, DiffRequest},
    object::json::text,
    ownership::declaration::Stage,
    property::{Properties, PropertyPath, Segment},
    provider::Provider,
};

pub async fn diff(provider: &Provider, call: &Call, request: DiffRequest) -> Result<Diff, Failure> {
    super::views::refuse_rename(call, &request.state)?;
    let state = request.state.clone();
    let diff = of_inputs(request);
    // The engine refuses an import that shows a change.
    let is_kept = provider.register.declaration(&call.urn).is_some_and(|it| it.stage == Stage::Kept);
    let forced = diff.forced
        || diff.changes.is_empty() && super::restore::is_due(provider, call, &state).await
        || is_kept && provider.releases.note(&call.urn).has_due_crds;
    if !diff.changes.is_empty() {
        provider.remember_release_change();
    }
    Ok(Diff { forced, ..diff })
}

fn of_inputs(request: DiffRequest) -> Diff {
    let (diff, needs_upgrade, lacks_marks) = examine(request);
    // With no update, the engine would keep the old outputs, in which a value that is now secret is plain.
    Diff { forced: needs_upgrade || lacks_marks, ..diff }
}

/// Whether an update has nothing to do but to rewrite the state.
pub fn only_marks_differ(state: &Properties, old_inputs: &Properties, news: &Properties) -> bool {
    without_upgrade(state, old_inputs, news) == Some(true)
}

/// Whether the inputs and the state give Helm nothing to do.
pub fn is_settled(state: &Properties, old_inputs: &Properties, news: &Properties) -> bool {
    without_upgrade(state, old_inputs, news).is_some()
}

/// `None` if an upgrade is due, and otherwise whether the state lacks secret marks.
fn without_upgrade(state: &Properties, old_inputs: &Properties, news: &Properties) -> Option<bool> {
    let (state, old_inputs, news) = (state.clone(), old_inputs.clone(), news.clone());
    let (diff, needs_upgrade, lacks_marks) = examine(DiffRequest { state, old_inputs, news, ..Default::default() });
    (diff.changes.is_empty() && !needs_upgrade).then_some(lacks_marks)
}

/// The changes, whether the release needs an upgrade even without any, and whether the state lacks secret marks.
fn examine(request: DiffRequest) -> (Diff, bool, bool) {
    let (news, wanted) = ignoring(request.news, &request.state, &request.ignore_changes).split();
    let old_inputs = request.old_inputs.into_plain();
    let applied = state::inputs_of(&request.state).map_or_else(|| old_inputs.clone(), Properties::into_plain);
    let (state, marked) = request.state.split();

    let mut diff = Diff::default();
    for key in spec::blank().keys().map(String::as_str).chain(spec::OPTIONAL) {
        // The Go provider stores the default keyring, wherever the user's home was.
        if key == "keyring" && news[key] == "" && text(&state[key]).ends_with(".gnupg/pubring.gpg") {
            continue;
        }
        if effective(key, &state[key]) != effective(key, &news[key]) || news[key].is_object() {
            record(key, &recorded(&state[key], &applied[key], &news[key]), &news[key], &mut diff);
        }
    }

    // A stack of the Go provider has no digest at first. The engine then stores that of the next Check as an input.
    let digest =
        |inputs: &Value| inputs[CHECKSUM].as_str().filter(|it| it.starts_with(CHECKSUM_PREFIX)).map(str::to_owned);
    if let (Some(old), Some(new)) = (digest(&state).or_else(|| digest(&old_inputs)), digest(&news))
        && old != new
        && !request.ignore_changes.contains(&PropertyPath::of_keys(&[CHECKSUM]))
    {
        let change = Change { kind: ChangeKind::Update, replaces: false, input_diff: digest(&state).is_none() };
        diff.changes.insert(PropertyPath::of_keys(&[CHECKSUM]), change);
    }
    let is_unhealthy = state["status"]["status"].as_str().is_some_and(|status| status != "deployed");
    (diff, is_unhealthy || !state[state::MISSING].is_null(), !marked.covers(&wanted, &state))
}

/// Versions of the Go provider differ in which unset inputs they store.
fn effective<'a>(key: &str, value: &'a Value) -> &'a Value {
    let is_unset = value == false || value == "" || value == 0;
    if is_unset || key == "timeout" && value == spec::DEFAULT_TIMEOUT_SECONDS { &Value::Null } else { value }
}

/// What new inputs are compared with. A key that only the state has was set outside the program, and is left out.
fn recorded(state: &Value, applied: &Value, new: &Value) -> Value {
    let (Value::Object(_), Value::Object(given)) = (state, new) else { return state.clone() };
    let entry = |key: &String| match (state.get(key), applied.get(key), given.get(key)) {
        (Some(stored), _, Some(new)) => Some(recorded(stored, &applied[key], new)),
        (stored, Some(dropped), None) => Some(stored.unwrap_or(dropped).clone()),
        (None, Some(Value::Null), Some(Value::Null)) => Some(Value::Null),
        _ => None,
    };
    let keys = given.keys().chain(applied.as_object().into_iter().flat_map(|applied| applied.keys()));
    keys.filter_map(|key| Some((key, entry(key)?))).collect()
}

fn record(key: &str, old: &Value, new: &Value, diff: &mut Diff) {
    let [old, new] = [old, new].map(|it| Value::from_iter((!it.is_null()).then(|| (key, it.clone()))));
    for (mut path, mut kind) in compare(&old, &new, Nulls::Significant) {
        // Helm takes a list as one value.
        if let Some(list) = path.0.iter().position(|segment| matches!(segment, Segment::Index(_))) {
            path.0.truncate(list);
            kind = ChangeKind::Update;
        }
        diff.changes.insert(path, Change { kind, replaces: matches!(key, "name" | "namespace"), input_diff: false });
    }
}

/// The inputs, with the state's value wherever changes are ignored.
pub fn ignoring(news: Properties, state: &Properties, ignored: &[PropertyPath]) -> Properties {
    if ignored.is_empty() {
        return news;
    }
    let (mut news, secrets) = news.split();
    let state = state.clone().into_plain();
    for path in ignored.iter().flat_map(|path| path.expand(&state)) {
        if let (Some(new), Some(old)) = (path.get_mut(&mut news), path.get(&state)) {
            *new = old.clone();
        }
    }
    secrets.apply(&mut news);
    Properties::from_value(news)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn request(applied: Value, live: Value, news: Value) -> DiffRequest {
        let mut state = state::planned(&Properties::from_value(applied.clone()));
        state.0.extend(Properties::from_value(live).0);
        let (old_inputs, news) = (Properties::from_value(applied), Properties::from_value(news));
        DiffRequest { state, old_inputs, news, ..Default::default() }
    }

    fn changes(request: DiffRequest) -> Vec<String> {
        let describe = |(path, change): (PropertyPath, Change)| {
            format!("{path} {:?}{}", change.kind, if change.replaces { " replaces" } else { "" })
        };
        of_inputs(request).changes.into_iter().map(describe).collect()
    }

    #[test]
    fn values_compare_with_the_state_key_by_key() {
        let applied = json!({"values": {"drifted": 1, "dropped": 1, "list": [1], "nulled": null}});
        let live = json!({"values": {"drifted": 2, "dropped": 1, "list": [1], "foreign": 1}});
        let news = json!({"values": {"drifted": 1, "list": [1, 2], "new": false, "null": null}});
        assert_eq!(
            changes(request(applied, live, news)),
            [
                "values.drifted Update",
                "values.dropped Delete",
                "values.list Update",
                "values.new Add",
                "values.null Add",
                "values.nulled Delete"
            ]
        );
    }

    #[test]
    fn only_the_name_and_the_namespace_replace() {
        let applied = json!({"name": "a", "chart": "a", "timeout": 0, "takeOwnership": false, "maxHistory": 3});
        let news = json!({"name": "b", "chart": "b", "timeout": 300, "lint": false});
        assert_eq!(
            changes(request(applied, json!({}), news)),
            ["chart Update", "maxHistory Delete", "name Update replaces"]
        );
    }

    #[test]
    fn the_default_keyring_that_the_go_provider_stored_is_no_change() {
        let against = |stored| changes(request(json!({"keyring": stored}), json!({}), json!({"keyring": ""})));
        assert!(against("/home/ci/.gnupg/pubring.gpg").is_empty());
        assert_eq!(against("keys.gpg"), ["keyring Update"]);
    }

    #[test]
    fn a_digest_counts_only_against_another_of_its_kind() {
        let against = |applied| changes(request(applied, json!({}), json!({"checksum": "sha256:b"})));
        assert!(against(json!({})).is_empty());
        assert!(against(json!({"checksum": "0f3a"})).is_empty());
        assert_eq!(against(json!({"checksum": "sha256:a"})), ["checksum Update"]);
    }

    #[test]
    fn an_ignored_version_is_the_deployed_one() {
        let drifted = || request(json!({"version": "1"}), json!({"version": "2"}), json!({"version": "1"}));
        assert_eq!(changes(drifted()), ["version Update"]);
        assert!(changes(DiffRequest { ignore_changes: vec!["version".parse().unwrap()], ..drifted() }).is_empty());
    }
}
