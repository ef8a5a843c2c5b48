//! Compares new inputs with the state, and the state with the metadata of the release's newest record.

use serde_json::Value;

use super::{
    Error,
    drift::restore,
    history::storage::{self, Storage},
    identity, new_data,
    spec::{self, CHECKSUM, CHECKSUM_PREFIX, Spec},
    state,
};
use crate::{
    call::Call,
    fields::compare::{Nulls, compare},
    lifecycle::{Change, ChangeKind, Diff, DiffRequest, Failure},
    object::json::text,
    ownership::declaration::Stage,
    property::{Properties, PropertyPath, Segment},
    provider::Provider,
    revision::history::Entry,
};

#[derive(Debug, thiserror::Error)]
#[error(
    "this Release has views under its old URN, and the engine would lose track of them\n  \
     next:  run an update under the old name, which removes them; then rename it"
)]
struct RenamedWithViews;

/// What an update has to do, as far as the inputs and the state tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Nothing,
    /// It makes no revision.
    State,
    Upgrade,
}

pub async fn diff(provider: &Provider, call: &Call, request: DiffRequest) -> Result<Diff, Failure> {
    // Without the stack and the project, whose renaming takes the views along.
    if request.state.text(state::VIEWS).is_some_and(|owner| call.urn.as_str().splitn(3, "::").last() != Some(owner)) {
        return Err(RenamedWithViews.into());
    }
    let (state, inputs) =
        (request.state.clone(), ignoring(request.news.clone(), &request.state, &request.ignore_changes));
    let (mut diff, need) = examine(request);
    let owes_restarts = new_data::is_unfinished(provider, call, &state);
    if !diff.changes.is_empty() {
        provider.remember_release_change();
    }
    // The engine refuses an import that shows a change, and asks for a refresh's diff without a Check.
    let is_kept = provider.register.declaration(&call.urn).is_some_and(|it| it.stage == Stage::Kept);
    let spec = Spec::new(&inputs)?;
    let is_due = async {
        owes_restarts
            || has_unasked_work(provider, call, &state, &inputs)
            || is_behind(provider, call, &state).await
            || state::restarts(provider, call, &state).await.are_due()
            || restore::is_watched(provider, &state) && restore::is_due(provider, call, &spec, &state).await
    };
    diff.forced = need != Need::Nothing || is_kept && call.cancel.run_until_cancelled(is_due).await == Some(true);
    Ok(diff)
}

pub fn need(provider: &Provider, call: &Call, state: &Properties, old_inputs: &Properties, news: &Properties) -> Need {
    let request =
        DiffRequest { state: state.clone(), old_inputs: old_inputs.clone(), news: news.clone(), ..Default::default() };
    if has_unasked_work(provider, call, state, news) { Need::Upgrade } else { examine(request).1 }
}

/// What `upgradeHelmCrds` and `removeReleaseDrift` add: stale CRDs, and values that a refresh has found set by hand.
fn has_unasked_work(provider: &Provider, call: &Call, state: &Properties, news: &Properties) -> bool {
    let values = |it: &Properties| it.0.get("values").cloned().map(crate::property::value::plain).unwrap_or_default();
    let resets =
        provider.settings.helm.remove_drift == Some(true) && news.get("reuseValues") != Some(&Value::Bool(true));
    provider.releases.note(&call.urn).has_due_crds
        || resets && !compare(&values(state), &values(news), Nulls::Absent).is_empty()
}

/// Whether the release is pending, failed, gone or at another revision. Of a cluster that does not answer, the update of
/// any other resource says enough.
async fn is_behind(provider: &Provider, call: &Call, state: &Properties) -> bool {
    let ((namespace, name), revision) = (identity(provider, "", state), revision(state));
    let newest = async {
        let storage = Storage::new(provider, call, namespace, name)?;
        let list = async { storage::search(&storage, namespace, "name").await.ok() };
        Ok::<_, Error>(match provider.releases.listing(namespace, &storage.id).filter(|_| !storage.is_in_database()) {
            Some(shared) => shared
                .get_or_init(|| list)
                .await
                .as_ref()
                .map(|holders| holders.iter().rfind(|it| it.label("name") == Some(name)).and_then(Entry::of)),
            None => Some(storage.entries().await?.pop()),
        })
    };
    let Ok(Some(newest)) = newest.await else { return false };
    let found = match newest {
        Some(newest) if newest.status != "deployed" => format!("is {}", newest.status),
        Some(newest) if revision.is_some_and(|it| it != newest.revision) => {
            format!("is at revision {}, which this stack has not seen", newest.revision)
        }
        Some(_) => return false,
        None => "is not installed".to_owned(),
    };
    call.reporter.info(format!("The Helm release \"{namespace}/{name}\" {found}."));
    true
}

/// `None` if the state is of the newest revision. Otherwise what a refresh would make of it, unless the release is gone.
pub async fn state_in_cluster(provider: &Provider, call: &Call, state: &Properties) -> Option<Option<Properties>> {
    let (namespace, name) = identity(provider, "", state);
    let storage = Storage::new(provider, call, namespace, name).ok()?;
    match storage.latest().await.ok()? {
        Some(it) if it.status == "deployed" && revision(state).is_none_or(|known| known == it.revision) => None,
        latest => Some(
            latest.zip(state::inputs_of(state)).map(|(it, inputs)| state::refreshed(&storage, &it, &inputs, state)),
        ),
    }
}

fn revision(state: &Properties) -> Option<u64> {
    crate::property::value::unwrapped(state.get("status")?.get("revision")?).as_u64()
}

fn examine(request: DiffRequest) -> (Diff, Need) {
    let has_note = state::has_drift(&request.state) || request.state.get(state::VIEWS).is_some();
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

    // A stack of the Go provider has no digests at first. The engine then stores those of the next Check as an input.
    let digest = |inputs: &Value, at| {
        Some(text(&inputs[CHECKSUM]).strip_prefix(CHECKSUM_PREFIX)?.split('+').nth(at)?.to_owned())
    };
    let [is_same_chart, is_same_script] =
        [0, 1].map(|at| Some(digest(&state, at).or_else(|| digest(&old_inputs, at))? == digest(&news, at)?));
    let checksum = PropertyPath::of_keys(&[CHECKSUM]);
    if [is_same_chart, is_same_script].contains(&Some(false)) && !request.ignore_changes.contains(&checksum) {
        diff.changes.insert(
            checksum,
            Change { kind: ChangeKind::Update, replaces: false, input_diff: digest(&state, 0).is_none() },
        );
    }
    let is_same_source =
        is_same_chart == Some(true) || text(&state["repositoryOpts"]["repo"]) == text(&news["repositoryOpts"]["repo"]);
    let is_inert = |path: &PropertyPath| match path.0.first() {
        Some(Segment::Key(key)) => match key.as_str() {
            "chart" | "dependencyUpdate" | "devel" => is_same_chart == Some(true),
            "postrender" => is_same_script == Some(true),
            "repositoryOpts" => is_same_source,
            key => spec::INERT.contains(&key),
        },
        _ => false,
    };
    let is_unhealthy = state["status"]["status"].as_str().is_some_and(|status| status != "deployed")
        || !state[state::UNREADY].is_null();
    let need = if is_unhealthy || !diff.changes.keys().all(is_inert) {
        Need::Upgrade
    // With no update, the engine would keep the old outputs, in which a value that is now secret is plain.
    } else if has_note || !diff.changes.is_empty() || !marked.covers(&wanted, &state) {
        Need::State
    } else {
        Need::Nothing
    };
    (diff, need)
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
        examine(request).0.changes.into_iter().map(describe).collect()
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
    fn an_input_that_cannot_change_the_release_only_rewrites_the_state() {
        let applied = json!({"chart": "./a", "postrender": "./p", "checksum": "sha256:a+p", "repositoryOpts": {"repo": "r", "password": "1"}});
        for (edit, expected) in [
            (json!({}), Need::Nothing),
            (json!({"repositoryOpts": {"password": "2"}, "timeout": 9, "atomic": true}), Need::State),
            (json!({"chart": "./moved", "postrender": "./moved", "repositoryOpts": {"repo": "mirror"}}), Need::State),
            (json!({"chart": "./other", "checksum": "sha256:b+p"}), Need::Upgrade),
            (json!({"repositoryOpts": {"repo": "mirror"}, "checksum": null}), Need::Upgrade),
            (json!({"checksum": "sha256:a+q"}), Need::Upgrade),
            (json!({"postrender": "kustomize", "checksum": "sha256:a"}), Need::Upgrade),
            (json!({"description": "new"}), Need::Upgrade),
        ] {
            let mut news = applied.clone();
            crate::object::json::overlay(&mut news, edit.clone());
            assert_eq!(examine(request(applied.clone(), json!({}), news)).1, expected, "{edit}");
        }
    }

    #[test]
    fn an_ignored_version_is_the_deployed_one() {
        let drifted = || request(json!({"version": "1"}), json!({"version": "2"}), json!({"version": "1"}));
        assert_eq!(changes(drifted()), ["version Update"]);
        assert!(changes(DiffRequest { ignore_changes: vec!["version".parse().unwrap()], ..drifted() }).is_empty());
    }
}
