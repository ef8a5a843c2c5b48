//! What the words in a phase, a condition's type or a reason usually mean.

const BAD: &str = "aborted backoff broken cannot conflict conflicted corrupt corrupted crash crashed critical degraded \
                   denied err error errored errors exceeded exception expired fail failed failing failure failures \
                   fatal faulted forbidden illegal incompatible invalid lost misconfigured missing noncompliant orphan \
                   orphaned red refused rejected revoked stalled stuck terminal timeout unable unauthorized unhealthy \
                   unreachable unrecoverable unschedulable unsuccessful unsupported violation";
const BUSY: &str = "awaiting blocked bootstrapping canceled cancelled configuring creating deleting deploying \
                    disconnected false incomplete init initializing inprogress insufficient installing migrating new \
                    notready offline outofsync partially pending preparing processing progress progressing \
                    provisioning queued reconciling recovering resizing restarting restoring retrying rolling scaling \
                    starting submitted syncing terminating unavailable unbound unknown unready unresolved unsynced \
                    updating upgrading wait waiting yellow";
const GOOD: &str = "accepted active admitted applied available bound complete completed compliant connected created \
                    deployed done established exists finished found green healthy initialized installed ok online \
                    operational passed programmed provisioned ready reconciled registered resolved running stable \
                    succeeded success successful synced synchronized valid";
/// Words that end whatever work is named before them, as in `ProvisioningSucceeded`.
const ENDS: &str = "complete completed done finished succeeded success successful";
/// What may well not be so. `NotRequired` is no complaint.
const OPTIONAL: &str = "applicable configured enabled managed needed paused requested required specified \
                        suspended used";
/// Other words in -ing are taken for work in progress.
const LASTING: &str = "accepting enforcing existing forwarding listening monitoring passing replicating serving \
                       sleeping streaming watching working";

/// In the order in which one word outweighs another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Meaning {
    None,
    /// Only its ending suggests it.
    PerhapsBusy,
    Good,
    Busy,
    Bad,
}

pub(super) fn meaning(text: &str) -> Meaning {
    let words = words(text);
    let before = std::iter::once("").chain(words.iter().map(String::as_str));
    let of_each = before.zip(&words).map(|(before, word)| match (before, of_word(word)) {
        ("no" | "not" | "without", Meaning::Bad) => Meaning::None,
        ("not" | "non", _) if is_listed("found compliant valid allowed permitted supported", word) => Meaning::Bad,
        ("not", _) if is_listed(OPTIONAL, word) => Meaning::None,
        ("not", Meaning::Good) => Meaning::Busy,
        ("not", Meaning::None) => Meaning::PerhapsBusy,
        ("not", Meaning::Busy | Meaning::PerhapsBusy) => Meaning::None,
        _ if matches!((before, word.as_str()), ("back", "off") | ("timed", "out")) => Meaning::Bad,
        _ if matches!((before, word.as_str()), ("of", "sync" | "date") | ("no", "matching")) => Meaning::Busy,
        ("as", _) if word == "expected" => Meaning::Good,
        // As in `NewReplicaSetAvailable`.
        _ if word == "new" && words.len() > 1 => Meaning::None,
        (_, meaning) => meaning,
    });
    let has_ended = words.last().is_some_and(|last| is_listed(ENDS, last))
        && !words.iter().any(|word| is_listed("awaiting not partially pending to until wait waiting", word));
    match of_each.max().unwrap_or(Meaning::None) {
        Meaning::Busy if has_ended => Meaning::Good,
        meaning => meaning,
    }
}

/// Whether a reason says that its condition is false because nobody has asked for it, as in `TLSDisabled`.
pub(super) fn is_excuse(reason: &str) -> bool {
    let words = words(reason);
    words.iter().any(|word| is_listed("disabled skipped", word))
        || words.windows(2).any(|pair| pair[0] == "not" && is_listed("applicable enabled needed required", &pair[1]))
}

pub(super) fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub(super) fn is_bad(text: &str) -> bool {
    meaning(text) == Meaning::Bad
}

/// Whether it is a share such as `1/3` that falls short.
pub(super) fn is_short(text: &str) -> bool {
    let numbers = text.split_once('/').and_then(|(have, all)| have.parse::<u64>().ok().zip(all.parse().ok()));
    numbers.is_some_and(|(have, all)| have < all)
}

fn of_word(word: &str) -> Meaning {
    let lists = [(BAD, Meaning::Bad), (BUSY, Meaning::Busy), (GOOD, Meaning::Good), (LASTING, Meaning::Good)];
    match lists.into_iter().find(|(list, _)| is_listed(list, word)) {
        Some((_, meaning)) => meaning,
        None if word.len() > 5 && word.ends_with("ing") && !word.ends_with("thing") => Meaning::PerhapsBusy,
        None => Meaning::None,
    }
}

/// Splits `UpdateFailed`, `SQLError`, `DEPLOYED_NOT_READY` and a sentence alike.
pub(super) fn words(text: &str) -> Vec<String> {
    let (mut spaced, mut last) = (String::new(), ' ');
    for (character, next) in text.chars().zip(text.chars().skip(1).chain([' '])) {
        if character.is_uppercase() && (last.is_lowercase() || next.is_lowercase()) {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphanumeric() { character.to_ascii_lowercase() } else { ' ' });
        last = character;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::{Meaning::*, *};

    #[test]
    fn a_word_counts_in_any_spelling_and_a_negation_turns_it() {
        for (text, expected) in [
            ("UpdateFailed", Bad),
            ("ERROR, no such key", Bad),
            ("SecretNotFound", Bad),
            ("DEPLOYED_NOT_READY", Busy),
            ("InProgress", Busy),
            ("Setting up primary", PerhapsBusy),
            ("NewReplicaSetAvailable", Good),
            ("Cluster in healthy state", Good),
            ("Serving", Good),
            ("NoErrors", None),
            ("ImagePullBackOff", Bad),
            ("SQLError", Bad),
            ("ConfigOutOfSync", Busy),
            ("ProvisioningSucceeded", Good),
            ("Waiting for the Job to complete", Busy),
            ("Credentials are not set", PerhapsBusy),
            ("NotRequired", None),
            ("NotUpgrading", None),
            ("Redis", None),
            ("", None),
        ] {
            assert_eq!(meaning(text), expected, "{text}");
        }
    }
}
