//! What a stack stores for one object, in the Go provider's shape.

use super::{
    crd, drift,
    inputs::inherent_secrets,
    last_ready::{LAST_READY, LastReady},
};
use crate::{
    kinds::extension_keys,
    object::{Object, ObjectRef},
    ownership::{
        CREATOR,
        rollouts::Rollouts,
        takeover::{self, Takeover},
    },
    property::{INPUTS, Properties, Secrets, value},
};

const INITIAL_API_VERSION: &str = "__initialApiVersion";
pub const FIELD_MANAGER: &str = "__fieldManager";
const TAKEN_OVER: &str = "__takenOver";
/// The Go provider has none of these, and passes over them.
const ROLLOUTS: &str = "__rollouts";
const ADMITTED: &str = "__admitted";
const DECLARED: &str = "__declared";
const UNRECORDED: &str = "__unrecorded";
const WHOLE_INPUTS: &str = "__wholeInputs";

#[derive(Clone, Debug, Default)]
pub struct State {
    /// The object as last seen. These are the outputs that a program reads.
    pub live: Object,
    /// The inputs as applied, with the live value in each field that a refresh has found changed.
    pub inputs: Object,
    /// The inputs without that drift, where it must not be taken for a change of the program.
    pub declared: Option<Object>,
    /// The server took the inputs, so wherever the live object differs from them, that is its doing.
    pub is_admitted: bool,
    pub initial_api_version: Option<String>,
    pub field_manager: Option<String>,
    /// It had become someone else's when it was last seen, which `live` alone would no longer show.
    pub is_taken_over: bool,
    pub rollouts: Rollouts,
    pub last_ready: Option<LastReady>,
    /// A refresh has found a write of a killed run, which `live` alone would no longer show.
    pub has_unrecorded_write: bool,
    /// The last write knew of the program's unknown fields and of a Patch's nulls, which other providers left out.
    pub has_whole_inputs: bool,
    /// For all of the objects.
    pub secrets: Secrets,
}

impl State {
    /// Reads every shape that the Go provider has written.
    pub fn new(properties: Properties) -> Self {
        let mut wrapped = properties.into_value();
        extension_keys::dash(&mut wrapped);
        let mut map = Properties::from_value(wrapped);
        let initial_api_version = map.text(INITIAL_API_VERSION).map(str::to_owned);
        let field_manager = map.text(FIELD_MANAGER).filter(|name| !name.is_empty()).map(str::to_owned);
        let is_taken_over = map.0.remove(TAKEN_OVER).is_some();
        let [has_unrecorded_write, has_whole_inputs] =
            [UNRECORDED, WHOLE_INPUTS].map(|key| map.0.remove(key).is_some());
        let rollouts = map.0.remove(ROLLOUTS).and_then(|it| serde_json::from_value(value::plain(it)).ok());
        let last_ready = map.0.remove(LAST_READY).map(LastReady::from_stored);
        let is_oldest_shape = map.get("inputs").is_some() && map.get("live").is_some() && map.get("kind").is_none();
        let inputs = map.0.remove(if is_oldest_shape { "inputs" } else { INPUTS }).unwrap_or_default();
        let (declared, is_admitted) = (map.0.remove(DECLARED), map.0.remove(ADMITTED).is_some());
        map.0.retain(|key, _| key != INITIAL_API_VERSION && key != FIELD_MANAGER);
        let live = if is_oldest_shape { map.0.remove("live").unwrap_or_default() } else { map.into_value() };
        let secrets = Secrets::of(&inputs).union(Secrets::of(&live));
        let secrets = secrets.union(declared.as_ref().map(Secrets::of).unwrap_or_default());
        let plain = |wrapped| Object::new(Properties::from_value(value::plain(wrapped)).into_value());
        let (inputs, live) = (plain(inputs), plain(live));
        // The top level of stored state is a plain map, so a mark on a whole object goes on each of its fields.
        let fields = live.value().as_object().into_iter().flat_map(|map| map.keys());
        let secrets = match secrets {
            Secrets::Whole => Secrets::Fields(fields.map(|key| (key.clone(), Secrets::Whole)).collect()),
            partial => partial,
        };
        let initial_api_version = initial_api_version.or_else(|| inputs.str_at("/apiVersion").map(str::to_owned));
        Self {
            live,
            inputs,
            declared: declared.map(plain),
            is_admitted,
            initial_api_version,
            field_manager,
            is_taken_over,
            rollouts: rollouts.unwrap_or_default(),
            last_ready,
            has_unrecorded_write,
            has_whole_inputs,
            secrets,
        }
    }

    /// The program's inputs at the last write, as far as they are known.
    pub fn declared(&self) -> &Object {
        self.declared.as_ref().unwrap_or(&self.inputs)
    }

    pub fn manager(&self) -> &str {
        self.field_manager.as_deref().unwrap_or(CREATOR)
    }

    /// The name comes from the ID, which is all that some old states have of it.
    pub fn reference(&self, id: &str) -> ObjectRef {
        let known = if self.live.kind().is_empty() { &self.inputs } else { &self.live };
        let named = ObjectRef::from_id(known.gvk(), id);
        ObjectRef { namespace: named.namespace.or(known.namespace().map(str::to_owned)), ..named }
    }

    /// Who has the object now, if it is no longer this resource's alone.
    pub fn takeover(&self, live: &Object) -> Option<Takeover> {
        let earlier = (self.is_taken_over && self.live.uid() == live.uid()).then_some(Takeover::Resource);
        takeover::of_object(&self.live, self.field_manager.as_deref(), live).or(earlier)
    }

    /// With `full_crds` off, a CRD's schemas are replaced by their digests.
    pub fn into_properties(mut self, full_crds: bool) -> Properties {
        if !full_crds {
            crd::digest_schemas(&mut self.live);
            crd::digest_schemas(&mut self.inputs);
        }
        let is_altered = self.is_admitted && !drift::altered(&self.inputs, &self.live).is_empty();
        let initial_api_version = self.initial_api_version.unwrap_or_else(|| self.live.api_version().to_owned());
        let secrets = self.secrets.union(inherent_secrets(&self.live));
        let (mut live, mut inputs) = (self.live.into_value(), self.inputs.into_value());
        secrets.apply(&mut live);
        secrets.apply(&mut inputs);

        let mut state = Object::new(live);
        state.set(&[INPUTS], inputs);
        state.set(&[INITIAL_API_VERSION], initial_api_version);
        if let Some(mut declared) = self.declared.map(Object::into_value) {
            secrets.apply(&mut declared);
            state.set(&[DECLARED], declared);
        }
        if is_altered {
            state.set(&[ADMITTED], true);
        }
        if let Some(manager) = self.field_manager {
            state.set(&[FIELD_MANAGER], manager);
        }
        if self.rollouts != Rollouts::default() {
            state.set(&[ROLLOUTS], serde_json::json!(self.rollouts));
        }
        if let Some(last_ready) = self.last_ready {
            state.set(&[LAST_READY], last_ready.into_stored(secrets));
        }
        let flags = [
            (TAKEN_OVER, self.is_taken_over),
            (UNRECORDED, self.has_unrecorded_write),
            (WHOLE_INPUTS, self.has_whole_inputs),
        ];
        flags.iter().filter(|(_, is_set)| *is_set).for_each(|(key, _)| state.set(&[key], true));
        let mut state = state.into_value();
        extension_keys::underscore(&mut state);
        Properties::from_value(state)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::property::value::secret;

    fn read(value: Value) -> State {
        State::new(Properties::from_value(value))
    }

    #[test]
    fn the_oldest_shape_opens() {
        let state =
            read(json!({"inputs": {"apiVersion": "apps/v1beta1"}, "live": secret(json!({"kind": "Deployment"}))}));
        assert_eq!((state.live.kind(), state.initial_api_version.as_deref()), ("Deployment", Some("apps/v1beta1")));
        assert_eq!(state.field_manager, None);
    }

    #[test]
    fn state_without_inputs_opens() {
        assert_eq!(read(json!({"kind": "Pod"})).inputs.value(), &json!({}));
    }
}
