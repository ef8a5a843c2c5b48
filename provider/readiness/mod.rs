//! Whether an object is ready, as pure functions of what has been seen. `CONTRIBUTING.md` describes the model.

mod address;
mod annotations;
mod backend;
pub mod causes;
mod choice;
mod custom;
mod finding;
mod goal;
mod health;
pub mod helm;
mod machine;
mod patience;
pub mod pod;
mod rules;
mod snapshot;
mod status;
mod step;
mod subject;
mod verdict;
mod wait_for;
pub mod workload;

#[cfg(test)]
#[path = "../../tests/replay/mod.rs"]
mod replay;

pub use annotations::{
    AnnotationError, AnnotationProblem, check_annotations, duration, skips_wait_for_deletion, timeout,
};
pub use causes::forecast;
pub use custom::{Definition, made_for};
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
