//! The annotations that shape a wait.

use std::time::Duration;

use jiff::SignedDuration;

use super::{Definition, WaitFor, WaitForError};
use crate::object::{
    Object,
    annotation::{POD_LOGS, SKIP_AWAIT, TIMEOUT_SECONDS, WAIT_FOR},
};

pub(crate) const AWAIT: &str = "pulumi.com/await";
pub(crate) const FAIL_IF: &str = "pulumi.com/failIf";
pub(super) const FAIL_FAST: &str = "pulumi.com/failFast";
pub(crate) const MIN_UPTIME_SECONDS: &str = "pulumi.com/minUptimeSeconds";
pub(crate) const WAIT_FOR_ENDPOINTS: &str = "pulumi.com/waitForEndpoints";

const INSTANCES_WAIT_FOR: &str = "pulumi.com/instancesWaitFor";
const INSTANCES_FAIL_IF: &str = "pulumi.com/instancesFailIf";
/// Each annotation of a CustomResourceDefinition that stands in for one on all of its objects. Its own `waitFor` has
/// always been about the definition itself.
pub(super) const FOR_INSTANCES: [(&str, &str); 3] =
    [(AWAIT, AWAIT), (INSTANCES_WAIT_FOR, WAIT_FOR), (INSTANCES_FAIL_IF, FAIL_IF)];

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const DEFAULT_MIN_UPTIME: Duration = Duration::from_secs(3);

/// As good as for ever, and still safe to add to a clock.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AnnotationProblem {
    pub annotation: &'static str,
    pub message: String,
    /// Otherwise the annotation is ignored.
    pub fatal: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{annotation}: {problem}")]
pub struct AnnotationError {
    pub annotation: &'static str,
    pub problem: WaitForError,
}

/// The expressions of `waitFor` or `failIf`, from the object or else from its definition.
pub(super) fn expressions(
    object: &Object,
    definition: &Definition,
    key: &'static str,
) -> Result<Option<Vec<WaitFor>>, AnnotationError> {
    let on_definition = FOR_INSTANCES.iter().find(|(_, own)| *own == key && object.annotation(key).is_none());
    let annotation = on_definition.map_or(key, |(on_definition, _)| on_definition);
    let parsed = definition.annotation(object, key).map(WaitFor::parse_all).transpose();
    parsed.map_err(|problem| AnnotationError { annotation, problem })
}

/// What is wrong with the wait annotations of an object that is yet to be written.
pub fn check_annotations(inputs: &Object) -> Vec<AnnotationProblem> {
    let mut problems = Vec::new();
    for annotation in [WAIT_FOR, FAIL_IF, INSTANCES_WAIT_FOR, INSTANCES_FAIL_IF] {
        if let Err(error) = expressions(inputs, &Definition::default(), annotation) {
            problems.push(AnnotationProblem { annotation, message: error.to_string(), fatal: true });
        }
    }
    let mut ignore = |annotation, message| problems.push(AnnotationProblem { annotation, message, fatal: false });
    for (key, default) in [(TIMEOUT_SECONDS, DEFAULT_TIMEOUT), (MIN_UPTIME_SECONDS, DEFAULT_MIN_UPTIME)] {
        if let Some(text) = inputs.annotation(key).filter(|text| duration(text).is_none()) {
            let default = default.as_secs();
            ignore(
                key,
                format!("{key}: {text:?} is neither whole seconds nor like \"90s\" or \"5m\"; using {default}s"),
            );
        }
    }
    for key in [AWAIT, SKIP_AWAIT, FAIL_FAST, WAIT_FOR_ENDPOINTS] {
        if let Some(text) = inputs.annotation(key).filter(|text| !text.is_empty() && text.parse::<bool>().is_err()) {
            ignore(key, format!("{key}: {text:?} is neither \"true\" nor \"false\", and is ignored"));
        }
    }
    if let Some(text) = inputs.annotation(POD_LOGS).filter(|text| !["", "true", "false", "follow"].contains(text)) {
        ignore(POD_LOGS, format!("{POD_LOGS}: {text:?} is not \"true\", \"false\" or \"follow\", and is ignored"));
    }
    problems
}

/// `customTimeouts` if set, else the annotation, else the default.
pub fn timeout(inputs: &Object, custom: Option<Duration>) -> Duration {
    let annotated = || inputs.annotation(TIMEOUT_SECONDS).and_then(duration);
    custom.filter(|it| !it.is_zero()).or_else(annotated).unwrap_or(DEFAULT_TIMEOUT).min(LONGEST)
}

/// Whether `skipAwait` covers the deletion of this kind. Existing programs count on it covering no others.
pub fn skips_wait_for_deletion(object: &Object) -> bool {
    matches!(
        (object.gvk().group.as_str(), object.kind()),
        ("", "Namespace" | "Pod" | "ReplicationController")
            | ("batch", "Job")
            | ("apps", "DaemonSet" | "Deployment" | "StatefulSet")
    )
}

pub(crate) fn min_uptime(object: &Object) -> Duration {
    object.annotation(MIN_UPTIME_SECONDS).and_then(duration).unwrap_or(DEFAULT_MIN_UPTIME)
}

pub(crate) fn fail_fast(object: &Object) -> Option<bool> {
    object.annotation(FAIL_FAST)?.parse().ok()
}

/// Whole seconds, or a duration with units. A negative one is over already.
pub fn duration(text: &str) -> Option<Duration> {
    let signed = text.trim().parse().map(SignedDuration::from_secs).or_else(|_| text.trim().parse()).ok()?;
    Some(Duration::try_from(signed).unwrap_or_default().min(LONGEST))
}
