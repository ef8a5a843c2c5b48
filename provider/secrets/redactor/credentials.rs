//! Tells a credential by its name or its shape.

use std::ops::Range;

/// Parts of the names that credentials go by.
const NAMES: [&str; 8] = ["auth", "credential", "key", "pass", "pwd", "secret", "sig", "token"];
/// Endings of names that only say where a credential is, or of what sort.
const POINTERS: [&str; 8] = ["name", "file", "path", "ref", "mode", "type", "url", "id"];
/// Text of this length is more than a word or two.
const PHRASE_BYTES: usize = 20;

pub fn is_credential_name(name: &str) -> bool {
    let name = name.trim_end_matches([' ', '"', '\'']).to_ascii_lowercase();
    NAMES.iter().any(|part| name.contains(part)) && !POINTERS.iter().any(|end| name.ends_with(end))
}

/// Whether a value is unlike what objects share, such as `production`, `/var/lib/data`, an address or a version.
pub fn looks_like_credential(text: &str) -> bool {
    let is_address = text.contains('.')
        && text.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-' | b':' | b'/'));
    let is_words = text.len() < PHRASE_BYTES && text.chars().all(|it| it.is_ascii_alphabetic() || "-./_ ".contains(it));
    !(is_address || is_words || text.starts_with('/'))
}

/// The values of `password: "hunter2"` and the like. A program that is given a whole file prints single values.
pub fn entries(text: &str) -> impl Iterator<Item = &str> {
    let pairs = text.split(['\n', ',', ';', '&', '{', '}']).filter_map(|entry| entry.split_once([':', '=']));
    pairs.filter(|(name, _)| is_credential_name(name)).map(|(_, value)| value.trim().trim_matches(['"', '\'']))
}

/// What is a secret wherever it comes from: a URL's password or signature, and a JSON Web Token.
pub fn evident(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for after_scheme in text.split("://").skip(1) {
        let url = after_scheme.split(|it: char| "\"\\".contains(it) || it.is_whitespace()).next().unwrap_or_default();
        found.extend(url.split('/').next().and_then(|it| Some(it.rsplit_once('@')?.0.split_once(':')?.1)));
        let query = url.split_once('?').map_or("", |parts| parts.1).trim_end_matches([':', ',', '.', ')', '\'']);
        let parameters = query.split('&').filter_map(|parameter| parameter.split_once('='));
        found.extend(parameters.filter(|(name, _)| is_credential_name(name)).map(|(_, value)| value));
    }
    let words = text.split(|it: char| !(it.is_ascii_alphanumeric() || "-_.".contains(it)));
    // An escape such as `\x1b[1m` leaves its letter before the word.
    found.extend(words.filter_map(|word| word.get(word.find("eyJ")?..)).filter(|word| word.matches('.').count() >= 2));
    let offset = |part: &str| part.as_ptr().addr() - text.as_ptr().addr();
    found.into_iter().filter(|part| !part.is_empty()).map(|part| offset(part)..offset(part) + part.len()).collect()
}
