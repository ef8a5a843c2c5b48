//! Long words that look random. Hex is left alone, since that is how digests, UIDs, commits and traces are spelled.

use std::ops::Range;

use super::{is_among, span, words};

const SHORTEST: usize = 20;
/// Without the second letter case, IDs and the names of hosts look much the same.
const SHORTEST_IN_ONE_CASE: usize = 32;
/// What follows a name with one of these in it, is public.
const LABELS: &str = "checksum continue cursor digest etag fingerprint h1 hostid id kid md5 nonce requestid sha1 \
    sha256 sha384 sha512 trace traceid uid";
/// How far before a word its label is looked for.
const REACH: usize = 32;

pub fn find(text: &str) -> Vec<Range<usize>> {
    let long = words(text, "+/_-").filter(|word| word.len() >= SHORTEST);
    let random = long.filter_map(|word| random_part(text, word));
    random.filter(|found| !is_labelled(&text[..found.start])).collect()
}

/// A path or a prefix can have plain words around it.
fn random_part(text: &str, word: &str) -> Option<Range<usize>> {
    let is_plain = |part: &&str| part.is_empty() || (part.len() >= 3 && part.bytes().all(|it| it.is_ascii_lowercase()));
    let mut parts = word.split(['+', '/', '_', '-']).filter(|part| !is_plain(part) && !is_among(LABELS, part));
    let first = span(text, parts.next()?);
    let found = first.start..parts.next_back().map_or(first.end, |last| span(text, last).end);
    let part = &text[found.clone()];
    let is_random = (part.len() >= SHORTEST && is_noise(part)) || (part == word && is_noise_in_one_case(word));
    let padding = text[found.end..].bytes().take(2).take_while(|it| *it == b'=').count();
    is_random.then_some(found.start..found.end + padding)
}

/// Whether letter case and digits alternate as they do in no `CamelCaseName`.
pub(super) fn is_noise(word: &str) -> bool {
    let bytes = word.as_bytes();
    let count = |is: fn(&u8) -> bool| bytes.iter().filter(|it| is(it)).count();
    let (upper, lower) = (count(u8::is_ascii_uppercase), count(u8::is_ascii_lowercase));
    let is_syllable = |run: &&str| run.len() >= 3 && run.contains(['a', 'e', 'i', 'o', 'u']);
    let spoken: usize = word.split(|it: char| !it.is_ascii_lowercase()).filter(is_syllable).map(str::len).sum();
    let is_switch = |pair: &&[u8]| {
        pair.iter().all(u8::is_ascii_alphabetic) && pair[0].is_ascii_uppercase() != pair[1].is_ascii_uppercase()
    };
    let switches = bytes.windows(2).filter(is_switch).count();
    // Of a random word in base64, two in five are capitals, one in ten is in a syllable and one in three is a switch.
    upper.min(lower) * 7 >= word.len() && spoken * 20 < word.len() * 9 && switches * 8 >= word.len()
}

fn is_noise_in_one_case(word: &str) -> bool {
    let switches = word.as_bytes().windows(2).filter(|it| it[0].is_ascii_digit() != it[1].is_ascii_digit()).count();
    word.len() >= SHORTEST_IN_ONE_CASE
        && word.bytes().all(|it| it.is_ascii_alphanumeric())
        && word.bytes().filter(|it| !it.is_ascii_hexdigit()).count() * 4 >= word.len()
        && !(word.contains(|it: char| it.is_ascii_lowercase()) && word.contains(|it: char| it.is_ascii_uppercase()))
        && switches >= 4
}

fn is_labelled(before: &str) -> bool {
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(REACH))..];
    let name = near.trim_end_matches([' ', '"', '\'', '\\', ':', '=', '-', '2']);
    let last = name.rsplit(|it: char| !it.is_ascii_alphanumeric()).next().unwrap_or_default();
    is_among(LABELS, last) || last.ends_with("Id") || last.ends_with("ID")
}
