//! The phrases that causes are built from.

use std::{fmt::Display, time::Duration};

pub(crate) use crate::{
    object::json::{items, text},
    readiness::wait_for::plain,
};
use crate::{
    object::{Object, scope::Scope},
    readiness::LogSource,
    terminal::some_of,
};

const MOST_LISTED: usize = 5;

/// `1 Pod`, `3 Pods`.
pub(crate) fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// `a, b and c`, cut short when there are many.
pub(crate) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().collect();
    // One more name is no longer than "1 more".
    some_of(&items, if items.len() == MOST_LISTED + 1 { items.len() } else { MOST_LISTED })
}

pub(crate) fn quoted(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    list(names.into_iter().map(|name| format!("\"{}\"", name.as_ref())))
}

/// `45s`, `2m`, `2m5s`, `1h30m`.
pub(crate) fn duration(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let parts = [(seconds / 3600, "h"), (seconds / 60 % 60, "m"), (seconds % 60, "s")];
    let text: String = parts.iter().filter(|(amount, _)| *amount > 0).map(|(n, unit)| format!("{n}{unit}")).collect();
    if text.is_empty() { "0s".to_owned() } else { text }
}

/// A kubectl command in the object's namespace.
pub(crate) fn kubectl(object: &Object, arguments: impl Display) -> String {
    match object.namespace() {
        Some(namespace) => format!("kubectl -n {namespace} {arguments}"),
        None => format!("kubectl {arguments}"),
    }
}

/// An object as kubectl takes it. A custom kind gets its group, since its name may not be unique.
pub(crate) fn argument(object: &Object) -> String {
    let gvk = object.gvk();
    let group = if Scope::built_in(&gvk).is_some() { "" } else { &gvk.group };
    let dot = if group.is_empty() { "" } else { "." };
    format!("{}{dot}{group} {}", gvk.kind.to_lowercase(), object.name())
}

pub(crate) fn describe(object: &Object) -> String {
    kubectl(object, format_args!("describe {}", argument(object)))
}

/// The advice that a table has for the first of its signs that is in the message.
pub(crate) fn advice(table: &[(&str, &str)], message: &str, pod: &Object) -> String {
    table.iter().find(|(sign, _)| message.contains(sign)).map_or_else(|| describe(pod), |(_, next)| (*next).to_owned())
}

pub(crate) fn logs(LogSource { pod, container, previous, .. }: &LogSource) -> String {
    let previous = if *previous { " --previous" } else { "" };
    kubectl(pod, format_args!("logs {} -c {container}{previous}", pod.name()))
}

/// What stands between two marks.
pub(crate) fn between<'a>(text: &'a str, before: &str, after: &str) -> Option<&'a str> {
    Some(text.split_once(before)?.1.split_once(after)?.0)
}

/// Whether one could be a slip for the other.
pub(crate) fn is_similar(a: &str, b: &str) -> bool {
    let (a, b) = (a.to_lowercase(), b.to_lowercase());
    let (shorter, longer) = if a.len() <= b.len() { (&a, &b) } else { (&b, &a) };
    let is_part = longer.split(['-', '_', '.', '/']).any(|part| part == shorter)
        || (shorter.len() >= 3 && (longer.starts_with(shorter) || longer.ends_with(shorter)));
    is_part || strsim::damerau_levenshtein(&a, &b) <= longer.len().div_ceil(4).min(2)
}

/// Whether the two differ by a slip of the fingers. `db-1` and `db-2`, or `zone-a` and `zone-b`, are two names.
pub(crate) fn is_typo(a: &str, b: &str) -> bool {
    let stem = |name: &str| {
        let words = name.split(|it: char| !it.is_alphanumeric()).filter(|it| it.len() > 1);
        words.flat_map(str::chars).filter(|it| it.is_alphabetic()).collect::<String>()
    };
    let marks = |name: &str| name.chars().filter(|it| it.is_alphanumeric()).collect::<String>();
    let is_counted = stem(a) == stem(b) && marks(a) != marks(b);
    let allowed = if a.len().max(b.len()) < 8 { 1 } else { 2 };
    a != b
        && a.len().max(b.len()) > 2
        && !is_counted
        && strsim::damerau_levenshtein(&a.to_lowercase(), &b.to_lowercase()) <= allowed
}
