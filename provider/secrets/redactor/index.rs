//! A set of secrets in which a search takes the same time however many it holds.
//!
//! It keeps a hash of every run of [`PIECE`] characters, so a secret that was cut, wrapped or quoted in part is found
//! too. Letter case, control characters and the amount of white space make no difference.

use std::{
    collections::HashSet,
    hash::{BuildHasherDefault, Hasher},
    ops::Range,
};

/// The shortest part of a longer secret that is found.
pub const PIECE: usize = 12;
/// Shorter text turns up by chance, so it counts only where it stands as a word of its own.
pub const DISTINCT: usize = 6;
/// A piece costs some 15 bytes, so of a longer value only one in [`STRIDE`] is kept.
const DENSE_CHARS: usize = 128 << 10;
const STRIDE: usize = 4;
/// A thin index keeps one piece in [`THIN_STRIDE`] of the encoded data in a value that is longer than this.
const THIN_CHARS: usize = 256;
const THIN_STRIDE: usize = 8;
/// This many digits of base64 or hex in a row are encoded data, as in a line of a key. No short part is a secret by itself.
const ENCODED_CHARS: usize = 60;
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// How sure it is that a value is worth hiding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// It is secret only because its map or its Secret is.
    Inherited,
    /// The same, and its key or its look is that of a credential.
    Credential,
    /// The program marked this very value.
    Marked,
}

const STRENGTHS: [Strength; 3] = [Strength::Marked, Strength::Credential, Strength::Inherited];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match {
    pub span: Range<usize>,
    /// `None` for only a part of a secret.
    pub whole: Option<Strength>,
}

/// What a hash in the set stands for.
#[derive(Clone, Copy)]
pub enum Role {
    /// A piece of a secret, or all of a short one.
    Piece,
    First(Strength),
    Last(Strength),
    Public,
    Name,
    FromFile,
    Field,
    /// A short secret with a word next to it, as outside text had it.
    Foreign,
    Inferred,
}

#[derive(Clone, Default)]
pub struct Index {
    keys: HashSet<u64, BuildHasherDefault<Prehashed>>,
    /// Ascending, and at most [`PIECE`].
    lengths: Vec<usize>,
    is_thin: bool,
}

impl Index {
    /// One that is passed to another process of the run, and so must be small.
    pub fn thin() -> Self {
        Self { is_thin: true, ..Self::default() }
    }

    /// A word with a bit for each length, and then the keys.
    pub fn to_bytes(&self) -> Vec<u8> {
        let lengths = self.lengths.iter().fold(0, |bits, length| bits | 1_u64 << length);
        [&lengths].into_iter().chain(&self.keys).flat_map(|word| word.to_le_bytes()).collect()
    }

    pub fn extend_from_bytes(&mut self, bytes: &[u8]) {
        let mut words = bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
        let lengths = words.next().unwrap_or_default();
        (1..=PIECE).filter(|length| lengths >> length & 1 == 1).for_each(|length| self.search_for_length(length));
        self.keys.extend(words);
    }

    pub fn is_empty(&self) -> bool {
        self.lengths.is_empty()
    }

    pub fn shortest(&self) -> Option<usize> {
        self.lengths.first().copied()
    }

    pub fn insert(&mut self, secret: &str, strength: Strength) {
        let text = Folded::new(secret.trim().as_bytes());
        if text.characters.iter().all(|it| it.0 == ' ') {
            return;
        }
        let length = text.len().min(PIECE);
        let (last, stride) = (text.len() - length, if text.len() > DENSE_CHARS { STRIDE } else { 1 });
        let encoded = if self.is_thin && text.len() > THIN_CHARS { encoded_bytes(secret.trim()) } else { Vec::new() };
        let is_encoded = |at: usize| encoded.get(text.characters[at].1.start) == Some(&true);
        let is_kept = |at: &usize| at.is_multiple_of(THIN_STRIDE) || !is_encoded(*at) || !is_encoded(at + length - 1);
        let kept = (0..last).step_by(stride).filter(is_kept).chain([last]);
        self.keys.extend(kept.map(|at| text.key(at, length, Role::Piece)));
        self.keys.extend([text.key(0, length, Role::First(strength)), text.key(last, length, Role::Last(strength))]);
        self.search_for_length(length);
    }

    /// From now on, what this text shares with a secret is not found, unless it is all of a marked one.
    pub fn insert_public(&mut self, public: &str) {
        let text = Folded::new(public.trim().as_bytes());
        let length = text.len().min(PIECE);
        self.keys.extend((0..=text.len() - length).map(|at| text.key(at, length, Role::Public)));
    }

    /// Remembers a text that is looked up whole, and never searched for.
    pub fn note(&mut self, role: Role, text: &str) {
        self.keys.insert(Folded::key_of(text, role));
    }

    pub fn has(&self, role: Role, text: &str) -> bool {
        self.keys.contains(&Folded::key_of(text, role))
    }

    pub fn extend(&mut self, other: &Self) {
        self.keys.extend(&other.keys);
        other.lengths.iter().for_each(|length| self.search_for_length(*length));
    }

    /// Copies all that [`Self::find`] would come upon in this text.
    pub fn copy_hits(&self, bytes: &[u8], shortest: usize, to: &mut Self) {
        let text = Folded::new(bytes);
        let ends = STRENGTHS.into_iter().flat_map(|it| [Role::First(it), Role::Last(it)]);
        for &length in self.lengths.iter().filter(|length| (shortest..=text.len()).contains(length)) {
            for at in (0..=text.len() - length).filter(|at| self.keys.contains(&text.key(*at, length, Role::Piece))) {
                let keys = ends.clone().chain([Role::Piece]).map(|role| text.key(at, length, role));
                to.keys.extend(keys.filter(|key| self.keys.contains(key)));
                to.search_for_length(length);
            }
        }
    }

    pub fn copy_note(&self, role: Role, text: &str, to: &mut Self) {
        if self.has(role, text) {
            to.note(role, text);
        }
    }

    fn search_for_length(&mut self, length: usize) {
        if let Err(at) = self.lengths.binary_search(&length) {
            self.lengths.insert(at, length);
        }
    }

    /// The secrets of at least `shortest` characters in a text, as it is spelled.
    pub fn find(&self, bytes: &[u8], shortest: usize) -> Vec<Match> {
        let text = Folded::new(bytes);
        let mut found = Vec::new();
        for &length in self.lengths.iter().filter(|length| (shortest..=text.len()).contains(length)) {
            let is_hit = |at: &usize| self.keys.contains(&text.key(*at, length, Role::Piece));
            let hits: Vec<_> = (0..=text.len() - length).filter(is_hit).collect();
            for run in hits.chunk_by(|before, after| length == PIECE && after - before < PIECE) {
                found.extend(self.judge(&text, run, length));
            }
        }
        found
    }

    /// `run` is where pieces start that overlap one another.
    fn judge(&self, text: &Folded, run: &[usize], length: usize) -> Option<Match> {
        let has = |at: &usize, role| self.keys.contains(&text.key(*at, length, role));
        let is_whole = |strength: &Strength| {
            let mut from_first = run.iter().skip_while(|at| !has(at, Role::First(*strength)));
            from_first.any(|at| has(at, Role::Last(*strength)))
        };
        let whole = STRENGTHS.into_iter().find(is_whole);
        let range = *run.first()?..run.last()? + length;
        let is_public = whole != Some(Strength::Marked) && run.iter().all(|at| has(at, Role::Public));
        let is_chance = length < DISTINCT && !text.stands_alone(&range);
        let span = text.characters.get(range.start)?.1.start..text.characters.get(range.end - 1)?.1.end;
        (!is_public && !is_chance).then_some(Match { span, whole })
    }
}

/// For each byte, whether it is part of encoded data.
fn encoded_bytes(text: &str) -> Vec<bool> {
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    let runs = text.as_bytes().chunk_by(|before, after| is_digit(before) && is_digit(after));
    runs.flat_map(|run| std::iter::repeat_n(run.len() >= ENCODED_CHARS, run.len())).collect()
}

/// A text as it is compared.
struct Folded {
    /// Each with the bytes that it stands for.
    characters: Vec<(char, Range<usize>)>,
    /// The polynomial hash of each prefix, from which that of any run follows in one step.
    prefixes: Vec<u64>,
}

impl Folded {
    fn new(bytes: &[u8]) -> Self {
        let mut text =
            Self { characters: Vec::with_capacity(bytes.len()), prefixes: Vec::with_capacity(bytes.len() + 1) };
        text.prefixes.push(0);
        let mut at = 0;
        for chunk in bytes.utf8_chunks() {
            for character in chunk.valid().chars() {
                text.push(character, at..at + character.len_utf8());
                at += character.len_utf8();
            }
            if !chunk.invalid().is_empty() {
                text.push(char::REPLACEMENT_CHARACTER, at..at + chunk.invalid().len());
                at += chunk.invalid().len();
            }
        }
        text
    }

    fn push(&mut self, character: char, span: Range<usize>) {
        let folded = match character {
            // A URL's query spells a space as a plus.
            '+' => ' ',
            '!'..='~' => character.to_ascii_lowercase(),
            _ if character.is_whitespace() => ' ',
            _ if crate::terminal::is_invisible(character) => return,
            _ => character.to_uppercase().flat_map(char::to_lowercase).next().unwrap_or(character),
        };
        if folded != ' ' || self.characters.last().is_none_or(|last| last.0 != ' ') {
            self.prefixes.push(self.prefixes[self.len()].wrapping_mul(MULTIPLIER).wrapping_add(folded.into()));
            self.characters.push((folded, span));
        }
    }

    fn len(&self) -> usize {
        self.characters.len()
    }

    fn key(&self, at: usize, length: usize, role: Role) -> u64 {
        let before = self.prefixes[at].wrapping_mul(MULTIPLIER.wrapping_pow(length as u32));
        let role = match role {
            Role::Piece => 0,
            Role::Public => 1,
            Role::Name => 2,
            Role::FromFile => 3,
            Role::Field => 4,
            Role::Foreign => 11,
            Role::Inferred => 12,
            Role::First(strength) => 5 + strength as u64,
            Role::Last(strength) => 8 + strength as u64,
        };
        let mixed = (self.prefixes[at + length].wrapping_sub(before) ^ (role << 56)).wrapping_mul(MULTIPLIER);
        mixed ^ (mixed >> 32)
    }

    fn key_of(text: &str, role: Role) -> u64 {
        let text = Self::new(text.as_bytes());
        text.key(0, text.len(), role)
    }

    /// Up to three characters are not a word of their own in `10.0.0.1` or `web-1` either.
    fn stands_alone(&self, range: &Range<usize>) -> bool {
        let at = |index: Option<usize>| index.and_then(|index| self.characters.get(index)).map_or(' ', |it| it.0);
        let is_joined = |next: char, beyond: char| {
            next.is_alphanumeric() || (range.len() <= 3 && ".-_/".contains(next) && beyond.is_alphanumeric())
        };
        !is_joined(at(range.start.checked_sub(1)), at(range.start.checked_sub(2)))
            && !is_joined(at(Some(range.end)), at(Some(range.end + 1)))
    }
}

#[derive(Default)]
struct Prehashed(u64);

impl Hasher for Prehashed {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, byte| hash.rotate_left(8) ^ u64::from(*byte));
    }

    fn write_u64(&mut self, key: u64) {
        self.0 = key;
    }
}
