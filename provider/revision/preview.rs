//! The text of a Release's preview.

use super::{Wording, blind::Blind, changes, hook, label, record::Record, summary};
use crate::{lifecycle::ChangeKind, object::Object, secrets::Redactor, terminal::one_line};

/// The objects and the hooks of a revision.
#[derive(Default)]
pub struct Contents {
    pub objects: Vec<Object>,
    pub hooks: Vec<Object>,
}

pub struct Preview {
    /// All that the base may have written, each as it was last.
    pub old: Contents,
    pub has_base: bool,
    pub new: Contents,
    /// A second rendering, where the chart may be random.
    pub again: Option<Contents>,
    /// A rendering without the cluster, where the chart may read it.
    pub blind: Option<Contents>,
    /// The same of the base, where it may have read a Secret.
    pub old_blind: Option<Blind>,
}

impl From<Record> for Contents {
    fn from(record: Record) -> Self {
        Self { hooks: record.hook_objects(), objects: record.objects }
    }
}

impl Preview {
    pub fn has_changes(&self) -> bool {
        let Self { old, new, .. } = self;
        new.objects.iter().any(|it| !old.objects.contains(it)) || new.hooks.iter().any(|it| !old.hooks.contains(it))
    }

    /// It hides what Secrets hold and what was looked up.
    pub fn wording(&self, secrets: &Redactor) -> Wording {
        let Self { old, new, .. } = self;
        let mut wording =
            Wording::new(secrets, [&old.objects, &old.hooks, &new.objects, &new.hooks].into_iter().flatten());
        let new_blind = self.blind.as_ref().map(|rendering| {
            let mut blind = Blind::default();
            blind.add_rendering(rendering.objects.iter().chain(&rendering.hooks));
            blind
        });
        wording.looked_up = [(old, &self.old_blind), (new, &new_blind)].map(|(side, blind)| {
            blind.as_ref().map(|it| it.looked_up(side.objects.iter().chain(&side.hooks))).unwrap_or_default()
        });
        wording
    }

    pub fn text(&self, id: &str, namespace: &str, events: &[String], wording: &Wording) -> String {
        let (current, next, again) = (&self.old, &self.new, self.again.as_ref().unwrap_or(&self.new));
        let changes = changes(&current.objects, &next.objects, &again.objects, namespace);
        let sections = [
            (format!("Objects of the release {id:?}"), summary(&changes, wording)),
            ("Hooks that will run".to_owned(), self.hooks(namespace, events, wording)),
        ];
        let sections = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
        let text = sections.map(|(title, lines)| format!("{title}:\n{}", lines.join("\n"))).collect::<Vec<_>>();
        if text.is_empty() { format!("No object of the release {id:?} would change.") } else { text.join("\n") }
    }

    /// In the order in which they run, each with what has changed in it since the last revision.
    fn hooks(&self, namespace: &str, events: &[String], wording: &Wording) -> Vec<String> {
        let (hooks, again) = (&self.new.hooks, &self.again.as_ref().unwrap_or(&self.new).hooks);
        let changes = self.has_base.then(|| changes(&self.old.hooks, hooks, again, namespace));
        let (mut changes, mut lines) = (changes.unwrap_or_default(), Vec::new());
        for event in events {
            let mut due: Vec<_> = hooks.iter().filter(|it| hook::runs_on(it, event)).collect();
            due.sort_by_key(|it| hook::turn(it));
            for label in due.into_iter().map(|it| label(it, namespace)) {
                let change = changes.iter().position(|it| it.label == label).map(|at| changes.swap_remove(at));
                let note = match &change {
                    Some(change) if change.has_random_name => " (the name is random)",
                    Some(change) if change.kind == ChangeKind::Add => " (new)",
                    _ => "",
                };
                lines.push(one_line(&format!("{event}: {label}{note}")));
                lines.extend(summary(change.as_slice(), wording).into_iter().skip(1));
            }
        }
        lines
    }
}
