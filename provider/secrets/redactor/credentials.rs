//! Which parts of a value that is secret already are worth a search. This is laxer than `shapes`, which judges any text.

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
