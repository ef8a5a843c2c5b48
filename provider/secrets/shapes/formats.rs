//! Credentials that have a format of their own.

use std::ops::Range;

use super::{names::is_placeholder, span, words};
use crate::secrets::is_credential_name;

/// How the tokens of well-known services start. Most others are long and random enough to be found as that.
const PREFIXES: &str = "AGE-SECRET-KEY- AIza GOCSPX- SG. dapi dckr_pat_ dop_v1_ gho_ ghp_ ghr_ ghs_ ghu_ github_pat_ \
    glpat- glrt- glsa_ hf_ hvb. hvs. npm_ pul- pypi- rk_live_ shpat_ sk- sk_live_ sk_test_ whsec_ xapp- xoxa- xoxb- \
    xoxp- xoxr- xoxs- ya29.";
const SHORTEST_TOKEN: usize = 16;
const KEY_MARKERS: [&str; 2] = ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"];

pub fn find(text: &str) -> Vec<Range<usize>> {
    let tokens = words(text, "_-.").map(|word| word.trim_end_matches('.')).filter(|word| is_token(word));
    let logins = text.split(|it: char| it.is_whitespace() || "\"'".contains(it)).filter_map(login);
    let parts = tokens.chain(logins).chain(text.lines().filter_map(option)).chain(private_keys(text));
    parts.filter(|it| !is_placeholder(it)).map(|it| span(text, it)).chain(in_urls_and_tokens(text)).collect()
}

/// A URL's password or signature, and a JSON Web Token.
pub fn in_urls_and_tokens(text: &str) -> Vec<Range<usize>> {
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
    found.into_iter().filter(|part| !is_placeholder(part)).map(|part| span(text, part)).collect()
}

fn is_token(word: &str) -> bool {
    // The name of a Pod can start in the same way, but it has no capitals and no long part.
    let is_body = |body: &str| {
        let has_digit = |part: &str| part.contains(|it: char| it.is_ascii_digit());
        body.len() >= SHORTEST_TOKEN
            && (body.contains(|it: char| it.is_ascii_uppercase())
                || body.split(['-', '_', '.']).any(|part| part.len() >= SHORTEST_TOKEN && has_digit(part)))
    };
    let is_of_aws = || {
        (word.starts_with("AKIA") || word.starts_with("ASIA"))
            && word.bytes().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit())
    };
    word.len() > SHORTEST_TOKEN
        && (word.len() == 20 && is_of_aws()
            || PREFIXES.split_ascii_whitespace().filter_map(|prefix| word.strip_prefix(prefix)).any(is_body))
}

/// The password of `app:x@tcp(db)`, `app:x@db:5432` or `jdbc:oracle:thin:app/x@db`.
fn login(word: &str) -> Option<&str> {
    let (account, place) = word.rsplit_once('@').filter(|_| !word.contains("://"))?;
    if let Some((_, account)) = account.split_once("oracle:thin:") {
        return Some(account.split_once('/')?.1);
    }
    let has_port = place.split_once(':').is_some_and(|(host, rest)| {
        !host.starts_with("sha") && !host.contains('/') && rest.starts_with(|it: char| it.is_ascii_digit())
    });
    let is_server = has_port || ["tcp(", "unix(", "("].iter().any(|it| place.starts_with(it));
    Some(account.split_once(':').filter(|_| is_server)?.1)
}

/// The passwords of `curl -u app:x` and `mysql -px`, as a shell's trace shows them.
fn option(line: &str) -> Option<&str> {
    let after = |program: &str, flag: &str| {
        let value = line.split_once(program)?.1.split_once(flag)?.1.split(' ').next()?;
        Some(value.trim_matches(['"', '\'']))
    };
    let of_curl = after("curl", " -u ").or(after("curl", " --user ")).and_then(|it| Some(it.split_once(':')?.1));
    of_curl.or(after("mysql", " -p")).or(after("redis-cli", " -a "))
}

/// A log's tail can start or end within a key, so one marker is enough.
fn private_keys(text: &str) -> Vec<&str> {
    let is_body = |it: char| it.is_ascii_alphanumeric() || "+/=\\\r\n".contains(it);
    let mut found = Vec::new();
    for marker in KEY_MARKERS {
        let (mut open, mut from) = (None, 0);
        let rest = |start: usize| {
            let rest = text[start..].split("-----").next().unwrap_or_default().trim_start();
            let lines = rest.split_inclusive('\n').take_while(|line| line.trim().chars().all(is_body));
            let whole = &rest[..lines.map(str::len).sum()];
            if whole.is_empty() { rest.split(|it| !is_body(it)).next().unwrap_or_default() } else { whole }
        };
        for (at, _) in text.match_indices(marker) {
            let head = text[from..at].trim_end_matches(|it: char| it.is_ascii_uppercase() || it == ' ');
            let is_end = text[from + head.len()..].starts_with("END");
            let head = head.trim_end_matches('-');
            match (open.take(), is_end) {
                (Some(_), true) => found.push(head),
                (None, true) => found.push(&head[head.trim_end_matches(is_body).len()..]),
                (earlier, false) => {
                    found.extend(earlier.map(rest));
                    open = Some(at + marker.len());
                }
            }
            from = at + marker.len();
        }
        found.extend(open.map(rest));
    }
    found.into_iter().map(str::trim).filter(|it| it.len() >= SHORTEST_TOKEN).collect()
}
