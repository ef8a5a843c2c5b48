//! Which revisions of a release count for the next one.

use super::{
    hook::Hook,
    record::{self, Record},
};
use crate::object::{Object, ObjectRef};

/// The description of a revision that was taken up before it was deployed.
pub const INTERRUPTED: &str = "Interrupted: the update that began this revision was killed";
/// How the description of a cancelled revision ends, in Helm's words.
pub const CANCELLED: &str = "context canceled";

/// One revision, as the labels of its record tell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub revision: u64,
    pub status: String,
}

#[derive(Default)]
pub struct History {
    /// Oldest first, as are the next.
    pub entries: Vec<Entry>,
    /// The last deployed revision, and the failed or pending ones after it. Helm starts from the first alone, and so
    /// never removes what the others wrote.
    pub base: Vec<Record>,
}

/// One object that the base may have written.
pub struct Member<'a> {
    /// In the newest API version.
    pub reference: ObjectRef,
    /// Each that it has had, oldest first.
    pub manifests: Vec<&'a Object>,
    pub is_kept: bool,
    /// Otherwise it may never have been written, and may be someone else's.
    pub was_deployed: bool,
}

impl Entry {
    pub fn of(holder: &Object) -> Option<Self> {
        Some(Self { revision: record::revision_of(holder)?, status: holder.label("status")?.to_owned() })
    }
}

/// The entries whose records make the base. A release that was uninstalled has none.
pub fn base_of(entries: &[Entry]) -> &[Entry] {
    let last = |entries: &[Entry], status| entries.iter().rposition(|it| it.status == status);
    let entries = &entries[last(entries, "uninstalled").map_or(0, |at| at + 1)..];
    &entries[last(entries, "deployed").or(last(entries, "superseded")).unwrap_or(0)..]
}

impl History {
    /// The newest revision, unless the release is not installed.
    pub fn latest(&self) -> Option<&Record> {
        self.base.last()
    }

    pub fn deployed(&self) -> Option<&Record> {
        self.base.first().filter(|it| it.status == "deployed")
    }

    /// Where a rollback goes.
    pub fn last_good(&self) -> Option<&Record> {
        self.base.first().filter(|it| matches!(it.status.as_str(), "deployed" | "superseded"))
    }

    /// The revision that Helm would upgrade.
    pub fn current(&self) -> Option<&Record> {
        self.deployed().or(self.latest())
    }

    /// The newest revision, if the run that began it did not see it through.
    pub fn killed(&self) -> Option<&Record> {
        self.latest().filter(|it| it.is_pending() || it.status == "failed" && it.description == INTERRUPTED)
    }

    /// The same, or if that run was cancelled. Either way its hooks were left as they were.
    pub fn cut_short(&self) -> Option<&Record> {
        self.killed().or(self.latest().filter(|it| it.status == "failed" && it.description.ends_with(CANCELLED)))
    }

    /// The newest revision, if none has succeeded.
    pub fn failed_install(&self) -> Option<&Record> {
        self.latest().filter(|_| self.last_good().is_none())
    }

    /// Whether there was no install, or it was killed or has not got past its first hooks, which an upgrade would skip.
    pub fn needs_install(&self) -> bool {
        self.last_good().is_none() && (self.killed().is_some() || self.base.iter().all(Record::has_written_nothing))
    }

    /// Whether an install has failed later, and has a hook to come that an upgrade would not run. To install again
    /// could give new passwords to objects that are in use.
    pub fn needs_post_install(&self) -> bool {
        let is_due = |hook: &Hook| hook.runs_on("post-install") && !hook.runs_on("post-upgrade");
        self.failed_install().is_some_and(|it| it.hooks.iter().any(is_due))
    }

    pub fn next_revision(&self) -> u64 {
        self.entries.last().map_or(1, |it| it.revision + 1)
    }

    /// In the order of the manifests. A document that names no object has written none.
    pub fn members(&self, namespace: &str) -> Vec<Member<'_>> {
        let mut members: Vec<Member<'_>> = Vec::new();
        for record in self.base.iter().filter(|it| !it.has_written_nothing()) {
            let is_named = |it: &&Object| ![it.api_version(), it.kind(), it.name()].contains(&"");
            for manifest in record.objects.iter().filter(is_named) {
                let reference = record::reference(manifest, namespace);
                let is_kept = record::is_kept(manifest) || record.kept.contains(&manifest.reference());
                match members.iter_mut().find(|it| it.reference.is_same(&reference)) {
                    Some(member) => {
                        member.manifests.extend((!member.manifests.contains(&manifest)).then_some(manifest));
                        (member.reference, member.is_kept) = (reference, member.is_kept || is_kept);
                    }
                    None => {
                        let was_deployed = record.status == "deployed";
                        members.push(Member { reference, manifests: vec![manifest], is_kept, was_deployed });
                    }
                }
            }
        }
        members
    }

    /// The revisions to mark `superseded` once the next is deployed.
    pub fn superseded(&self, is_upgrade: bool) -> Vec<u64> {
        let deployed: Vec<_> = self.entries.iter().filter(|it| it.status == "deployed").map(|it| it.revision).collect();
        match self.entries.last() {
            Some(last) if deployed.is_empty() && (is_upgrade || last.status == "uninstalled") => vec![last.revision],
            _ => deployed,
        }
    }

    /// The revisions that `maxHistory` has no room for beside the next. The last deployed one stays, and 0 keeps all.
    pub fn surplus(&self, most: u64) -> Vec<u64> {
        let room = usize::try_from(most).ok().and_then(|most| most.checked_sub(1)).unwrap_or(usize::MAX);
        let revisions = self.entries.iter().map(|it| it.revision);
        let others = revisions.filter(|it| Some(*it) != self.deployed().map(|deployed| deployed.revision));
        others.take(self.entries.len().saturating_sub(room)).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each revision has the ConfigMap of its number, and one that all share.
    fn history(statuses: &str) -> History {
        let entries = statuses.split_whitespace().zip(1..).map(|(it, revision)| Entry { revision, status: it.into() });
        let entries: Vec<_> = entries.collect();
        let record = |Entry { revision, status }: &Entry| {
            let document =
                |name: String| format!("---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}\n");
            let manifest = document(format!("r{revision}")) + &document("shared".into()) + "---\nkind: Stray\n";
            Record::new(json!({"version": revision, "info": {"status": status}, "manifest": manifest})).unwrap()
        };
        History { base: base_of(&entries).iter().map(record).collect(), entries }
    }

    #[test]
    fn the_base_is_the_last_deployed_revision_and_all_after_it() {
        for (statuses, expected) in [
            ("", ""),
            ("superseded failed deployed", "r3! shared!"),
            ("superseded deployed failed pending-upgrade", "r2! shared! r3 r4"),
            // Helm's failed rollback marks the revision that it leaves as superseded.
            ("deployed superseded failed", "r1! shared! r2 r3"),
            ("superseded superseded pending-upgrade", "r2 shared r3"),
            ("failed failed", "r1 shared r2"),
            ("superseded uninstalled", ""),
            ("superseded uninstalled failed", "r3 shared"),
        ] {
            let history = history(statuses);
            let shown = |it: &Member<'_>| format!("{}{}", it.reference.name, if it.was_deployed { "!" } else { "" });
            assert_eq!(history.members("shop").iter().map(shown).collect::<Vec<_>>().join(" "), expected, "{statuses}");
        }
    }

    #[test]
    fn a_success_supersedes_and_trims_as_helm_does() {
        for (statuses, is_upgrade, most, superseded, surplus) in [
            ("superseded deployed", true, 0, vec![2], vec![]),
            ("superseded superseded deployed", true, 3, vec![3], vec![1]),
            ("superseded deployed failed", true, 1, vec![2], vec![1, 3]),
            ("deployed deployed", true, 9, vec![1, 2], vec![]),
            ("failed", true, 0, vec![1], vec![]),
            ("failed", false, 0, vec![], vec![]),
            ("uninstalled", false, 0, vec![1], vec![]),
        ] {
            let history = history(statuses);
            assert_eq!((history.superseded(is_upgrade), history.surplus(most)), (superseded, surplus), "{statuses}");
        }
    }
}
