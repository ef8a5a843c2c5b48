//! What a rule makes of a snapshot.

use std::time::Duration;

use super::{Finding, Level};

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub state: State,
    /// The numbers that the status line begins with, such as `1/2 new, 2 old serving`. A terminal may show no more.
    pub tally: String,
    /// The end of the status line. Without a tally, its own first words have to tell the state.
    pub progress: String,
    /// A clause for the headline of a failure, such as `0 of 3 new Pods are available`.
    pub summary: String,
    pub findings: Vec<Finding>,
    /// What is still missing is worth waiting for, but not failing for: at the deadline it becomes a warning.
    pub is_good_enough: bool,
    /// The operator tells of something wrong, and not only of work in progress.
    pub reports_error: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    Ready,
    /// No field proves readiness. It follows once every verdict for `hold` has had the same `of`.
    ReadyIfStable {
        hold: Duration,
        of: Stable,
    },
    Waiting,
    /// It cannot heal.
    Failed,
}

/// What has to stay the same during a hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stable {
    /// These signs of readiness, such as the runs of containers that may yet crash.
    Evidence(String),
    /// This reason to think that nothing more will happen. The user is told what was found.
    Idle(&'static str),
}

impl Verdict {
    pub fn new(state: State, progress: impl Into<String>, summary: impl Into<String>) -> Self {
        Self {
            state,
            tally: String::new(),
            progress: progress.into(),
            summary: summary.into(),
            findings: Vec::new(),
            is_good_enough: false,
            reports_error: false,
        }
    }

    pub fn ready() -> Self {
        Self::new(State::Ready, "", "")
    }

    /// Ready, because the spec rules out what would be waited for.
    pub fn excused(note: impl Into<String>) -> Self {
        Self::ready().with(Finding::new(Level::Note, note))
    }

    pub fn waiting(progress: impl Into<String>, summary: impl Into<String>) -> Self {
        Self::new(State::Waiting, progress, summary)
    }

    pub fn failed(summary: impl Into<String>) -> Self {
        Self::new(State::Failed, "", summary)
    }

    pub fn counting(self, tally: impl Into<String>) -> Self {
        Self { tally: tally.into(), ..self }
    }

    /// The numbers, the first thing that is wrong, and what is waited for: a terminal cuts the line off at its edge.
    pub fn status_line(&self) -> String {
        let cause = self.findings.iter().find(|it| it.level != Level::Note).map_or("", |it| &it.cause);
        [&self.tally, cause, &self.progress].into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join(" | ")
    }

    pub fn with(mut self, finding: Finding) -> Self {
        self.findings.push(finding);
        self
    }

    pub(super) fn good_enough_if(self, is_good_enough: bool) -> Self {
        Self { is_good_enough, ..self }
    }

    /// The verdict while related objects that could change it have yet to be read.
    pub(super) fn pending(self) -> Self {
        if self.state == State::Ready {
            return Self::waiting("Reading related objects", "the objects that it depends on have not been read");
        }
        Self { state: State::Waiting, is_good_enough: false, ..self }
    }

    pub(super) fn is_idle(&self) -> bool {
        matches!(self.state, State::ReadyIfStable { of: Stable::Idle(_), .. })
    }
}
