//! Whether a key names a credential, and whether its value can be one.

use super::{is_among, random};

/// Whatever a name that ends in one of these has, is a credential.
const ENDINGS: &str = "password passwords passwd passphrase passcode pwd apikey accesskey secretkey privatekey \
    clientsecret authtoken accesstoken authorization";
/// With one of these before it, `key`, `secret` or `token` is the thing itself.
const KEYS: &str = "access account admin api app client encryption hmac license master private root secret session \
    shared signing subscription";
const SECRETS: &str = "api app client consumer cookie hmac jwt key session shared signing";
const TOKENS: &str = "access admin api auth bearer bot oauth private refresh root security session";
/// With one of these before it, it is nothing secret.
const OTHERS: &str = "cache continuation continue dedup first foreign host idempotency label last lock next object \
    page partition primary pub public routing row second shard sort topology unexpected unique";
/// A name with one of these anywhere is that of a switch or a digest.
const ABOUT: &str = "allow automount checksum disable enable has is require sha256 skip use using";
/// What can follow a name without changing what it stands for.
const FORMS: &str = "b64 base base64 data hash hex pem plain str string txt value";
/// What can follow a name and makes it that of a setting, and no longer of the credential.
const SETTINGS: &str = "age alg algorithm at attempts changed class command count date days dir enabled encoder encoding \
    encryption endpoint env error expiration expires expiry field file format from header id ids interval key label \
    length lifetime location max method min mode name namespace param path pattern policy prefix property provider ref \
    regex required reset rounds scheme scope seconds size source status strength suffix time timeout ttl type updated \
    uri url user username var version";
/// What stands where a value is missing, and what starts an error's reason.
const NO_VALUES: &str = "bad can cannot could denied disabled does empty enabled eof error expected expired failed \
    false forbidden hidden incorrect invalid is masked missing must nil no none not null ok optional redacted \
    required set string too true unable unauthorized undefined unknown unset yes";
/// No name, path or placeholder is longer.
const LONGEST_NAME: usize = 253;
const SHORTEST_KEY: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Naming {
    /// As `password` is.
    Certain,
    /// As `secret` is, which can also give the name of a Secret. The value has to tell.
    Possible,
}

pub fn names_credential(name: &str) -> bool {
    naming(name).is_some()
}

/// Whether a key with this value gives a credential away.
pub fn is_credential(name: &str, value: &str) -> bool {
    let Some(naming) = naming(name) else { return false };
    let value = value.trim();
    // As in `secretKey: password`, which says where in a Secret to look.
    let is_pointer = || name.to_ascii_lowercase().ends_with("key") && is_ordinary(value) && names_credential(value);
    value.len() > LONGEST_NAME
        || !(is_placeholder(value) || is_location(value) || is_pointer())
            && (naming == Naming::Certain || value.len() >= SHORTEST_KEY && !is_ordinary(value))
}

/// Up to two words can follow and say whose it is, as in `DB_PASSWORD_PROD`. The value then has to tell.
pub(super) fn naming(name: &str) -> Option<Naming> {
    let words = split(name.get(name.len().saturating_sub(LONGEST_NAME)..)?);
    let is_qualified = |count: usize| {
        let (head, tail) = words.split_at(words.len().saturating_sub(count));
        // Such short words begin too many ordinary names.
        head.last().is_some_and(|last| !is_among("authorization pass pin pw pwd", last))
            && by_last_word(name, head) == Some(Naming::Certain)
            && !tail.iter().any(|word| is_among(SETTINGS, word) || is_among(ABOUT, word))
    };
    by_last_word(name, &words).or_else(|| (is_qualified(1) || is_qualified(2)).then_some(Naming::Possible))
}

fn by_last_word(name: &str, mut words: &[&str]) -> Option<Naming> {
    while let [head @ .., last] = words
        && (is_among(FORMS, last) || last.bytes().all(|it| it.is_ascii_digit()))
    {
        words = head;
    }
    let (last, words) = words.split_last()?;
    let last = last.trim_end_matches(|it: char| it.is_ascii_digit()).to_ascii_lowercase();
    let before = words.last().copied().unwrap_or_default();
    let certain_after = |list| Some(if is_among(list, before) { Naming::Certain } else { Naming::Possible });
    let naming = match last.as_str() {
        _ if ENDINGS.split_ascii_whitespace().any(|it| last.ends_with(it)) => Some(Naming::Certain),
        "requirepass" | "masterauth" | "storepass" | "keypass" | "pw" | "pin" => Some(Naming::Certain),
        // Tests print `PASS:`, and nginx has `proxy_pass`.
        "pass" if name != "PASS" && !is_among("proxy fastcgi grpc uwsgi", before) => Some(Naming::Certain),
        "key" => certain_after(KEYS),
        _ if last.ends_with("secret") => certain_after(SECRETS),
        _ if last.ends_with("token") => certain_after(TOKENS),
        "auth" | "cookie" | "credential" | "credentials" | "creds" | "sig" | "signature" => Some(Naming::Possible),
        _ => None,
    }?;
    let is_other = naming == Naming::Possible && is_among(OTHERS, before);
    (!is_other && !words.iter().any(|word| is_among(ABOUT, word))).then_some(naming)
}

/// The words of `DB_PASSWORD`, `client-secret` or `AWSSecretKey`.
fn split(name: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for part in name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty()) {
        let (bytes, mut start) = (part.as_bytes(), 0);
        for at in (1..bytes.len()).filter(|at| bytes[*at].is_ascii_uppercase()) {
            if bytes[at - 1].is_ascii_lowercase() || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase) {
                words.push(&part[std::mem::replace(&mut start, at)..at]);
            }
        }
        words.push(&part[start..]);
    }
    words
}

pub(super) fn is_placeholder(value: &str) -> bool {
    let is_within = |(open, close): (&str, &str)| value.starts_with(open) && value.ends_with(close);
    let is_variable = |name: &str| name.len() > 3 && name.bytes().all(|it| it.is_ascii_uppercase() || it == b'_');
    value.chars().all(|it| "*.-?".contains(it))
        || is_among(NO_VALUES, value.trim_end_matches([':', '.']))
        || is_among("%s %v %q xxxxx", value)
        || value.strip_prefix('$').is_some_and(is_variable)
        || [("${", "}"), ("$(", ")"), ("{{", "}}"), ("<", ">"), ("[", "]")].into_iter().any(is_within)
}

/// A path or a URL. A password in the latter is found by its format.
fn is_location(value: &str) -> bool {
    let is_path = |it: &str| it.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'/' | b'.' | b'-' | b'_'));
    ["http://", "https://", "file:", "arn:"].iter().any(|it| value.starts_with(it))
        || value.trim_start_matches('.').strip_prefix('/').is_some_and(is_path)
}

/// Whether it reads as words, a number or the name of an object, such as `shop/web-5d4f8-tls`.
fn is_ordinary(value: &str) -> bool {
    let parts: Vec<_> = value.split(['-', '_', '.', '/', ':', ' ', ',']).collect();
    let is_hex = |part: &&str| part.bytes().all(|it| it.is_ascii_hexdigit());
    let is_lower = |part: &str| part.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit());
    let is_word = |part: &&str| {
        (part.bytes().all(|it| it.is_ascii_alphabetic()) && !random::is_noise(part))
            || (part.len() < 12 && part.bytes().all(|it| it.is_ascii_digit()))
            || (part.len() < 12 && parts.len() > 1 && (is_lower(part) || part.len() <= 3))
    };
    parts.iter().all(is_word) && !(value.len() >= 24 && parts.iter().all(is_hex))
}
