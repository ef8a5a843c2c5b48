//! What a program changes: its new inputs against the old ones, with the drift that was last seen in those.

use super::{
    crd, drift, edit,
    inputs::Inputs,
    judge::{Judge, Verdict},
    nulls, placeholder,
    state::State,
};
use crate::{
    fields::{
        compare::{Nulls, compare},
        pairing::locate,
    },
    kinds::{
        api_types::Field,
        normalize::{comparable, normalize},
        replacement,
    },
    lifecycle::{Change, ChangeKind, Diff},
    object::{Object, annotation::AUTONAMED, scope::Scope},
    ownership,
    property::{PropertyPath, Segment, value::is_unknown},
    settings::Settings,
};

#[derive(Debug, Default)]
pub struct Plan {
    pub diff: Diff,
    pub notes: Vec<Note>,
}

/// What a preview has to explain.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Note {
    #[error("it is replaced, because the API server does not let {0} change in place")]
    Replaced(PropertyPath),
    #[error(
        "{0} differs from the program, and cannot change in place. The object holds {1}, so it is left as it is. Give \
         the program the live value, or replace the resource with `pulumi up --replace`"
    )]
    Kept(PropertyPath, &'static str),
    #[error(
        "the API server dropped {0}, which the CustomResourceDefinition did not have. Take it out of the program, or, \
         once the definition has it, run `pulumi up --refresh`"
    )]
    Undeclared(PropertyPath),
}

pub fn diff(mut state: State, inputs: Inputs, is_patch: bool, ignored: &[PropertyPath], settings: &Settings) -> Plan {
    let Inputs { object: mut new, secrets } = inputs;
    let has_digests = crd::has_digests(&state.live);
    if has_digests {
        crd::digest_schemas(&mut new);
    }
    // The oldest states have no inputs. With nothing to compare, every field would look new, and some would replace.
    if state.inputs.kind().is_empty() {
        state.inputs = new.clone();
    }
    normalize(&mut state.inputs);
    let mut removals = if is_patch { nulls::take_removals(&mut new) } else { Vec::new() };
    // What other providers made of a null, which was an empty string or nothing, stays until the next write.
    for path in removals.extract_if(.., |_| !state.has_whole_inputs) {
        if path.get(state.inputs.value()).is_some_and(|it| it == "") {
            nulls::set(&mut new, &path, "".into());
        }
    }
    removals.retain(|path| path.get(state.live.value()).is_some() && !ignored.iter().any(|it| it.covers(path)));
    let mut old = comparable(drift::applied_to(&state.inputs, &state.live, &state));
    let mut new = comparable(new);
    align_identity(&mut old, &mut new, &state.live);

    let mut found = compare(old.value(), new.value(), Nulls::Absent);
    found.retain(|(path, _)| !ignored.iter().any(|it| it.covers(path)));
    let undeclared = drift::undeclared(&state).into_iter().filter(|path| path.get(new.value()).is_some());
    let mut plan = Plan { notes: undeclared.map(Note::Undeclared).collect(), ..Plan::default() };
    if !found.is_empty() {
        // Right after an import, a program may spell out more of the object than the imported inputs did.
        let is_imported = !is_patch && !ownership::is_written_by_pulumi(&state.live, state.field_manager.as_deref());
        let filled = placeholder::filled(&new, &state.live, &state);
        found.retain(|(path, _)| is_patch || !filled.iter().any(|it| it.in_inputs == *path));
        let judge = Judge::new(&state, &old, &new, is_patch, settings);
        found.retain(|(path, kind)| !((is_imported || *kind != ChangeKind::Add) && judge.is_already_so(path, *kind)));
        for (path, kind) in found {
            let verdict = judge.verdict(&path, kind);
            let input_diff = kind == ChangeKind::Delete || has_moved(&path, &new, &state.live);
            plan.add(
                path,
                Change { kind, replaces: verdict == Verdict::Replace, input_diff },
                verdict,
                &new,
                has_digests,
            );
        }
    }
    for path in if is_patch { removals } else { edit::unwanted(&new, &state.live, ignored) } {
        plan.diff.changes.entry(path).or_insert(Change {
            kind: ChangeKind::Delete,
            replaces: false,
            input_diff: false,
        });
    }
    // With no update, the engine would keep the old outputs, in which the value is plain.
    plan.diff.forced = !state.secrets.covers(&secrets, state.live.value());
    plan.diff.delete_before_replace = plan.diff.replaces()
        && !new.flag(AUTONAMED)
        && new.name() == state.live.name()
        && new.namespace() == old.namespace();
    if plan.diff.replaces() {
        plan.notes.retain(|note| matches!(note, Note::Replaced(_)));
    }
    plan
}

impl Plan {
    fn add(&mut self, mut path: PropertyPath, mut change: Change, verdict: Verdict, new: &Object, has_digests: bool) {
        if let Verdict::Keep(held) = verdict {
            return self.notes.push(Note::Kept(path, held));
        }
        if change.replaces {
            let fields = replacement::added_fields(&new.gvk()).into_iter();
            let is_set = |field: &PropertyPath| field.below(&path).is_some() && field.get(new.value()).is_some();
            self.notes.extend(fields.filter(|field| field.covers(&path) || is_set(field)).map(Note::Replaced));
        }
        // The outputs hold only a digest of a schema, so the engine is told to compare the inputs there.
        if has_digests && path.0.get(3) == Some(&Segment::Key("schema".to_owned())) {
            path.0.truncate(4);
            change.input_diff = true;
        }
        self.diff.changes.insert(path, change);
    }
}

/// The engine shows the old value from the same path of the outputs, where another item can stand.
fn has_moved(path: &PropertyPath, new: &Object, live: &Object) -> bool {
    let place = locate(path, new.value(), live.value(), Field::root(&new.gvk()));
    place.as_ref() != Some(path) && path.get(live.value()).is_some()
}

/// Fills in what decides which object is meant, so that only a real move or rename shows.
fn align_identity(old: &mut Object, new: &mut Object, live: &Object) {
    if new.at("/metadata").is_some_and(is_unknown) {
        return;
    }
    // A rendered object has not been through a server, which would have settled its namespace.
    let is_namespaced = match Scope::built_in(&new.gvk()) {
        Some(scope) => scope == Scope::Namespaced,
        None => live.namespace().is_some() || live.uid().is_empty(),
    };
    if is_namespaced {
        let new_namespace = new.namespace().unwrap_or("default").to_owned();
        new.set(&["metadata", "namespace"], new_namespace);
        old.set(&["metadata", "namespace"], live.namespace().unwrap_or("default"));
    } else {
        new.remove(&["metadata", "namespace"]);
        old.remove(&["metadata", "namespace"]);
    }
    if !new.name().is_empty() {
        old.set(&["metadata", "name"], live.name());
    }
}

#[cfg(test)]
#[path = "diff_tests.rs"]
mod tests;
