//! What stands around a match tells whether it is a count or a name. To mask `1` in `0 of 1 Pod` would spoil the message,
//! and tell the secret besides.

use std::ops::Range;

use super::{
    MASK,
    index::{Index, Match, Role, Strength},
};

pub const LONGEST_COUNT: usize = 3;
/// The kinds that a message names without a namespace.
const KINDS: [&str; 8] = ["ConfigMap", "DaemonSet", "Deployment", "Job", "Namespace", "Pod", "Service", "StatefulSet"];
const BEFORE_NAMES: [&str; 7] = ["-n", "-c", "--namespace", "container", "logs", "namespace", "release"];
/// How far from a match its neighbours are looked for. No name is longer.
const REACH: usize = 256;

/// A match with the words around it.
struct Context<'a> {
    before: &'a str,
    found: &'a str,
    after: &'a str,
}

impl<'a> Context<'a> {
    /// Widens the match to the ends of its first and last word.
    fn new(text: &'a str, span: &Range<usize>, is_inner: fn(char) -> bool) -> Self {
        let (from, to) =
            (text.floor_char_boundary(span.start.saturating_sub(REACH)), text.ceil_char_boundary(span.end + REACH));
        let found = &text[span.clone()];
        let (start, end) = (span.end - found.trim_start().len(), span.start + found.trim_end().len());
        let before = text[from..start].trim_end_matches(is_inner);
        let after = text[end.max(start)..to].trim_start_matches(is_inner);
        Self { before, found: &text[from + before.len()..to - after.len()], after }
    }

    /// The word before it, if only a space lies between.
    fn previous(&self) -> &'a str {
        let before = self.before.trim_end_matches('"').strip_suffix(' ');
        before.and_then(|it| it.rsplit([' ', '\n', '(']).next()).unwrap_or_default()
    }

    /// It with the word before, and with the word after. One of the two outlasts any quoting of part of a text.
    fn phrases(&self) -> [String; 2] {
        let is_gap = |it: char| !it.is_alphanumeric();
        let before = self.before.rsplit(is_gap).find(|word| !word.is_empty()).unwrap_or_default();
        let after = self.after.split(is_gap).find(|word| !word.is_empty()).unwrap_or_default();
        [format!("{before}<{}", self.found), format!("{}>{after}", self.found)]
    }
}

/// By which a short match in outside text is known again in a message that quotes it.
pub fn phrases(text: &str, span: &Range<usize>) -> impl Iterator<Item = String> + use<> {
    let context = Context::new(text, span, char::is_alphanumeric);
    let is_alone = context.before.trim().is_empty() && context.after.trim().is_empty();
    let whole = is_alone.then(|| context.found.to_owned());
    context.phrases().into_iter().filter(|it| !it.starts_with('<') && !it.ends_with('>')).chain(whole)
}

/// Whether the match is a small number that stands bare in a sentence, and not in one that came from outside.
pub fn is_count(index: &Index, text: &str, Match { span, .. }: &Match) -> bool {
    let Context { before, found, after } = Context::new(text, span, char::is_alphanumeric);
    // As in `3 Pods` and in `code 3`. A value follows a quote or a sign, as in `pin: 3`.
    let starts_phrase = (before.is_empty() || before.ends_with([' ', '\n', '(']))
        && after.strip_prefix(' ').is_some_and(|it| it.starts_with(char::is_alphabetic));
    let ends_phrase = before.strip_suffix(' ').is_some_and(|it| it.ends_with(char::is_alphabetic));
    found.len() <= LONGEST_COUNT
        && found.bytes().all(|it| it.is_ascii_digit())
        && (starts_phrase || ends_phrase)
        && !phrases(text, span).chain([found.to_owned()]).any(|phrase| index.has(Role::Foreign, &phrase))
}

/// The names that a match may be part of.
pub fn names<'a>(text: &'a str, span: &Range<usize>) -> impl Iterator<Item = &'a str> + use<'a> {
    let token = Context::new(text, span, is_in_name).found.trim_end_matches('.');
    token.match_indices('-').map(move |(at, _)| &token[..at]).chain([token])
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || "-.".contains(character)
}

/// Whether the match lies in an earlier mask, or in a known name. A Pod's name starts with that of its workload.
pub fn is_name(index: &Index, text: &str, Match { span, whole }: &Match) -> bool {
    let in_word = Context::new(text, span, char::is_alphanumeric);
    if in_word.before.ends_with('[') && in_word.after.starts_with(']') && in_word.found == MASK.trim_matches(['[', ']'])
    {
        return true;
    }
    let context = Context::new(text, span, is_in_name);
    let (token, matched) = (context.found.trim_end_matches('.'), text[span.clone()].trim().trim_end_matches('-'));
    if token.len() > REACH || !names(text, span).any(|name| name.contains(matched) && index.has(Role::Name, name)) {
        return false;
    }
    // A password can be the same word as a name, and `password=postgres` is not the name.
    let before = context.previous();
    *whole < Some(Strength::Credential)
        || token != matched
        || context.before.ends_with('/')
        || context.after.starts_with('/')
        || KINDS.contains(&before)
        || BEFORE_NAMES.iter().any(|it| it.eq_ignore_ascii_case(before))
}
