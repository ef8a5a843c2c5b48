//! The text of a diagnosis: what failed, why, and what to do, in about a dozen lines.

use super::{Excerpt, output, pod::probe_setting::REFUSED, stateful_set::IN_PARALLEL, walk::Walk, wording};
use crate::{
    readiness::{Conclusion, End, Goal, Level, LogSource, Snapshot, Until},
    terminal::one_line,
};

const MOST_LINES: usize = 12;
const MOST_CAUSES: usize = 3;
const MOST_LOG_LINES: usize = 6;

/// One cause, on one line.
#[derive(Clone, Debug)]
pub struct Cause {
    pub text: String,
    pub next: Option<String>,
    pub source: Option<LogSource>,
    pub log: Option<Excerpt>,
    pub level: Level,
}

/// Why a wait did not end well.
#[derive(Clone, Debug)]
pub struct Report {
    pub headline: String,
    pub causes: Vec<Cause>,
    /// What to do when no cause says.
    fallback: Option<String>,
}

impl Report {
    /// Without logs, which are for the caller to fetch.
    pub fn new(goal: &Goal, conclusion: &Conclusion) -> Self {
        let mut findings: Vec<_> = conclusion.verdict.findings.iter().collect();
        findings.sort_by_key(|finding| finding.level == Level::Note);
        let causes = findings.into_iter().map(|finding| Cause {
            text: one_line(&finding.cause),
            next: finding.next.as_deref().map(one_line),
            source: finding.log.clone(),
            log: None,
            level: finding.level,
        });
        let fallback = (conclusion.end != End::Deleted).then(|| wording::describe(conclusion.seen.subject()));
        Self {
            headline: one_line(&headline(goal, conclusion)),
            causes: causes.collect(),
            fallback: fallback.map(|next| one_line(&next)),
        }
    }

    /// The causes that there is room for.
    pub fn shown_mut(&mut self) -> impl Iterator<Item = &mut Cause> {
        self.causes.iter_mut().take(MOST_CAUSES)
    }

    /// Once the logs are there: where one points to a setting, that is named, and changing it becomes the advice.
    pub fn name_settings(&mut self, goal: &Goal, seen: &Snapshot) {
        let (walk, mut is_named) = (Walk::new(goal, seen), false);
        for cause in self.shown_mut().filter(|cause| cause.level != Level::Note) {
            let (Some(source), Some(log)) = (&cause.source, &cause.log) else { continue };
            let lacks_advice = cause.next.as_ref().is_none_or(|next| next.starts_with(&wording::logs(source)));
            let detail = cause.text.contains(REFUSED).then(|| output::listener(&walk, source, log)).flatten();
            let is_open = lacks_advice || cause.text.contains(REFUSED);
            if let Some(detail) = detail.or_else(|| output::setting(&walk, source, log).filter(|_| is_open)) {
                cause.text = one_line(&format!("{}; {}", cause.text, detail.fact));
                cause.next = Some(one_line(&detail.next));
                is_named = true;
            }
        }
        // It was only a guess.
        self.causes.retain(|it| {
            !(is_named && it.level == Level::Note && it.next.as_ref().is_some_and(|next| next.ends_with(IN_PARALLEL)))
        });
    }

    /// The text for Pulumi to print and to store in its state, and so without logs. It is one reason, since the engine
    /// calls each an error.
    pub fn reasons(&self) -> Vec<String> {
        vec![self.layout(false)]
    }

    /// What the reasons leave out.
    pub fn logs(&self) -> Option<String> {
        let blocks = self.causes.iter().take(MOST_CAUSES).filter_map(|cause| {
            let (source, lines) = (cause.source.as_ref()?, self.log_lines(cause));
            let heading =
                format!("The last output of container \"{}\" in {}:", source.container, source.pod.reference());
            (!lines.is_empty()).then(|| format!("{}{lines}", one_line(&heading)))
        });
        Some(blocks.collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty())
    }

    pub fn text(&self) -> String {
        self.layout(true)
    }

    fn layout(&self, with_logs: bool) -> String {
        let (shown, rest) = self.causes.split_at(self.causes.len().min(MOST_CAUSES));
        let mut text = self.headline.clone();
        for cause in shown {
            text += &line(if cause.level == Level::Note { "note:" } else { "cause:" }, &cause.text);
            if with_logs {
                text += &self.log_lines(cause);
            }
            if let Some(next) = &cause.next {
                text += &line("next:", next);
            }
        }
        if !rest.is_empty() {
            let others: Vec<_> = rest.iter().map(|cause| cause.text.as_str()).collect();
            text += &line("and:", &others.join("; "));
        }
        if let Some(next) = self.fallback.as_ref().filter(|_| shown.iter().all(|cause| cause.next.is_none())) {
            text += &line("next:", next);
        }
        text
    }

    fn log_lines(&self, cause: &Cause) -> String {
        let (shown, rest) = self.causes.split_at(self.causes.len().min(MOST_CAUSES));
        let with_logs = shown.iter().filter(|cause| cause.log.is_some()).count();
        let spare = MOST_LINES - 1 - 2 * shown.len() - usize::from(!rest.is_empty());
        match &cause.log {
            Some(log @ Excerpt::Lines(_)) => {
                let lines = log.best((spare / with_logs.max(1)).min(MOST_LOG_LINES));
                lines.iter().enumerate().map(|(index, it)| line(if index == 0 { "log:" } else { "" }, it)).collect()
            }
            Some(Excerpt::Withheld(why)) => {
                let command = cause.source.as_ref().map(wording::logs);
                let command = command.filter(|it| !cause.next.as_ref().is_some_and(|next| next.starts_with(it)));
                line("log:", &format!("(not shown: {why}){}", command.map(|it| format!(" {it}")).unwrap_or_default()))
            }
            None => String::new(),
        }
    }
}

fn line(label: &str, content: &str) -> String {
    format!("\n  {label:<7}{content}")
}

fn headline(goal: &Goal, conclusion: &Conclusion) -> String {
    let object = conclusion.seen.subject().reference();
    let wanted = if matches!(goal.until, Until::Gone) { "deleted" } else { "ready" };
    let outcome = match conclusion.end {
        End::Ready => format!("is {wanted}"),
        End::NotReady => format!("is not {wanted}"),
        End::TimedOut => format!("is not {wanted} after {}", wording::duration(goal.timeout)),
        End::Cancelled => {
            format!("is not {wanted}, and the wait was cancelled after {}", wording::duration(conclusion.waited))
        }
        End::Failed => "has failed".to_owned(),
        End::Deleted => return format!("{object} was deleted by someone else before it was ready"),
    };
    match conclusion.verdict.summary.as_str() {
        "" => format!("{object} {outcome}"),
        summary => format!("{object} {outcome}: {summary}"),
    }
}
