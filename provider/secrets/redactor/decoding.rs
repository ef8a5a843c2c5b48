//! Searches what a text decodes to. Decoding the text costs the same for any number of secrets, and undoes
//! encodings in any order, where encoding the secrets would need each combination.

use std::ops::Range;

use super::{
    escapes::ESCAPES,
    index::{DISTINCT, Index, Match},
};

/// Such as JSON in a quoted string in base64.
const MOST_LAYERS: usize = 4;
/// A long text is searched in parts, to bound the memory.
const PART_BYTES: usize = 256 << 10;
const OVERLAP_BYTES: usize = 4 << 10;

type Find<'a> = dyn FnMut(&[u8], usize) -> Vec<Match> + 'a;

/// The value of a digit, if the byte is one.
type Digit = fn(u8) -> Option<u8>;

/// Base64, base32 and hex: the bits of a digit, and the digits after which a byte starts again.
const BASES: [(Digit, usize, usize); 3] = [(base64, 6, 4), (base32, 5, 8), (hex, 4, 2)];

#[derive(Default)]
struct Decoded {
    bytes: Vec<u8>,
    /// For each byte, its spelling in the text.
    spellings: Vec<Range<usize>>,
}

/// Every secret in a text, in the order of their starts. They may overlap.
pub fn find(index: &Index, text: &str) -> Vec<Match> {
    if index.is_empty() { Vec::new() } else { find_by(&mut |bytes, shortest| index.find(bytes, shortest), text) }
}

/// The same, where `find` searches the text and each that it decodes to, as [`Index::find`] does.
pub fn find_by(find: &mut Find<'_>, text: &str) -> Vec<Match> {
    let mut found = Vec::new();
    for start in (0..text.len()).step_by(PART_BYTES) {
        let part = &text.as_bytes()[start..text.len().min(start + PART_BYTES + OVERLAP_BYTES)];
        found.extend(search(find, part, 1, MOST_LAYERS).into_iter().map(|Match { span, whole }| Match {
            span: text.floor_char_boundary(start + span.start)..text.ceil_char_boundary(start + span.end),
            whole,
        }));
    }
    found.sort_by_key(|it| it.span.start);
    found
}

fn search(find: &mut Find<'_>, text: &[u8], shortest: usize, layers: usize) -> Vec<Match> {
    let mut found = find(text, shortest);
    let Some(layers) = layers.checked_sub(1) else { return found };
    let mut search_in = |decoded: &Decoded, part: Range<usize>, shortest| {
        let matches = search(find, &decoded.bytes[part.clone()], shortest, layers).into_iter();
        let spellings = &decoded.spellings[part];
        found.extend(
            matches.map(|it| Match { span: spellings[it.span.start].start..spellings[it.span.end - 1].end, ..it }),
        );
    };
    for (signs, escape) in ESCAPES {
        if let Some(decoded) = unescaped(text, signs, escape) {
            search_in(&decoded, 0..decoded.bytes.len(), shortest);
        }
    }
    let mut decoded = Decoded::default();
    for (digit, bits, period) in BASES {
        // A secret can start at any digit of a longer text.
        let starts = |run: Range<usize>| (run.start..run.start + period).map(move |start| start..run.end);
        for digits in runs(text, digit, DISTINCT * 8 / bits).into_iter().flat_map(starts) {
            unpack(text, digits, digit, bits, &mut decoded);
            let mut at = 0;
            for chunk in decoded.bytes.utf8_chunks() {
                if chunk.valid().len() >= DISTINCT {
                    search_in(&decoded, at..at + chunk.valid().len(), DISTINCT);
                }
                at += chunk.valid().len() + chunk.invalid().len();
            }
        }
    }
    found
}

/// `None` if the text has no such escape.
fn unescaped(text: &[u8], signs: &[u8], escape: super::escapes::Escape) -> Option<Decoded> {
    (0..text.len()).find(|at| signs.contains(&text[*at]) && escape(&text[*at..], &mut Vec::new()).is_some())?;
    let (mut decoded, mut at) = (Decoded::default(), 0);
    while let Some(&byte) = text.get(at) {
        let length = signs.contains(&byte).then(|| escape(&text[at..], &mut decoded.bytes)).flatten();
        decoded.bytes.extend(length.is_none().then_some(byte));
        let end = at + length.unwrap_or(1);
        decoded.spellings.resize(decoded.bytes.len(), at..end);
        at = end;
    }
    Some(decoded)
}

fn runs(text: &[u8], digit: Digit, shortest: usize) -> Vec<Range<usize>> {
    let (mut runs, mut at) = (Vec::new(), 0);
    for run in text.split(|byte| digit(*byte).is_none()) {
        runs.extend((run.len() >= shortest).then_some(at..at + run.len()));
        at += run.len() + 1;
    }
    runs
}

/// In the place of what `decoded` had, since one word is unpacked up to 14 times.
fn unpack(text: &[u8], digits: Range<usize>, digit: Digit, bits: usize, decoded: &mut Decoded) {
    decoded.bytes.clear();
    decoded.spellings.clear();
    decoded.bytes.reserve(digits.len() * bits / 8);
    decoded.spellings.reserve(digits.len() * bits / 8);
    let (mut pending, mut count) = (0_u32, 0);
    for at in digits.clone() {
        pending = pending << bits | u32::from(digit(text[at]).unwrap_or(0));
        count += bits;
        if count >= 8 {
            count -= 8;
            decoded.spellings.push(digits.start + decoded.bytes.len() * 8 / bits..at + 1);
            decoded.bytes.push((pending >> count) as u8);
        }
    }
    if let Some(last) = decoded.spellings.last_mut() {
        last.end = digits.end + text[digits.end..].iter().take_while(|byte| **byte == b'=').count();
    }
}

/// With the digits of the URL-safe form too.
fn base64(byte: u8) -> Option<u8> {
    match byte {
        b'A'..=b'Z' => Some(byte - b'A'),
        b'a'..=b'z' => Some(byte - b'a' + 26),
        b'0'..=b'9' => Some(byte - b'0' + 52),
        b'+' | b'-' => Some(62),
        b'/' | b'_' => Some(63),
        _ => None,
    }
}

fn base32(byte: u8) -> Option<u8> {
    match byte {
        b'A'..=b'Z' => Some(byte - b'A'),
        b'a'..=b'z' => Some(byte - b'a'),
        b'2'..=b'7' => Some(byte - b'2' + 26),
        _ => None,
    }
}

fn hex(byte: u8) -> Option<u8> {
    char::from(byte).to_digit(16).map(|digit| digit as u8)
}
