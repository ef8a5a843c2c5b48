//! One wait, as a function from its inputs and their times to its messages and its end.

use std::{collections::BTreeSet, time::Duration};

use super::{
    Conclusion, Diagnose, End, Filter, Finding, Goal, Input, Level, Need, Next, Notice, ObjectEvent, Snapshot, Stable,
    State, Step, Until, Verdict,
    patience::Patience,
    pod,
    subject::{self, Effect},
    workload,
};

/// Rules and diagnoses may depend on how long things have taken, so they are asked this often.
const TICK: Duration = Duration::from_millis(500);
/// How far into an idle hold its explanation is looked for. Most such holds are interrupted earlier, and cost nothing.
const IDLE_PAUSE: Duration = Duration::from_millis(750);
/// How long a wait whose end is decided may go on gathering the reasons.
pub(super) const LAST_LOOK: Duration = Duration::from_secs(1);
pub(super) const LAST_LOOK_ON_CANCEL: Duration = Duration::from_millis(250);
/// A single look ends as soon as its reads do. This bounds it when they hang.
const SINGLE_LOOK: Duration = Duration::from_secs(15);

/// An end that only lacks its explanation.
#[derive(Debug)]
struct Closing {
    end: End,
    at: Duration,
    by: Duration,
    /// A failure stands, whatever arrives while it is being explained.
    failure: Option<Verdict>,
}

#[derive(Debug)]
pub struct Machine {
    goal: Goal,
    causes: &'static dyn Diagnose,
    seen: Snapshot,
    gone: bool,
    confirming: bool,
    subject_interrupted: bool,
    interrupted: BTreeSet<Need>,
    last_change: Duration,
    stable_since: Option<(Stable, Duration)>,
    closing: Option<Closing>,
    driver_findings: Vec<Finding>,
    /// A failure can remove its own evidence, as a Job does its Pods.
    last_causes: Vec<Finding>,
    patience: Patience,
    status: String,
}

impl Machine {
    pub fn new(mut goal: Goal, causes: &'static dyn Diagnose) -> Self {
        Self {
            seen: Snapshot { causes: Some(causes), ..goal.first_snapshot() },
            causes,
            goal,
            gone: false,
            confirming: false,
            subject_interrupted: false,
            interrupted: BTreeSet::new(),
            last_change: Duration::ZERO,
            stable_since: None,
            closing: None,
            driver_findings: Vec::new(),
            last_causes: Vec::new(),
            patience: Patience::default(),
            status: String::new(),
        }
    }

    /// One that judges the goal's object as it is, with no hold.
    pub fn single_look(goal: Goal, causes: &'static dyn Diagnose) -> Self {
        let mut machine = Self::look_by_deadline(goal, causes);
        machine.close(End::NotReady, Duration::ZERO, SINGLE_LOOK);
        machine
    }

    /// A look that is put off until the goal's deadline, unless the object is ready or has failed before.
    pub fn look_by_deadline(mut goal: Goal, causes: &'static dyn Diagnose) -> Self {
        (goal.min_uptime, goal.is_single_look) = (Duration::ZERO, true);
        (goal.is_advisory, goal.fail_fast) = (false, false);
        Self::new(goal, causes)
    }

    pub fn goal(&self) -> &Goal {
        &self.goal
    }

    pub fn seen(&self) -> &Snapshot {
        &self.seen
    }

    /// Whether the wait is about to end, so that nothing new is worth watching.
    pub fn is_closing(&self) -> bool {
        self.closing.is_some()
    }

    /// `now` is the time since the wait began. Time enters nowhere else, so a wait replays exactly.
    pub fn step(&mut self, now: Duration, inputs: impl IntoIterator<Item = Input>) -> Step {
        self.seen.waited = now;
        inputs.into_iter().for_each(|input| self.take(now, input));

        let mut verdict = self.judge(now);
        if verdict.state == State::Ready {
            return self.conclude(End::Ready, now, verdict);
        }
        let hold_ends = self.track(now, &verdict);
        let mut needs = BTreeSet::from_iter(self.goal.rule.needs(&self.goal, &self.seen));
        let in_touch = !self.subject_interrupted && needs.is_disjoint(&self.interrupted);
        let held = in_touch && self.closing.is_none() && hold_ends.is_some_and(|end| end <= now);
        if self.closing.is_none() && !held && now >= self.goal.timeout {
            // The watch may have gone silent, so the server has the last word.
            self.confirming = true;
            self.close(if self.goal.is_single_look { End::NotReady } else { End::TimedOut }, now, LAST_LOOK);
        }

        // Signs of readiness that have only to last need no explaining.
        if self.closing.is_some() || !matches!(verdict.state, State::ReadyIfStable { of: Stable::Evidence(_), .. }) {
            let diagnosis = self.causes.diagnose(&self.goal, &self.seen);
            needs.extend(diagnosis.needs);
            self.explain(&mut verdict, diagnosis.findings);
        }
        self.seen.views.retain(|need, _| needs.contains(need));

        let gives_up = self.patience.has_run_out(&self.goal, &verdict, now, now.saturating_sub(self.last_change));
        match &self.closing {
            None if held => self.conclude(End::Ready, now, verdict),
            None if gives_up => {
                self.close(End::Failed, now, LAST_LOOK);
                self.step(now, [])
            }
            Some(closing) if now >= closing.by || !(self.confirming || self.seen.any_pending(&needs)) => {
                let is_tolerated = match closing.end {
                    End::TimedOut => self.goal.is_advisory || (verdict.is_good_enough && in_touch),
                    End::Failed => self.goal.is_advisory,
                    _ => false,
                };
                if is_tolerated {
                    let cause = format!("it is not ready yet, and is no longer waited for: {}", verdict.summary);
                    verdict.findings.insert(0, Finding::new(Level::Warning, cause));
                }
                let passes = is_tolerated || (closing.end == End::NotReady && hold_ends.is_some());
                self.conclude(if passes { End::Ready } else { closing.end }, closing.at, verdict)
            }
            _ => self.wait(now, needs, hold_ends, &verdict),
        }
    }

    fn take(&mut self, now: Duration, input: Input) {
        match input {
            Input::Subject(event) => self.observe(now, event),
            Input::Confirmed(answer) => {
                self.confirming = false;
                answer.into_iter().for_each(|event| self.observe(now, event));
            }
            Input::View(need, view) => {
                // Something changes among a cluster's nodes or Pods all the time, and that is no progress.
                let is_background =
                    need.namespace.is_none() && matches!(need.gvk.kind.as_str(), "Node" | "PersistentVolume" | "Pod");
                if self.seen.view(&need) != &view && !(is_background && need.filter == Filter::All) {
                    self.last_change = now;
                }
                self.seen.set_view(need, view);
            }
            Input::Interrupted { subject, needs } => (self.subject_interrupted, self.interrupted) = (subject, needs),
            Input::Announced(workloads) => self.seen.announced = workloads,
            Input::Findings(findings) => self.driver_findings = findings,
            Input::Cancel => match &mut self.closing {
                Some(closing) => closing.by = closing.by.min(now + LAST_LOOK_ON_CANCEL),
                None => self.close(End::Cancelled, now, LAST_LOOK_ON_CANCEL),
            },
        }
    }

    fn observe(&mut self, now: Duration, event: ObjectEvent) {
        match subject::effect(event, &self.seen.subject) {
            _ if self.gone => {}
            Effect::Stale => {}
            Effect::Unclear => self.confirming = true,
            Effect::Updated(copy) => {
                if copy != self.seen.subject {
                    self.last_change = now;
                    self.seen.subject = copy;
                }
            }
            Effect::Gone(last) => {
                self.gone = true;
                self.seen.subject = last.unwrap_or_else(|| self.seen.subject.clone());
            }
        }
    }

    /// The rule's verdict, corrected for what holds for every rule.
    fn judge(&mut self, now: Duration) -> Verdict {
        if let Some(Closing { failure: Some(failure), .. }) = &self.closing {
            return failure.clone();
        }
        let rule = self.goal.rule.clone();
        let verdict = rule.judge(&self.goal, &self.seen);
        let is_result = matches!(verdict.state, State::Ready | State::Failed) && rule.outlives_object();
        match self.goal.until {
            Until::Gone if self.gone => Verdict::ready(),
            Until::Gone => verdict,
            _ if (self.gone || self.seen.subject.is_terminating()) && !is_result => {
                let summary = if self.gone { "it was deleted during the wait" } else { "it is being deleted" };
                let findings = rule.why_deleted(self.seen.subject()).into_iter().collect();
                self.fail(End::Deleted, now, Verdict { findings, ..Verdict::failed(summary) })
            }
            _ if verdict.state == State::Failed => self.fail(End::Failed, now, verdict),
            _ if self.seen.any_pending(&rule.needs(&self.goal, &self.seen)) => verdict.pending(),
            _ => verdict,
        }
    }

    /// Notes for how long things have stood still. Returns when the verdict's hold ends, if it has one.
    fn track(&mut self, now: Duration, verdict: &Verdict) -> Option<Duration> {
        let State::ReadyIfStable { hold, of } = &verdict.state else {
            self.stable_since = None;
            self.seen.longest_pause = self.seen.longest_pause.max(now.saturating_sub(self.last_change));
            return None;
        };
        let since = self.stable_since.take().filter(|(earlier, _)| earlier == of).map_or(now, |(_, since)| since);
        self.stable_since = Some((of.clone(), since));
        if verdict.is_idle() && now >= since + IDLE_PAUSE {
            self.seen.longest_pause = Duration::MAX;
        }
        Some(since + *hold)
    }

    fn explain(&mut self, verdict: &mut Verdict, mut found: Vec<Finding>) {
        if !found.is_empty() {
            self.last_causes.clone_from(&found);
        } else if workload::current_pods(&self.seen).into_iter().any(pod::is_live) {
            self.last_causes.clear();
        } else if self.closing.as_ref().is_some_and(|closing| closing.end == End::Failed) {
            found.clone_from(&self.last_causes);
        }
        verdict.findings.splice(..0, found.into_iter().chain(self.driver_findings.iter().cloned()));
    }

    fn close(&mut self, end: End, now: Duration, within: Duration) {
        self.seen.longest_pause = Duration::MAX;
        self.closing = Some(Closing { end, at: now, by: now + within, failure: None });
    }

    fn fail(&mut self, end: End, now: Duration, verdict: Verdict) -> Verdict {
        let by = self.closing.as_ref().map_or(now + LAST_LOOK, |closing| closing.by);
        self.seen.longest_pause = Duration::MAX;
        self.closing = Some(Closing { end, at: now, by, failure: Some(verdict.clone()) });
        verdict
    }

    fn wait(&mut self, now: Duration, needs: BTreeSet<Need>, hold_ends: Option<Duration>, verdict: &Verdict) -> Step {
        let status = verdict.status_line();
        let is_news = self.closing.is_none() && status != self.status;
        let messages = is_news.then(|| Notice::Status(status.clone())).into_iter().collect();
        self.status = status;
        let end = self.closing.as_ref().map_or(self.goal.timeout, |closing| closing.by);
        // Ticks count from the last change, so that a pause is noticed the moment it is long enough.
        let into_tick = now.saturating_sub(self.last_change).as_nanos() % TICK.as_nanos();
        let tick = now + TICK - Duration::from_nanos_u128(into_tick);
        let wake =
            [hold_ends, Some(end)].into_iter().flatten().filter(|moment| *moment > now).fold(tick, Duration::min);
        Step { messages, next: Next::Wait { needs, confirm: self.confirming, wake } }
    }

    fn conclude(&self, end: End, waited: Duration, mut verdict: Verdict) -> Step {
        if end == End::Ready && verdict.is_idle() && verdict.findings.is_empty() {
            verdict.findings.push(Finding::new(Level::Warning, verdict.summary.clone()));
        }
        // Unless someone has asked, being idle is worth a word only if something is wrong.
        let is_quiet = verdict.is_idle() && !self.goal.is_single_look;
        let is_told = |it: &&Finding| end == End::Ready && !(is_quiet && it.level == Level::Note);
        let messages = verdict.findings.iter().filter(is_told).map(Finding::notice).collect();
        Step { messages, next: Next::Done(Box::new(Conclusion { end, waited, verdict, seen: self.seen.clone() })) }
    }
}
