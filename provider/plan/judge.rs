//! Decides whether a change needs a new object.

use std::cell::OnceCell;

use serde_json::Value;

use super::state::State;
use crate::{
    fields::{
        compare::{Nulls, compare},
        pairing::{contains, locate, locate_roughly},
    },
    kinds::{api_types::Field, defaults::remove_defaults, normalize::comparable, replacement},
    lifecycle::ChangeKind,
    object::Object,
    property::{PropertyPath, Segment, value::is_unknown},
    settings::Settings,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Update,
    Replace,
    /// Drift that only a replacement could undo, at the cost of what the object holds.
    Keep(&'static str),
}

pub struct Judge<'a> {
    state: &'a State,
    old: &'a Object,
    new: &'a Object,
    /// Comparable forms of the live object. Most changes are judged without the second.
    live: Object,
    live_without_defaults: OnceCell<Object>,
    /// Where the program itself has changed, whatever the drift.
    own_changes: OnceCell<Vec<(PropertyPath, ChangeKind)>>,
    identity: [PropertyPath; 2],
    immutable: Vec<PropertyPath>,
    conventional: Vec<PropertyPath>,
    mutable: Vec<PropertyPath>,
}

impl<'a> Judge<'a> {
    pub fn new(state: &'a State, old: &'a Object, new: &'a Object, is_patch: bool, settings: &Settings) -> Self {
        // A Patch does not own its object, so it never deletes it.
        let unless_patch = |fields| if is_patch { Vec::new() } else { fields };
        let immutable = [replacement::expected_fields(&state.live, new), replacement::added_fields(&new.gvk())];
        Self {
            state,
            old,
            new,
            live: comparable(state.live.clone()),
            live_without_defaults: OnceCell::new(),
            own_changes: OnceCell::new(),
            identity: ["name", "namespace"].map(|key| PropertyPath::of_keys(&["metadata", key])),
            immutable: unless_patch(immutable.concat()),
            conventional: unless_patch(replacement::conventional_fields(&state.live, new, settings)),
            mutable: replacement::mutable_fields(&state.live),
        }
    }

    /// Where the live object has the field that a change is about.
    fn in_live(&self, path: &PropertyPath, kind: ChangeKind) -> Option<PropertyPath> {
        let inputs = if kind == ChangeKind::Delete { self.old } else { self.new };
        locate(path, inputs.value(), self.live.value(), Field::root(&self.new.gvk()))
    }

    /// Whether the live object is as the change would leave it, as when a program spells a default out.
    pub fn is_already_so(&self, path: &PropertyPath, kind: ChangeKind) -> bool {
        let root = Field::root(&self.new.gvk());
        // The live object has each item of a list that the program puts in a new order.
        let is_other_item = || locate_roughly(path, self.new.value(), self.old.value(), root).as_ref() != Some(path);
        let Some(place) = self.in_live(path, kind).filter(|_| kind != ChangeKind::Update || !is_other_item()) else {
            return false;
        };
        let field = path.0.iter().fold(root, |field, segment| match segment {
            Segment::Key(key) => field.child(key),
            _ => field.item(),
        });
        match (place.get(self.live.value()), kind) {
            (live, ChangeKind::Delete) => live.is_none(),
            (live, _) => live.zip(path.get(self.new.value())).is_some_and(|(live, new)| contains(live, new, field)),
        }
    }

    /// Whether the live object has no value there, or the one that the server would fill in.
    fn is_default(&self, path: &PropertyPath, kind: ChangeKind) -> bool {
        let without_defaults = self.live_without_defaults.get_or_init(|| {
            let mut live = self.state.live.clone();
            remove_defaults(&mut live);
            comparable(live)
        });
        self.in_live(path, kind).is_some_and(|place| place.get(without_defaults.value()).is_none())
    }

    fn is_drift(&self, path: &PropertyPath) -> bool {
        let own = self.own_changes.get_or_init(|| {
            compare(comparable(self.state.declared().clone()).value(), self.new.value(), Nulls::Absent)
        });
        !own.iter().any(|(own, _)| own.covers(path) || path.covers(own))
    }

    pub fn verdict(&self, path: &PropertyPath, kind: ChangeKind) -> Verdict {
        let new_value = path.get(self.new.value());
        let touches = |field: &PropertyPath| {
            field.covers(path)
                || field.below(path).zip(new_value).is_some_and(|(rest, new)| {
                    let was_set = || path.get(self.old.value()).is_some_and(|old| !rest.expand(old).is_empty());
                    !rest.expand(new).is_empty() || (is_unknown(new) && was_set())
                })
        };
        if self.identity.iter().any(touches) {
            return Verdict::Replace;
        }
        let is_immutable = self.immutable.iter().any(touches);
        if !is_immutable && !self.conventional.iter().any(touches) {
            return Verdict::Update;
        }
        let is_default = self.is_default(path, kind);
        let is_relied_on = replacement::is_relied_on(&self.new.gvk());
        let leaves_it_as_it_is = match kind {
            ChangeKind::Add => self.is_already_so(path, kind) && (is_default || !is_relied_on),
            ChangeKind::Delete => is_default && !is_relied_on,
            ChangeKind::Update => false,
        };
        if leaves_it_as_it_is || self.mutable.iter().any(|field| self.holds_only(path, field)) {
            return Verdict::Update;
        }
        match replacement::holds(&self.new.gvk()).filter(|_| self.is_drift(path)) {
            Some(held) if is_immutable => Verdict::Keep(held),
            Some(_) => Verdict::Update,
            None => Verdict::Replace,
        }
    }

    /// Whether the change is inside `field`, or adds nothing but the maps around it.
    fn holds_only(&self, path: &PropertyPath, field: &PropertyPath) -> bool {
        let descends = |rest: PropertyPath| {
            let only_child = |value: &'a Value, segment: &Segment| {
                segment.get(value).filter(|_| value.as_object().is_some_and(|it| it.len() == 1))
            };
            path.get(self.new.value()).and_then(|root| rest.0.iter().try_fold(root, only_child)).is_some()
        };
        field.covers(path) || field.below(path).is_some_and(descends)
    }
}
