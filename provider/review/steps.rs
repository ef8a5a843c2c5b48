//! The engine's steps, from what `pulumi preview --json` prints. Its secrets are masked there.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use super::{Finding, Kind};
use crate::{
    forecast::Unseen,
    object::json,
    property::{Urn, value::is_unknown_text},
};

const PROVIDER: &str = "pulumi:providers:";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Digest<'a> {
    #[serde(default, borrow)]
    steps: Vec<Step<'a>>,
    #[serde(default)]
    diagnostics: Vec<Diagnostic>,
    #[serde(default)]
    change_summary: BTreeMap<String, u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Step<'a> {
    op: String,
    urn: String,
    #[serde(default)]
    provider: String,
    #[serde(default)]
    replace_reasons: Vec<String>,
    #[serde(borrow)]
    old_state: Option<State<'a>>,
    #[serde(borrow)]
    new_state: Option<State<'a>>,
}

/// Most of the text is properties that nothing here reads.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct State<'a> {
    r#type: String,
    id: String,
    custom: bool,
    external: bool,
    retain_on_delete: bool,
    deleted_with: String,
    dependencies: Vec<String>,
    #[serde(borrow)]
    inputs: Option<&'a RawValue>,
    #[serde(borrow)]
    outputs: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Diagnostic {
    urn: String,
    message: String,
    severity: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Timing {
    /// It is not made again.
    Final,
    BeforeReplacement,
    AfterReplacement,
}

/// A call of Delete that the run will make.
#[derive(Clone, Serialize, Deserialize)]
pub struct Deletion {
    pub urn: String,
    pub id: String,
    pub state: Value,
    pub timing: Timing,
    /// The properties whose change replaces it.
    pub reasons: Vec<String>,
}

/// What the run asks of one provider.
#[derive(Default)]
pub struct Share {
    pub urn: String,
    pub id: String,
    /// It is made by this run, and so was not loaded from the state.
    pub is_new: bool,
    /// Another of its URN takes its place.
    pub is_replaced: bool,
    pub inputs: Option<Value>,
    /// Otherwise it serves another package, and may well be another plugin.
    pub is_kubernetes: bool,
    pub has_changes: bool,
    pub deletions: Vec<Deletion>,
}

/// What every provider is told of the whole run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outline {
    /// The engine has stopped before the program's end.
    pub is_partial: bool,
    /// No provider of ours is shown some resource that is written.
    pub has_unseen_writes: bool,
    /// Each resource that is written, with those that it depends on.
    written: Vec<(String, Vec<String>)>,
    pub deleted_first: BTreeSet<String>,
}

impl Outline {
    /// What else could make an object that this resource needs. What waits for the resource comes too late.
    pub fn unseen_by(&self, urn: &str) -> Unseen {
        let applies = self.written.iter().any(|(other, needs)| other != urn && !needs.iter().any(|it| it == urn));
        Unseen { other_packages: self.has_unseen_writes, applies }
    }
}

#[derive(Default)]
pub struct Steps {
    pub shares: Vec<Share>,
    pub outline: Outline,
    /// The engine's errors, and the warnings of Kubernetes resources.
    pub diagnostics: Vec<Finding>,
    /// How many resources have each operation.
    pub changes: BTreeMap<String, u64>,
}

impl Steps {
    /// `None` if the engine has not come as far as a preview.
    pub fn parse(printed: &[u8]) -> Option<Self> {
        // The CLI may print a line of its own before the document, or after it.
        let start = (0..printed.len()).find(|at| printed[*at] == b'{' && (*at == 0 || printed[at - 1] == b'\n'))?;
        let digest: Digest<'_> = serde_json::Deserializer::from_slice(&printed[start..]).into_iter().next()?.ok()?;
        let diagnostics = digest.diagnostics.iter().filter_map(Diagnostic::finding).collect();
        let (shares, outline) = (shares(&digest.steps), outline(&digest.steps));
        Some(Self { shares, outline, diagnostics, changes: digest.change_summary })
    }
}

impl Step<'_> {
    fn state(&self) -> Option<&State<'_>> {
        self.new_state.as_ref().or(self.old_state.as_ref())
    }

    fn is_resource(&self) -> bool {
        self.state().is_some_and(|it| it.custom && !it.r#type.starts_with("pulumi:"))
    }

    fn is_kubernetes(&self) -> bool {
        self.state().is_some_and(|it| it.r#type.starts_with("kubernetes:"))
    }

    fn writes(&self) -> bool {
        matches!(self.op.as_str(), "create" | "update" | "create-replacement")
    }

    fn deletes(&self) -> bool {
        matches!(self.op.as_str(), "delete" | "delete-replaced")
    }
}

fn timings(steps: &[Step<'_>]) -> Vec<Timing> {
    let creates = steps.iter().enumerate().filter(|(_, it)| it.op == "create-replacement");
    let creates: HashMap<_, _> = creates.map(|(at, it)| (&it.urn, at)).collect();
    let timing = |(at, step): (usize, &Step<'_>)| match creates.get(&step.urn) {
        None => Timing::Final,
        Some(created) if at < *created => Timing::BeforeReplacement,
        Some(_) => Timing::AfterReplacement,
    };
    steps.iter().enumerate().map(timing).collect()
}

fn outline(steps: &[Step<'_>]) -> Outline {
    let written = || steps.iter().filter(|it| it.writes() && it.is_resource());
    let needs = |step: &Step<'_>| step.state().map(|it| it.dependencies.clone()).unwrap_or_default();
    let first = steps.iter().zip(timings(steps)).filter(|(it, at)| it.deletes() && *at == Timing::BeforeReplacement);
    Outline {
        is_partial: false,
        has_unseen_writes: written().any(|it| !it.is_kubernetes()),
        written: written().map(|it| (it.urn.clone(), needs(it))).collect(),
        deleted_first: first.map(|(it, _)| it.urn.clone()).collect(),
    }
}

fn shares(steps: &[Step<'_>]) -> Vec<Share> {
    let deleted: BTreeSet<_> = steps.iter().filter(|it| it.deletes()).map(|it| &it.urn).collect();
    let replaces = steps.iter().filter(|it| it.op == "replace");
    let reasons: HashMap<_, _> = replaces.map(|it| (&it.urn, &it.replace_reasons)).collect();
    let mut shares = BTreeMap::new();
    for (step, timing) in steps.iter().zip(timings(steps)).filter(|(it, _)| it.is_resource() && it.op != "replace") {
        let share = shares.entry(&step.provider).or_insert_with(|| share(&step.provider, steps));
        share.is_kubernetes |= step.is_kubernetes();
        let is_called = |old: &&State<'_>| {
            step.deletes() && !old.external && !old.retain_on_delete && !deleted.contains(&old.deleted_with)
        };
        let deletion = step.old_state.as_ref().filter(is_called).map(|old| Deletion {
            urn: step.urn.clone(),
            id: old.id.clone(),
            state: properties(old.outputs),
            timing,
            reasons: reasons.get(&step.urn).map(|it| it.to_vec()).unwrap_or_default(),
        });
        share.has_changes |= step.writes() || deletion.is_some();
        share.deletions.extend(deletion);
    }
    let new: Vec<_> = shares.values().filter(|it| it.is_new).map(|it| it.urn.clone()).collect();
    shares.values_mut().for_each(|it| it.is_replaced |= !it.is_new && new.contains(&it.urn));
    shares.into_values().collect()
}

/// A reference is a provider's URN and its ID.
fn share(reference: &str, steps: &[Step<'_>]) -> Share {
    let (urn, id) = reference.rsplit_once("::").unwrap_or_default();
    let own = || steps.iter().filter(|it| it.urn == urn);
    let mut states = own().flat_map(|it| [&it.new_state, &it.old_state]).flatten();
    Share {
        urn: urn.to_owned(),
        id: id.to_owned(),
        is_new: is_unknown_text(id),
        is_replaced: !is_unknown_text(id) && own().any(|it| it.op == "replace"),
        inputs: states.find(|it| it.id == id && it.r#type.starts_with(PROVIDER)).map(|it| properties(it.inputs)),
        ..Share::default()
    }
}

fn properties(text: Option<&RawValue>) -> Value {
    text.and_then(|it| json::parse(it.get().as_bytes()).ok()).unwrap_or_default()
}

impl Diagnostic {
    fn finding(&self) -> Option<Finding> {
        let urn = self.urn.parse::<Urn>().ok();
        let is_ours =
            urn.as_ref().is_some_and(|it| it.type_token().trim_start_matches(PROVIDER).starts_with("kubernetes"));
        let kind = match self.severity.as_str() {
            "error" => Kind::PreviewFailed,
            "warning" if is_ours => Kind::Warning,
            _ => return None,
        };
        let text = self.message.trim();
        let text = text.strip_prefix(&format!("{}: ", self.severity)).unwrap_or(text);
        Some(Finding { urn: urn.map(|it| it.to_string()), ..Finding::new(kind, None, text) })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::property::value::UNKNOWN;

    const MAP: &str = "kubernetes:core/v1:ConfigMap";

    fn step(op: &str, (token, name): (&str, &str), provider: &str, mut state: Value) -> Value {
        json::overlay(&mut state, json!({"type": token, "custom": true}));
        let key = if op.starts_with("delete") { "oldState" } else { "newState" };
        json!({"op": op, "urn": name, "provider": provider, key: state})
    }

    fn parse(steps: &[Value]) -> Steps {
        Steps::parse(format!("Logged in\n{}\nDone", json!({"steps": steps})).as_bytes()).unwrap()
    }

    #[test]
    fn only_a_delete_that_the_provider_will_be_asked_for_counts() {
        let map = |op, name, state| step(op, (MAP, name), "p::1", state);
        let steps = parse(&[
            map("delete-replaced", "first", json!({})),
            map("create-replacement", "first", json!({})),
            map("create-replacement", "last", json!({})),
            map("delete-replaced", "last", json!({})),
            map("delete", "dropped", json!({"deletedWith": "staying"})),
            map("delete", "retained", json!({"retainOnDelete": true})),
            map("delete", "along", json!({"deletedWith": "dropped"})),
            map("discard", "read", json!({"external": true})),
        ]);
        let found: Vec<_> = steps.shares[0].deletions.iter().map(|it| (it.urn.as_str(), it.timing)).collect();
        let expected =
            [("first", Timing::BeforeReplacement), ("last", Timing::AfterReplacement), ("dropped", Timing::Final)];
        assert_eq!(found, expected);
        assert_eq!(Vec::from_iter(steps.outline.deleted_first), ["first"]);
    }

    #[test]
    fn a_replaced_provider_has_two_shares() {
        let steps = parse(&[
            step("create-replacement", (MAP, "a"), &format!("p::{UNKNOWN}"), json!({})),
            step("delete-replaced", (MAP, "a"), "p::1", json!({})),
            step("delete-replaced", ("pulumi:providers:kubernetes", "p"), "", json!({"id": "1", "inputs": {"a": "b"}})),
        ]);
        let found: Vec<_> = steps.shares.iter().map(|it| (it.is_new, it.is_replaced, it.inputs.clone())).collect();
        assert_eq!(found, [(true, false, None), (false, true, Some(json!({"a": "b"})))]);
    }

    #[test]
    fn what_waits_for_a_resource_cannot_make_what_it_needs() {
        let web = step("create", (MAP, "web"), "p::1", json!({}));
        for (other, expected) in [
            (step("same", ("command:local:Command", "c"), "c::1", json!({})), (false, false)),
            (step("create", (MAP, "later"), "p::1", json!({"dependencies": ["web"]})), (false, false)),
            (step("create", (MAP, "beside"), "p::1", json!({})), (false, true)),
            (step("update", ("command:local:Command", "c"), "c::1", json!({})), (true, true)),
        ] {
            let unseen = parse(&[web.clone(), other.clone()]).outline.unseen_by("web");
            assert_eq!((unseen.other_packages, unseen.applies), expected, "{other}");
        }
    }

    #[test]
    fn other_text_is_no_preview() {
        assert!(
            ["", "error: no stack selected", "{\"steps\": ["].iter().all(|it| Steps::parse(it.as_bytes()).is_none())
        );
    }
}
