//! Says once what is wrong with many Pods.

use std::cmp::Reverse;

use super::wording::count;
use crate::{
    object::Object,
    readiness::{Finding, Level},
};

/// A finding about one Pod.
pub(crate) struct Symptom {
    pub finding: Finding,
    pub restarts: i64,
}

impl From<Finding> for Symptom {
    fn from(finding: Finding) -> Self {
        Self { finding, restarts: 0 }
    }
}

struct Group {
    /// The cause without its Pod's name, which the names of a StatefulSet's claims hold too.
    key: String,
    finding: Finding,
    pods: usize,
    fewest_restarts: i64,
    most_restarts: i64,
}

impl Group {
    fn into_finding(mut self, subject: &Object) -> Finding {
        let pods = (subject.kind() != "Pod").then(|| count(self.pods, "Pod"));
        let restarts = match (self.fewest_restarts, self.most_restarts) {
            (_, 0) => None,
            (fewest, most) if fewest < most => Some(format!("{fewest} to {most} restarts")),
            (_, most) => Some(count(most, "restart")),
        };
        let each = if self.pods > 1 && restarts.is_some() { " each" } else { "" };
        let tally: Vec<_> = pods.into_iter().chain(restarts).collect();
        if !tally.is_empty() {
            self.finding.cause += &format!(" ({}{each})", tally.join(", "));
        }
        self.finding
    }
}

/// What cannot pass by itself comes first, then what holds up the most Pods. The oldest Pod stands for its group.
pub(crate) fn by_cause(subject: &Object, pods: &[&Object], symptoms: impl Fn(&Object) -> Vec<Symptom>) -> Vec<Finding> {
    let mut pods = pods.to_vec();
    pods.sort_by_key(|pod| (pod.str_at("/metadata/creationTimestamp"), pod.name()));
    let mut groups: Vec<Group> = Vec::new();
    for pod in pods {
        for Symptom { finding, restarts } in symptoms(pod) {
            let key = finding.cause.replace(pod.name(), "").replace(pod.uid(), "");
            match groups.iter_mut().find(|group| group.key == key) {
                Some(group) => {
                    group.pods += 1;
                    group.fewest_restarts = group.fewest_restarts.min(restarts);
                    group.most_restarts = group.most_restarts.max(restarts);
                }
                None => {
                    groups.push(Group { key, finding, pods: 1, fewest_restarts: restarts, most_restarts: restarts })
                }
            }
        }
    }
    groups.sort_by_key(|group| (group.finding.level != Level::Stuck, Reverse(group.pods)));
    groups.into_iter().map(|group| group.into_finding(subject)).collect()
}
