//! The answer of a review, as text and as JSON.

use std::{collections::BTreeMap, fmt::Write};

use serde::Serialize;
use serde_json::{Value, json};

use super::{Category, Finding, Kind};
use crate::{property::Urn, terminal::some_of};

/// Of the JSON. A key or a code may be added under the same number.
const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    /// The review could not be made.
    Error,
}

/// All its text is masked already.
#[derive(Default)]
pub struct Report {
    pub findings: Vec<Finding>,
    pub error: Option<String>,
    /// How many resources have each of the engine's operations.
    pub changes: BTreeMap<String, u64>,
    /// The mildest category that fails the review.
    pub fails_on: Option<Category>,
}

impl Report {
    /// Sorts the findings. Several providers can find the same, and the engine repeats a provider's error.
    pub fn settle(&mut self) {
        let is_echo = |it: &Finding, all: &[Finding]| {
            let is_source = |other: &Finding| {
                other.code != it.code && other.urn == it.urn && it.message.contains(other.message.as_str())
            };
            it.object.is_none() && it.category == Category::Failure && all.iter().any(is_source)
        };
        let all = self.findings.clone();
        self.findings.retain(|it| !is_echo(it, &all));
        let is_summary = |it: &Finding| it.is(Kind::PreviewFailed) && it.message == "preview failed";
        if self.findings.iter().any(|it| it.category <= Category::Loss && !it.accepted && !is_summary(it)) {
            self.findings.retain(|it| !is_summary(it));
        }
        self.findings.sort();
        self.findings.dedup_by(|later, first| {
            let is_same = (&later.object, &later.message) == (&first.object, &first.message)
                && (later.urn == first.urn || first.urn.is_none() && first.object.is_some());
            if is_same {
                first.urn = later.urn.take();
            }
            is_same
        });
    }

    pub fn verdict(&self) -> Verdict {
        let fails = |it: &Finding| !it.accepted && Some(it.category) <= self.fails_on;
        match self.error {
            Some(_) => Verdict::Error,
            None if self.findings.iter().any(fails) => Verdict::Fail,
            None => Verdict::Pass,
        }
    }

    pub(super) fn sections(&self) -> impl Iterator<Item = (Category, &[Finding])> {
        self.findings.chunk_by(|a, b| a.category == b.category).filter_map(|all| Some((all.first()?.category, all)))
    }

    pub(super) fn headline(&self) -> &'static str {
        match self.verdict() {
            Verdict::Pass => "The review passes",
            Verdict::Fail => "The review fails",
            Verdict::Error => "The review could not be made",
        }
    }

    /// It holds no text from outside.
    pub(super) fn counts(&self) -> String {
        let count = |(category, all): (Category, &[Finding])| {
            let accepted = Some(all.iter().filter(|it| it.accepted).count()).filter(|it| *it > 0);
            let accepted = accepted.map(|count| format!(" ({count} accepted)")).unwrap_or_default();
            format!("{}: {}{accepted}. ", category.title(), all.len())
        };
        let operations = ["create", "update", "replace", "delete", "import"].into_iter();
        let changes = operations.filter_map(|op| Some(format!("{} to {op}", self.changes.get(op)?)));
        let changes = match some_of(changes, usize::MAX) {
            _ if self.error.is_some() && self.changes.is_empty() => String::new(),
            none if none.is_empty() => "No resource changes.".to_owned(),
            some => format!("Resources: {some}."),
        };
        (self.sections().map(count).collect::<String>() + &changes).trim_end().to_owned()
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for (category, findings) in self.sections() {
            writeln!(text, "{}", category.title()).ok();
            findings.iter().for_each(|it| text += &format!("  {}\n", entry(it).replace('\n', "\n  ")));
            text.push('\n');
        }
        self.error.iter().for_each(|error| text += &format!("error: {error}\n\n"));
        format!("{text}{}. {}", self.headline(), self.counts()).trim_end().to_owned()
    }

    pub fn json(&self) -> Value {
        let finding = |Finding { category, accepted, object, code, message, next, urn }: &Finding| {
            let object = object.as_ref().map(|it| {
                json!({"apiVersion": it.gvk.api_version(), "kind": it.gvk.kind, "namespace": it.namespace, "name": it.name})
            });
            json!({"category": category, "code": code, "accepted": accepted, "object": object, "urn": urn,
                "message": message, "next": next})
        };
        json!({"version": VERSION, "verdict": self.verdict(), "error": self.error, "changes": self.changes,
            "findings": Vec::from_iter(self.findings.iter().map(finding))})
    }
}

/// The first line of a finding, with the resource's name if nothing else says what it is about.
pub(super) fn subject_and_message(finding: &Finding) -> String {
    let urn = finding.urn.as_ref().filter(|_| finding.object.is_none()).and_then(|it| it.parse::<Urn>().ok());
    urn.map(|it| format!("{}: ", it.name())).unwrap_or_default() + &finding.message
}

pub(super) fn entry(finding: &Finding) -> String {
    let accepted = if finding.accepted { ", accepted" } else { "" };
    let whole = Finding { message: subject_and_message(finding), ..finding.clone() }.text();
    format!("[{}{accepted}] {whole}", finding.code)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::{Gvk, ObjectRef};

    const URN: &str = "urn:pulumi:dev::shop::kubernetes:apps/v1:Deployment::web";

    fn about_web(kind: Kind, text: &str) -> Finding {
        Finding::new(kind, Some(ObjectRef::from_id(Gvk::new("apps/v1", "Deployment"), "shop/web")), text)
    }

    #[test]
    fn the_line_moves_and_what_is_accepted_never_crosses_it() {
        for (kind, accepted, fails_on, expected) in [
            (Kind::DeletedFirst, false, Some(Category::Outage), Verdict::Fail),
            (Kind::DataLoss, false, Some(Category::Outage), Verdict::Fail),
            (Kind::DeletedFirst, true, Some(Category::Outage), Verdict::Pass),
            (Kind::DeletedFirst, false, Some(Category::Loss), Verdict::Pass),
            (Kind::NewData, false, Some(Category::Outage), Verdict::Pass),
            (Kind::NewData, false, Some(Category::Restart), Verdict::Fail),
            (Kind::PreviewFailed, false, None, Verdict::Pass),
        ] {
            let findings = vec![Finding { accepted, ..about_web(kind, "") }];
            assert_eq!(Report { findings, fails_on, ..Report::default() }.verdict(), expected, "{kind:?} {fails_on:?}");
        }
    }

    #[test]
    fn the_worst_comes_first_and_nothing_twice() {
        let restart = about_web(Kind::NewData, "Deployment shop/web restarts");
        let findings = vec![
            restart.clone().of(URN),
            restart,
            Finding::new(Kind::PreviewFailed, None, "preview failed"),
            Finding::new(Kind::PreviewFailed, None, "Preview failed: it is elsewhere").of(URN),
            Finding::new(Kind::WrongCluster, None, "it is elsewhere\n  next:  go back").of(URN),
        ];
        let changes = [("update".to_owned(), 1), ("same".to_owned(), 3)].into();
        let mut report = Report { findings, changes, fails_on: Some(Category::Outage), error: None };
        report.settle();
        let expected = "Will be lost or refused\n  [wrong-cluster] web: it is elsewhere\n    next:  go back\n\n\
            Restarts\n  [new-data] Deployment shop/web restarts\n\n\
            The review fails. Will be lost or refused: 1. Restarts: 1. Resources: 1 to update.";
        assert_eq!(report.text(), expected);
        let object = json!({"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "shop", "name": "web"});
        let expected = json!({"category": "restart", "code": "new-data", "accepted": false, "object": object,
            "urn": URN, "message": "Deployment shop/web restarts", "next": null});
        assert_eq!(report.json()["findings"][1], expected);
    }
}
