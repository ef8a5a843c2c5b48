//! The inputs with which a workload was last seen ready. Its state has them only while its own inputs are not those.

use serde_json::{Value, json};

use super::{inputs::Inputs, rollout::is_workload, state::State};
use crate::{
    object::{Object, json},
    ownership::changes::Change,
    property::{Properties, Secrets, value},
    readiness,
};

pub const LAST_READY: &str = "__lastReady";

#[derive(Clone, Debug, Default)]
pub struct LastReady {
    /// With their secret marks. They are held during a wait, and as text they take a tenth of the room.
    inputs: Option<Box<str>>,
    /// What the failed runs since then have changed that these inputs would meet.
    pub since: Vec<Change>,
}

impl LastReady {
    pub fn of(state: &State) -> Self {
        match &state.last_ready {
            Some(stored) => stored.clone(),
            None if is_seen_ready(state) => Self::with_inputs_of(state),
            None => Self::default(),
        }
    }

    pub fn with_inputs_of(state: &State) -> Self {
        let mut wrapped = state.inputs.value().clone();
        state.secrets.apply(&mut wrapped);
        // The oldest states have no inputs.
        Self { inputs: (!state.inputs.kind().is_empty()).then(|| wrapped.to_string().into()), since: Vec::new() }
    }

    /// `is_ahead` says that `live` has a write which the state lacks.
    pub fn after_refresh(old: &State, live: &Object, is_ahead: bool) -> Option<Self> {
        let is_needed = is_workload(&live.gvk()) && (is_ahead || !looks_ready(live));
        is_needed.then(|| Self::of(old)).filter(|it| it.is_worth_storing(live))
    }

    /// One without inputs says only that the wait failed, although a crash loop looked ready at its end.
    pub fn is_worth_storing(&self, live: &Object) -> bool {
        self.inputs.is_some() || looks_ready(live)
    }

    pub fn properties(&self) -> Option<Properties> {
        Some(Properties::from_value(json::parse(self.inputs.as_ref()?.as_bytes()).ok()?))
    }

    pub fn object(&self) -> Option<Object> {
        Some(Inputs::new(self.properties()?).object)
    }

    pub fn add(&mut self, changes: impl IntoIterator<Item = Change>) {
        for change in changes {
            if self.since.iter().all(|known| known.to_string() != change.to_string()) {
                self.since.push(change);
            }
        }
    }

    pub fn from_stored(stored: Value) -> Self {
        let stored = value::unwrapped(&stored);
        Self {
            inputs: stored.get("inputs").filter(|it| it.is_object()).map(|it| it.to_string().into()),
            since: serde_json::from_value(value::plain(stored["since"].clone())).unwrap_or_default(),
        }
    }

    /// What the program has marked since then is secret in these too.
    pub fn into_stored(self, secrets: Secrets) -> Value {
        let inputs = self.properties().map(Properties::split).map(|(mut inputs, own)| {
            own.union(secrets).apply(&mut inputs);
            inputs
        });
        json!({"inputs": inputs, "since": self.since})
    }
}

/// Whether the state's own inputs were.
pub fn is_seen_ready(state: &State) -> bool {
    state.last_ready.is_none() && !state.has_unrecorded_write && looks_ready(&state.live)
}

pub fn looks_ready(workload: &Object) -> bool {
    readiness::is_ready(workload) == Some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn live(available: i64) -> Object {
        let status =
            json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "availableReplicas": available});
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"generation": 1}, "status": status}).into()
    }

    fn state(edition: &str, available: i64, last_ready: Option<LastReady>) -> State {
        let inputs = json!({"kind": "Deployment", "spec": edition}).into();
        State { live: live(available), inputs, last_ready, ..State::default() }
    }

    fn edition(last: &LastReady) -> Option<String> {
        last.object()?.str_at("/spec").map(str::to_owned)
    }

    #[test]
    fn a_failed_wait_counts_for_more_than_a_status_that_looks_ready() {
        let good = || Some(LastReady::of(&state("good", 1, None)));
        for (case, state, expected) in [
            ("ready", state("good", 1, None), Some("good")),
            ("never ready", state("bad", 0, None), None),
            ("failed", state("bad", 0, good()), Some("good")),
            ("failed, between two crashes", state("bad", 1, good()), Some("good")),
            ("created, between two crashes", state("bad", 1, Some(LastReady::default())), None),
        ] {
            let stored = State::new(state.into_properties(false));
            assert_eq!(edition(&LastReady::of(&stored)).as_deref(), expected, "{case}");
        }
    }

    #[test]
    fn a_refresh_keeps_them_until_it_finds_the_states_own_inputs_ready() {
        let good = state("good", 1, None);
        let kept = |available, is_ahead| LastReady::after_refresh(&good, &live(available), is_ahead).is_some();
        assert_eq!([kept(1, false), kept(0, false), kept(1, true)], [false, true, true]);
    }

    #[test]
    fn a_field_is_secret_if_either_inputs_mark_it() {
        for (then, now) in [(Secrets::at(&["spec"]), Secrets::None), (Secrets::None, Secrets::at(&["spec"]))] {
            let good = State { secrets: then, ..state("good", 1, None) };
            let stored = State { secrets: now, ..state("bad", 0, Some(LastReady::of(&good))) }.into_properties(false);
            assert!(value::is_secret(&stored.0[LAST_READY]["inputs"]["spec"]));
        }
    }
}
