//! Any other kind: what its status says, as far as that is about the current spec.

use std::time::Duration;

use super::{Rule, gateway, has_status_to_judge, row_of, unobserved};
use crate::{
    object::Object,
    readiness::{
        Definition, Finding, Goal, Level, Snapshot, Stable, State, Verdict,
        custom::{self, Reading, Row, Sign, StatusUse},
        status::is_behind,
    },
};

/// Time for a controller to write a custom resource's first status. Many kinds never get one.
const FIRST_STATUS: Duration = Duration::from_secs(5);
/// The same, where the definition suggests that it will.
const LIKELY_FIRST_STATUS: Duration = Duration::from_secs(30);
/// Time for a controller to take back a status that is from before an update. It may have nothing to do.
const REACTION: Duration = Duration::from_secs(10);

const AWAITING_STATUS: &str = "no status yet | Waiting for a controller to write a status";
const NO_STATUS: &str = "it has no status";

#[derive(Debug)]
pub(super) struct Generic {
    row: Option<&'static Row>,
    definition: Definition,
    status_use: StatusUse,
}

impl Generic {
    pub fn new(object: &Object, definition: &Definition, insists: bool) -> Self {
        let row = row_of(&object.gvk());
        let status_use = match definition.status {
            _ if !has_status_to_judge(&object.gvk()) || row.is_some_and(Row::needs_no_status) => StatusUse::Never,
            StatusUse::Never => StatusUse::Never,
            _ if row.is_some() || insists => StatusUse::Certain,
            status_use => status_use,
        };
        Self { row, definition: definition.clone(), status_use }
    }

    fn without_status(&self, goal: &Goal, seen: &Snapshot) -> Verdict {
        let created = seen.subject().str_at("/metadata/creationTimestamp");
        let age_at_start = goal.age(seen, created).map(|age| age.saturating_sub(seen.waited));
        let hold = match self.status_use {
            StatusUse::Never => return Verdict::ready(),
            StatusUse::Certain => return Verdict::waiting(AWAITING_STATUS, NO_STATUS),
            StatusUse::Likely if goal.is_single_look => return Verdict::waiting(AWAITING_STATUS, NO_STATUS),
            StatusUse::Unknown if goal.is_single_look => {
                let summary = format!("{NO_STATUS}, and its definition cannot be read to tell whether it should");
                return Verdict::waiting(AWAITING_STATUS, summary);
            }
            StatusUse::Likely => LIKELY_FIRST_STATUS,
            StatusUse::Possible | StatusUse::Unknown => FIRST_STATUS,
        };
        if age_at_start >= Some(hold * 2) {
            return Verdict::ready();
        }
        let hold = if goal.is_single_look { Duration::ZERO } else { goal.courtesy(hold) };
        let state = State::ReadyIfStable { hold, of: Stable::Idle("no status") };
        let note = "No controller has written a status, so it is taken to be ready";
        Verdict::new(state, AWAITING_STATUS, NO_STATUS).with(Finding::new(Level::Note, note))
    }
}

impl Rule for Generic {
    fn judge(&self, goal: &Goal, seen: &Snapshot) -> Verdict {
        let object = seen.subject();
        if self.row.is_some_and(Row::has_nothing_to_wait_for) {
            return Verdict::ready();
        }
        if !has_status_to_judge(&object.gvk()) {
            return built_in(object);
        }
        let read = |object| custom::read(object, self.row, &self.definition);
        let may_be_stale = goal.may_inherit_status(object);
        let reading = match read(object) {
            Reading::Idle(said) => return Verdict::excused(format!("It is not waited for, because {said}")),
            _ if is_behind(object, custom::observed_generation(object)) => return unobserved(object),
            reading => reading,
        };
        if let Some(verdict) = gateway::route(object) {
            return verdict;
        }
        match reading {
            Reading::Failed(sign) if !may_be_stale || !read(&goal.status_at_write).is_failure(&sign) => {
                Verdict::failed(sign.said)
            }
            Reading::NoStatus => self.without_status(goal, seen),
            Reading::Undecided => undecided(goal),
            Reading::Unready(_) if self.status_use == StatusUse::Never && custom::has_no_status(object) => {
                Verdict::ready()
            }
            Reading::Unready(sign) if custom::has_no_status(object) => {
                Verdict { summary: NO_STATUS.into(), ..unmet(sign) }
            }
            Reading::Failed(sign) | Reading::Unready(sign) => unmet(sign),
            _ if may_be_stale
                && !custom::has_no_status(object)
                && object.at("/status") == goal.status_at_write.at("/status") =>
            {
                let state = State::ReadyIfStable { hold: goal.courtesy(REACTION), of: Stable::Evidence(String::new()) };
                Verdict::new(
                    state,
                    "change not seen yet | Waiting for its controller to react to the change",
                    "its status is from before the change",
                )
                .good_enough_if(true)
            }
            Reading::Ready | Reading::Idle(_) => Verdict::ready(),
        }
    }

    fn expects_status(&self) -> bool {
        matches!(self.status_use, StatusUse::Likely | StatusUse::Certain)
    }
}

/// Some operators never fill in more, so a wait gives them only so long.
fn undecided(goal: &Goal) -> Verdict {
    let summary = "its status does not say yet whether it is ready";
    if goal.is_single_look && !goal.is_refresh() {
        return Verdict::waiting(AWAITING_STATUS, summary);
    }
    let state = State::ReadyIfStable { hold: goal.courtesy(REACTION), of: Stable::Evidence(String::new()) };
    Verdict::new(state, AWAITING_STATUS, summary).good_enough_if(true)
}

/// Kubernetes' own kinds, such as Node, keep to the one convention, and their phases are not to be guessed at.
fn built_in(object: &Object) -> Verdict {
    match object.condition("Ready").filter(|ready| !ready.is_true()) {
        _ if is_behind(object, custom::observed_generation(object)) => unobserved(object),
        Some(ready) => unmet(Sign::of_condition(&ready)),
        None => Verdict::ready(),
    }
}

/// Whether an operator says of the current spec that something is wrong.
pub(super) fn reports_error(object: &Object) -> bool {
    has_status_to_judge(&object.gvk())
        && !is_behind(object, custom::observed_generation(object))
        && match custom::read(object, row_of(&object.gvk()), &Definition::default()) {
            Reading::Failed(_) => true,
            Reading::Unready(sign) => sign.is_error,
            _ => false,
        }
}

pub(super) fn unmet(Sign { said, is_error, missing, .. }: Sign) -> Verdict {
    let progress = missing.map_or_else(
        || format!("{said} | Waiting for readiness"),
        |it| format!("not {it} yet | Waiting for condition {it}"),
    );
    Verdict { reports_error: is_error, ..Verdict::waiting(progress, said) }
}
