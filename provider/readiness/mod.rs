//! Whether an object is ready, as pure functions of what has been seen. `docs/architecture.md` has the words.

pub(crate) mod address;
pub(crate) mod annotations;
pub(crate) mod backend;
mod choice;
pub(crate) mod custom;
mod diagnose;
pub(crate) mod event;
mod finding;
pub(crate) mod goal;
mod health;
pub mod liveness;
mod machine;
mod patience;
pub mod pod;
pub(crate) mod rules;
mod snapshot;
pub(crate) mod status;
mod step;
mod subject;
mod verdict;
pub(crate) mod wait_for;
pub mod workload;

#[cfg(test)]
#[path = "../../tests/replay/mod.rs"]
mod replay;

pub use annotations::{
    AnnotationError, AnnotationProblem, check_annotations, duration, skips_wait_for_deletion, timeout,
};
pub use custom::{Definition, made_for};
pub use diagnose::{Diagnose, Diagnosis};
pub use finding::{Finding, Level, LogSource};
pub use goal::{Goal, Until};
pub use health::{is_failing, is_ready, is_under_way, is_unhealthy};
pub use machine::Machine;
pub use rules::{has_rule, has_status_to_judge};
pub use snapshot::Snapshot;
pub use step::{Conclusion, End, Input, Next, Notice, Step};
pub use verdict::{Stable, State, Verdict};
pub use wait_for::{WaitFor, WaitForError};

pub use crate::object::watch::{Filter, Need, ObjectEvent, View};
