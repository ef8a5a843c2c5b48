//! Which wait an object gets, by its annotations, those of its definition, and the settings.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{
    AnnotationError, Definition, Goal, Until,
    annotations::{AWAIT, FAIL_IF, expressions},
    goal::progress_deadline,
    liveness, rules, workload,
};
use crate::{
    object::{Object, annotation::WAIT_FOR},
    settings::WaitSettings,
};

impl Goal {
    /// What to wait for, if anything. `inputs` is the object as the program gave it, and empty if there is no program.
    pub fn choose(
        inputs: &Object,
        object: Arc<Object>,
        definition: &Definition,
        settings: WaitSettings,
        timeout: Duration,
        began: Timestamp,
    ) -> Result<Option<Self>, AnnotationError> {
        if Self::is_skipped(inputs, settings) {
            return Ok(None);
        }
        let has_program = !inputs.kind().is_empty();
        let opts_out = has_program && object.annotation(AWAIT) == Some("false");
        let definition = if opts_out { &Definition::default() } else { definition };
        let asked = definition.annotation(&object, AWAIT).and_then(|text| text.parse().ok()).filter(|_| has_program);
        let fail_if = expressions(&object, definition, FAIL_IF)?;
        let wait_for = expressions(&object, definition, WAIT_FOR)?;
        let is_asked_for = asked.unwrap_or(settings.await_all) || fail_if.is_some() || wait_for.is_some();
        if !(is_asked_for || rules::has_rule(&object)) {
            return Ok(None);
        }

        let until = wait_for.map_or(Until::Ready, Until::Holds);
        let rule = rules::choose(&object, &until, definition, asked == Some(true));
        let is_replica_set = object.gvk().is("apps", "ReplicaSet");
        let mut goal = Self::new(object, until, timeout, began).under(settings);
        goal.rule = rules::failing_if(rule, fail_if);
        goal.follows_write = has_program;
        goal.is_advisory = is_replica_set && !is_asked_for && !goal.fail_fast;
        goal.own_suspension = !has_program || workload::is_suspended(inputs);
        // The reply cannot tell the default from a program that asks for the same number.
        goal.own_progress_deadline |= inputs.uid().is_empty() && progress_deadline(inputs).is_some();
        Ok(Some(goal))
    }

    /// For whoever asks about an object that someone else has written: it is judged, whatever its kind.
    pub fn of_any(
        object: Arc<Object>,
        definition: &Definition,
        settings: WaitSettings,
        timeout: Duration,
        began: Timestamp,
    ) -> Result<Self, AnnotationError> {
        let settings = WaitSettings { await_all: true, skip_await: false, ..settings };
        let chosen = Self::choose(&Object::default(), object.clone(), definition, settings, timeout, began)?;
        let probes = liveness::new_probes(None, &object);
        Ok(chosen.unwrap_or_else(|| Self::new(object, Until::Ready, timeout, began)).proving(probes))
    }
}
