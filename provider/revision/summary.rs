//! Lays the changes out, and keeps a large diff short enough to be read.

use std::collections::{BTreeMap, HashMap};

use super::{ObjectChange, Wording};
use crate::{lifecycle::ChangeKind, terminal::one_line};

/// A change that this many objects have in common, such as the chart's version in a label, is said once.
const COMMON: usize = 5;
/// More new objects than this are counted by kind.
const MAX_ADDED: usize = 30;
const MAX_FIELDS: usize = 10;
/// From here on, an object gets the number of its changes in place of their list.
const MAX_LINES: usize = 150;
/// From here on, changed objects are only counted. One that is deleted is always named.
const MAX_LINES_IN_ALL: usize = 250;
const MAX_NAMES: usize = 5;

pub fn summary(changes: &[ObjectChange], wording: &Wording) -> Vec<String> {
    let of_kind = |kind| changes.iter().filter(move |it| it.kind == kind);
    let mut lines = added(&of_kind(ChangeKind::Add).collect::<Vec<_>>());
    lines.extend(of_kind(ChangeKind::Delete).map(|it| format!("- {}", one_line(&it.label))));

    let worded = |it: &ObjectChange| (one_line(&it.label), it.fields.iter().map(|it| wording.field(it)).collect());
    let mut left_out = 0;
    for (heading, fields) in folded(of_kind(ChangeKind::Update).map(worded).collect()) {
        if lines.len() >= MAX_LINES_IN_ALL {
            left_out += 1;
        } else if lines.len() >= MAX_LINES {
            lines.push(format!("~ {heading} ({} changed)", count(fields.len(), "field")));
        } else {
            lines.push(format!("~ {heading}"));
            lines.extend(fields.iter().take(MAX_FIELDS).flat_map(|text| text.lines()).map(str::to_owned));
            let more = fields.len().saturating_sub(MAX_FIELDS);
            lines.extend((more > 0).then(|| format!("    and {}", count(more, "more field"))));
        }
    }
    lines.extend((left_out > 0).then(|| format!("~ and {}", count(left_out, "more object"))));
    lines
}

fn added(objects: &[&ObjectChange]) -> Vec<String> {
    if objects.len() <= MAX_ADDED {
        let note = |it: &ObjectChange| if it.has_random_name { " (the name is random)" } else { "" };
        return objects.iter().map(|it| format!("+ {}{}", one_line(&it.label), note(it))).collect();
    }
    let mut names = BTreeMap::<_, Vec<_>>::new();
    for (kind, name) in objects.iter().filter_map(|it| it.label.split_once(' ')) {
        names.entry(kind).or_default().push(name);
    }
    names.into_iter().map(|(kind, names)| one_line(&format!("+ {kind} {}", listed(&names)))).collect()
}

/// Each heading with its fields: first what many objects share, then the rest of each object.
fn folded(objects: Vec<(String, Vec<String>)>) -> Vec<(String, Vec<String>)> {
    let mut holders = HashMap::<&str, Vec<&str>>::new();
    for (label, fields) in &objects {
        fields.iter().for_each(|field| holders.entry(field).or_default().push(label));
    }
    holders.retain(|_, labels| labels.len() >= COMMON);
    let mut shared = BTreeMap::<_, Vec<String>>::new();
    holders.iter().for_each(|(field, labels)| shared.entry(labels).or_default().push((*field).to_owned()));
    shared.values_mut().for_each(|fields| fields.sort());
    let own = objects.iter().map(|(label, fields)| {
        (label.clone(), fields.iter().filter(|it| !holders.contains_key(it.as_str())).cloned().collect::<Vec<_>>())
    });
    let shared = shared.into_iter().map(|(labels, fields)| (listed(labels), fields));
    shared.chain(own.filter(|(_, fields)| !fields.is_empty())).collect()
}

fn listed(names: &[&str]) -> String {
    match names.split_at_checked(MAX_NAMES) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
