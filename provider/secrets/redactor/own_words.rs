//! Recognises the provider's own words and counts, and names. To mask `1` in `0 of 1 Pod` would spoil the message,
//! and tell the secret besides.

use std::ops::Range;

use super::{
    MASK,
    index::{Index, Match, PIECE, Role, Strength},
};

/// Text that objects and secrets share without it telling anything.
pub const BOILERPLATE: [&str; 16] = [
    ".svc.cluster.local:",
    "app.kubernetes.io/name",
    "app.kubernetes.io/instance",
    "app.kubernetes.io/component",
    "kubernetes.io/hostname",
    "topology.kubernetes.io/zone",
    "-----BEGIN CERTIFICATE-----\n",
    "\n-----END CERTIFICATE-----",
    "IfNotPresent",
    "RollingUpdate",
    "ReadWriteOnce",
    "LoadBalancer",
    "ClusterIP",
    "Always",
    "default",
    "postgresql://",
];

/// What messages are made of, less the words that people choose as passwords.
const WORDS: &str = "a about accepted address after already an and annotation another any api are as at available \
    back balancer be because been before behind being bound but by can cancelled cannot cause change chart check claim \
    cluster code command complete condition configmap conflict container containers controller correct could create \
    created daemonset delete deleted deployment describe does endpoint endpoints error exist exists exits expected \
    failed fails failure field file finalizer first for forbidden found from get has have helm hook if image in ingress \
    install invalid is it its job keeps killed kind kubectl left limit liveness load log logs manager may memory \
    missing more must name namespace needs new next no node nodes not note object objects of old on one only or out \
    owned pod pods port preview probe progress provider pull pulled pulumi quota readiness ready reason refresh \
    refused registry rejected release removed replace replicas request resource revision rollout run running \
    scheduled selected selects server service set so stack start startup state statefulset status still succeeded \
    that the this timed timeout to unreachable update updated upgrade value values version volume wait waiting was \
    webhook when which will with would yet";
const BEFORE_COUNTS: [&str; 8] = ["of", "code", "line", "document", "item", "revision", "generation", "partition"];
const AFTER_COUNTS: [&str; 10] = ["of", "pod", "pods", "object", "objects", "node", "nodes", "more", "ready", "times"];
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

    /// The words before and after it, where only a space lies between.
    fn neighbours(&self) -> (&'a str, &'a str) {
        let before =
            self.before.trim_end_matches('"').strip_suffix(' ').and_then(|it| it.rsplit([' ', '\n', '(']).next());
        let after = self.after.strip_prefix(' ').and_then(|it| it.split([' ', '\n', ')', ',', ';', ':']).next());
        (before.unwrap_or_default(), after.unwrap_or_default())
    }
}

fn is_among(words: &[&str], word: &str) -> bool {
    words.iter().any(|it| it.eq_ignore_ascii_case(word))
}

pub fn is_word(word: &str) -> bool {
    WORDS.split(' ').any(|it| it.eq_ignore_ascii_case(word))
}

/// Whether the match is a count, or words of ours in a sentence of ours.
pub fn is_wording(text: &str, Match { span, whole }: &Match) -> bool {
    let context = Context::new(text, span, char::is_alphanumeric);
    let (found, (before, after)) = (context.found, context.neighbours());
    let is_count = |word: &str| (1..=3).contains(&word.len()) && word.bytes().all(|it| it.is_ascii_digit());
    if context.before.ends_with(['"', '\'', '=', ':']) || (span.len() >= PIECE && whole.is_some()) {
        return false;
    } else if is_count(found) {
        return is_among(&BEFORE_COUNTS, before) || is_among(&AFTER_COUNTS, after);
    }
    let is_label = context.before.ends_with("\n  ") && context.after.starts_with(':');
    let names_something = after.starts_with('"') || after.contains('/');
    found.split([' ', ':', '\n']).all(|word| word.is_empty() || is_word(word) || is_count(word))
        && (is_word(before) || is_word(after) || is_count(before) || is_label || names_something)
}

/// Whether the match lies in an earlier mask, or in a known name. A Pod's name starts with that of its workload.
pub fn is_name(index: &Index, text: &str, Match { span, whole }: &Match) -> bool {
    let in_word = Context::new(text, span, char::is_alphanumeric);
    if in_word.before.ends_with('[') && in_word.after.starts_with(']') && in_word.found == MASK.trim_matches(['[', ']'])
    {
        return true;
    }
    let context = Context::new(text, span, |it| it.is_ascii_alphanumeric() || "-.".contains(it));
    let (token, matched) = (context.found.trim_end_matches('.'), text[span.clone()].trim().trim_end_matches('-'));
    let mut names = token.match_indices('-').map(|(at, _)| &token[..at]).chain([token]);
    if token.len() > REACH || !names.any(|name| name.contains(matched) && index.has(Role::Name, name)) {
        return false;
    }
    // A password can be the same word as a name, and `password=postgres` is not the name.
    let (before, _) = context.neighbours();
    let follows_kind = before.starts_with(char::is_uppercase) && is_word(before);
    *whole < Some(Strength::Credential)
        || token != matched
        || context.before.ends_with('/')
        || context.after.starts_with('/')
        || follows_kind
        || is_among(&BEFORE_NAMES, before)
}
