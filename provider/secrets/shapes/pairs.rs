//! The value after a credential's name, in `key=value`, JSON, YAML, XML, headers, flags, SQL and connection strings.

use std::ops::Range;

use super::{
    is_among,
    names::{Naming, is_credential, is_placeholder, names_credential, naming},
    span, words,
};

/// What an `Authorization` header has before its credential.
const SCHEMES: &str = "apikey basic bearer digest negotiate token";
/// A sentence goes on with one of these after a value. After the first word of a reason it seldom does.
const AFTER_VALUES: &str = "and at for from in on to with";
/// A sentence about a flag goes on with one of these.
const AFTER_FLAGS: &str = "and argument flag has instead on option or requires to was when with";
const QUOTES: [&str; 4] = ["\\\"", "\"", "'", "`"];
const BLANKS: [char; 2] = [' ', '\t'];

pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::<Range<usize>>::new();
    for name in words(text, "_-.") {
        let Range { start, end } = span(text, name);
        if found.last().is_none_or(|last| last.end <= start) {
            let value = value(&text[..start], name, &text[end..]);
            found.extend(value.filter(|it| !it.is_empty()).map(|it| span(text, it)));
        }
    }
    found
}

fn value<'a>(before: &str, name: &str, after: &'a str) -> Option<&'a str> {
    if name == "Bearer" || name == "bearer" {
        let rest = after.strip_prefix(' ')?;
        return Some(bare(rest)).filter(|it| !it.contains("=\"") && it.len() >= 8 && is_credential("token", it));
    }
    if name.eq_ignore_ascii_case("identified") {
        return quoted(after.get(4..).filter(|_| after.starts_with(" BY ") || after.starts_with(" by "))?);
    }
    let (sign, rest) = sign(before, name, after)?;
    let naming = naming(name)?;
    // After a path or an object's name, a colon starts a reason. A URL's password is found by its format.
    if sign == Sign::Colon && before.ends_with('/') && after.starts_with(':') {
        return None;
    }
    let rest = rest.strip_prefix("Invalid value: ").unwrap_or(rest);
    // Go and Node print the values of a header as a list.
    let rest = rest.strip_prefix('[').filter(|it| quoted(it.trim_start()).is_some() || has_scheme(it)).unwrap_or(rest);
    let rest = rest.strip_prefix('b').filter(|it| it.starts_with('\'')).unwrap_or(rest).trim_start_matches(BLANKS);
    let without_scheme = |it: &'a str| it.split_once(' ').filter(|_| has_scheme(it)).map_or(it, |parts| parts.1);
    let starts_line = || before.trim_end_matches([' ', '\t', '-']).chars().next_back().is_none_or(|it| it == '\n');

    let value = match (quoted(rest), sign) {
        (Some(inner), _) => without_scheme(inner),
        (None, Sign::Tag) => rest.split_once('<')?.0,
        (None, Sign::Word) => return None,
        (None, _) if name.to_ascii_lowercase().ends_with("cookie") => until(rest, &['\n', '"', '\'']),
        (None, _) if has_scheme(rest) => bare(without_scheme(rest)),
        (None, Sign::Equals) if rest.starts_with('{') && !rest.starts_with("{{") => until(&rest[1..], &['\n', '}']),
        (None, _) if rest.starts_with(['{', '[']) || rest.starts_with("map[") || rest.starts_with("&{") => return None,
        (None, Sign::Colon) if is_among("| |- |+ > >-", bare(rest)) => block(before, rest)?,
        (None, _) if is_placeholder(bare(rest)) || is_code(bare(rest)) => return None,
        (None, Sign::Colon) if naming == Naming::Certain && starts_line() => {
            until(rest, &['\n']).trim_end().trim_end_matches(',')
        }
        (None, Sign::Colon) if starts_reason(rest) => return None,
        (None, _) => bare(rest),
    };
    (is_credential(name, value) && !is_among(SCHEMES, value)).then_some(value)
}

/// What stands between a name and its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sign {
    Equals,
    Colon,
    /// The space of `--password x`.
    Flag,
    /// The space of `PASSWORD 'x'`, after which only a quoted value counts.
    Word,
    Tag,
}

fn sign<'a>(before: &str, name: &str, after: &'a str) -> Option<(Sign, &'a str)> {
    let closed = after.trim_start_matches(['\\', '"', '\'', ']']);
    let rest = closed.trim_start_matches(BLANKS);
    let is_spaced = rest.len() < closed.len();
    if let Some(value) = rest.strip_prefix("=>").or(rest.strip_prefix(":=")) {
        Some((Sign::Equals, value))
    } else if let Some(value) = rest.strip_prefix('=') {
        // In `password= user=bob`, there is none.
        (!value.starts_with('=') && (is_spaced || !value.starts_with(BLANKS))).then_some((Sign::Equals, value))
    } else if let Some(value) = rest.strip_prefix(':') {
        let is_empty_field = value.starts_with(' ') && is_next_field(&value[1..]);
        (!value.starts_with(':') && !is_empty_field).then_some((Sign::Colon, value.trim_start_matches(BLANKS)))
    } else if before.ends_with('<') {
        Some((Sign::Tag, after.strip_prefix('>')?))
    } else if let Some(value) = variable(closed) {
        Some((Sign::Equals, value))
    } else if name.starts_with('-') && name.len() > 2 {
        let value = rest.strip_prefix(',').filter(|_| closed.len() < after.len()).or(is_spaced.then_some(rest))?;
        let value = value.trim_start_matches(BLANKS);
        let is_value =
            !value.trim_start_matches(['\\', '"', '\'']).starts_with('-') && !is_among(AFTER_FLAGS, bare(value));
        is_value.then_some((Sign::Flag, value))
    } else {
        let is_password = is_among("password passphrase requirepass", name);
        (is_password && is_spaced && closed.len() == after.len()).then_some((Sign::Word, rest))
    }
}

/// What follows the name of a container's variable, in JSON, in YAML or as Go prints it.
fn variable(after: &str) -> Option<&str> {
    let rest = after.trim_start_matches([',', ' ', '\n', '\\', '"', '\'']);
    let rest = rest.strip_prefix("value").or(rest.strip_prefix("Value"))?;
    rest.trim_start_matches(['\\', '"', '\'']).strip_prefix(':')
}

/// Go prints an empty field as `{Password: Host:db}`.
fn is_next_field(rest: &str) -> bool {
    let after = rest.trim_start_matches(|it: char| it.is_ascii_alphabetic());
    rest.starts_with(|it: char| it.is_ascii_uppercase()) && after.starts_with(':')
}

fn has_scheme(value: &str) -> bool {
    let after = value.trim_start_matches(|it: char| it.is_ascii_alphabetic());
    after.starts_with(' ') && is_among(SCHEMES, &value[..value.len() - after.len()])
}

/// What is inside the quotes, or the rest of the line if that was cut short.
fn quoted(rest: &str) -> Option<&str> {
    let quote = QUOTES.into_iter().find(|quote| rest.starts_with(quote))?;
    let inner = &rest[quote.len()..];
    // The quote after `password=` can be the one that ends a message.
    if inner.starts_with([' ', '\n']) || inner.starts_with(",\"") || inner == "}" || inner.starts_with("}\n") {
        return None;
    }
    let mut is_escaped = false;
    let end = inner.char_indices().find(|&(at, it)| {
        let is_end = it == '\n' || (!is_escaped && inner[at..].starts_with(quote));
        is_escaped = it == '\\' && !is_escaped;
        is_end
    });
    Some(&inner[..end.map_or(inner.len(), |it| it.0)])
}

/// A value without quotes. A password can have any sign in it, so one ends it only before the next name.
fn bare(rest: &str) -> &str {
    let is_end = |&(at, it): &(usize, char)| match it {
        ';' | '&' | ',' => {
            let next = &rest[at + 1..];
            let after = next.trim_start_matches(|it: char| it.is_ascii_alphabetic() || "_-".contains(it));
            at > 0 && after.len() < next.len() && after.starts_with(['=', ':', ' '])
        }
        '\\' => rest[at + 1..].starts_with(['"', 'n']),
        _ => it == '"' || it.is_whitespace(),
    };
    let value = &rest[..rest.char_indices().find(is_end).map_or(rest.len(), |it| it.0)];
    if is_placeholder(value) { value } else { value.trim_end_matches([',', ';', ')', '}', ']', '\'']) }
}

fn until<'a>(rest: &'a str, ends: &[char]) -> &'a str {
    rest.split(ends).next().unwrap_or(rest)
}

/// The lines of a YAML block, which are indented further than its key.
fn block<'a>(before: &str, rest: &'a str) -> Option<&'a str> {
    let depth = before.len() - before.trim_end_matches(' ').len();
    let (_, lines) = rest.split_once('\n')?;
    let inner = lines.split_inclusive('\n').take_while(|it| it.len() - it.trim_start_matches(' ').len() > depth);
    Some(lines[..inner.map(str::len).sum()].trim())
}

/// A traceback quotes source, such as `password = os.environ["DB_PASSWORD"]` and `token=self.token`.
fn is_code(value: &str) -> bool {
    let after = value.trim_start_matches(|it: char| it.is_ascii_alphabetic() || "_.".contains(it));
    let path = &value[..value.len() - after.len()];
    let is_call = after.starts_with(['(', '[']) && (after.len() == 1 || after[1..].starts_with('\''));
    (path.len() > 3 && is_call) || (after.is_empty() && path.contains('.') && names_credential(path))
}

/// As in `cannot read the password: connection refused`.
fn starts_reason(rest: &str) -> bool {
    let after = rest.trim_start_matches(|it: char| it.is_ascii_alphabetic());
    let word = &rest[..rest.len() - after.len()];
    let Some(next) = after.strip_prefix(' ').map(bare) else { return after.starts_with(": ") };
    word.len() > 1
        && word.bytes().skip(1).all(|it| it.is_ascii_lowercase())
        && next.starts_with(|it: char| it.is_ascii_alphanumeric() || it == '/')
        && !next.contains('=')
        && (!next.contains(':') || next.starts_with('/') || is_placeholder(next))
        && !is_among(AFTER_VALUES, next)
}
