//! One forecast, and how sure it is.

use std::{collections::BTreeSet, fmt};

use super::Code;
use crate::{
    object::ObjectRef,
    property::value::UNKNOWN,
    readiness::{Finding, Level},
};

/// One failure that is to come, or one thing that could not be checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Forecast {
    pub subject: ObjectRef,
    pub code: Code,
    /// What it will not do, such as `start`.
    pub verb: &'static str,
    pub finding: Finding,
    pub proof: Proof,
}

/// What a forecast rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proof {
    /// What is declared or live.
    Presence,
    /// That an object is absent, while the program has one that was surely meant.
    NearMiss,
    /// That an object is absent, which a resource that no provider of ours is shown could make.
    Absence,
}

/// What a run may hold beside what its providers are shown. Only the engine's steps can rule these out.
#[derive(Clone, Copy, Debug)]
pub struct Unseen {
    /// A resource of another package is created or changed.
    pub other_packages: bool,
    /// A resource other than the subject's has outputs that are not known yet, so that an `apply` may not have run.
    pub applies: bool,
}

impl Forecast {
    pub fn new(subject: ObjectRef, code: Code, verb: &'static str, finding: Finding) -> Self {
        Self { subject, code, verb, finding, proof: Proof::Presence }
    }

    /// `reason` names no subject, so that it can be said once for all.
    pub fn unchecked(subject: ObjectRef, reason: impl Into<String>) -> Self {
        Self::new(subject, Code::Unchecked, "be checked", Finding::new(Level::Note, reason))
    }

    pub fn is_unchecked(&self) -> bool {
        self.code == Code::Unchecked
    }

    pub fn is_sure(&self) -> bool {
        self.finding.level == Level::Stuck && self.proof == Proof::Presence
    }

    /// As it stands once it is known what else the run holds.
    pub fn beside(self, unseen: Unseen) -> Self {
        let is_open = unseen.other_packages || (unseen.applies && self.proof == Proof::Absence);
        if is_open { self } else { Self { proof: Proof::Presence, ..self } }
    }
}

impl fmt::Display for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { subject, verb, finding, .. } = self;
        let subject = subject.to_string().replace(UNKNOWN, "[unknown]");
        let mood = match (self.is_unchecked(), self.is_sure()) {
            (true, _) => "could",
            (false, true) => "will",
            (false, false) => "may",
        };
        write!(f, "{subject} {mood} not {verb}: {}", finding.cause)?;
        finding.next.as_ref().map_or(Ok(()), |next| write!(f, "\n  next:  {next}"))
    }
}

/// One message for all that could not be checked.
pub fn unchecked_summary<'a>(all: impl IntoIterator<Item = &'a Forecast>) -> Option<String> {
    let reasons: BTreeSet<_> = all.into_iter().filter(|it| it.is_unchecked()).map(|it| &*it.finding.cause).collect();
    (!reasons.is_empty())
        .then(|| format!("the preview could not check everything: {}", Vec::from_iter(reasons).join("; ")))
}
