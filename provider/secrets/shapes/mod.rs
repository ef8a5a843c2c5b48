//! Tells a credential that nobody has told us of, by its name or its shape.

#[cfg(test)]
mod corpus_tests;
mod formats;
mod names;
mod pairs;
mod random;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use formats::in_urls_and_tokens;
pub use names::{is_credential, names_credential};

/// What its name or its format shows to be a credential.
pub fn evident(text: &str) -> Vec<Range<usize>> {
    [pairs::find(text), formats::find(text)].concat()
}

/// That, and what only looks random. An object has much of the latter that is public, such as certificates.
pub fn likely(text: &str) -> Vec<Range<usize>> {
    [evident(text), random::find(text)].concat()
}

/// Where a slice of `text` lies in it.
fn span(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// The runs of letters, digits and `others`. The letter of an escape such as `\n` is part of none.
fn words<'a>(text: &'a str, others: &'a str) -> impl Iterator<Item = &'a str> {
    let unescaped = move |word: &'a str| match text[..span(text, word).start].ends_with('\\') {
        true => word.strip_prefix(['n', 'r', 't']).unwrap_or(word),
        false => word,
    };
    text.split(move |it: char| !it.is_ascii_alphanumeric() && !others.contains(it))
        .map(unescaped)
        .filter(|it| !it.is_empty())
}

/// Whether a list with spaces between its words has this one, in any letter case.
fn is_among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|it| it.eq_ignore_ascii_case(word))
}
