//! Secrets in the form in which another process can search for them without learning them anew.

use std::{collections::BTreeSet, sync::Arc};

use parking_lot::RwLock;

use serde::{Deserialize, Serialize};

use super::{
    Redactor, context, decoding,
    index::{Index, Role},
};

/// What is about to be masked or marked. Only the secrets that are in it need be known for that.
#[derive(Default, Serialize, Deserialize)]
pub struct Outgoing {
    pub(in crate::secrets) texts: BTreeSet<String>,
    /// For [`Redactor::has_field`].
    pub(in crate::secrets) fields: BTreeSet<String>,
}

impl Outgoing {
    pub fn texts<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> Self {
        // The exit masks a text again once its escapes are removed.
        let forms = texts.into_iter().flat_map(|it| [crate::terminal::harmless(it.as_ref()), it.as_ref().to_owned()]);
        Self { texts: forms.collect(), ..Self::default() }
    }

    /// Every number that could pass for a count.
    pub fn counts() -> Self {
        let of_width = |width| (0..10_usize.pow(width as u32)).map(move |number| format!("{number:0width$} "));
        Self::texts([(1..=context::LONGEST_COUNT).flat_map(of_width).collect::<String>()])
    }
}

impl Redactor {
    /// The hashes of what `learn` adds. Short values can be guessed from them, so they are secret too.
    pub fn hashes(learn: impl FnOnce(&Self)) -> Vec<u8> {
        let secrets = Self(Arc::new(RwLock::new(Index::thin())));
        learn(&secrets);
        secrets.0.read().to_bytes()
    }

    /// As many of the hashes as it takes to treat this just as all of them would.
    pub fn hashes_in(&self, outgoing: &Outgoing) -> Vec<u8> {
        let (all, mut part) = (self.0.read(), Index::default());
        for text in &outgoing.texts {
            let mut find = |bytes: &[u8], shortest| {
                all.copy_hits(bytes, shortest, &mut part);
                part.find(bytes, shortest)
            };
            let found = decoding::find_by(&mut find, text);
            let names = found.iter().flat_map(|it| context::names(text, &it.span)).chain([text.as_str()]);
            names.for_each(|name| all.copy_note(Role::Name, name, &mut part));
        }
        for field in outgoing.fields.iter().filter(|field| all.has(Role::Field, field)) {
            ["", field].iter().for_each(|it| part.note(Role::Field, it));
        }
        part.to_bytes()
    }

    pub fn add_hashes(&self, hashes: &[u8]) {
        self.0.write().extend_from_bytes(hashes);
    }
}

#[cfg(test)]
mod tests {
    use base64::{Engine, engine::general_purpose::STANDARD};
    use sha2::{Digest, Sha256};

    use super::*;

    fn passed_on(secret: &str) -> (Redactor, usize) {
        let (secrets, hashes) = (Redactor::default(), Redactor::hashes(|it| it.add(secret)));
        secrets.add_hashes(&hashes);
        (secrets, hashes.len())
    }

    #[test]
    fn every_piece_of_a_short_secret_or_of_words_is_passed_on() {
        assert_eq!(passed_on("x7Qz").0.mask("is x7Qz."), "is [secret].");
        let words: String = (0..100).map(|it| format!("w{it}q ")).collect();
        for secret in [words, hex::encode(Sha256::digest("a"))] {
            let (secrets, _) = passed_on(&secret);
            assert!((0..secret.len() - 12).all(|at| !secrets.find(&secret[at..at + 12]).is_empty()));
        }
    }

    #[test]
    fn the_hashes_in_a_text_mask_it_as_all_of_them_do() {
        let (all, key) = (Redactor::default(), hex::encode(Sha256::digest("a")));
        ["walrus", "x7Qz", "42", "tangerine/walrus tusk", &key].into_iter().for_each(|it| all.add(it));
        all.add_name("walrus-db");
        let encoded = format!("got {}", STANDARD.encode(r#"{"a": "tangerine\/walrus tusk"}"#));
        for text in ["is x7Qz.", "pin: 42", "Pod walrus-db-0 saw walrus", "tangerine%2Fwalrus", &encoded, &key[9..30]] {
            let part = Redactor::default();
            part.add_hashes(&all.hashes_in(&Outgoing::texts([text])));
            assert_eq!(part.mask(text), all.mask(text));
            assert!(!part.find(text).is_empty() && part.find(&key[40..]).is_empty(), "{text}");
        }
        assert_eq!(all.hashes_in(&Outgoing::texts(["all is well"])), [0; 8]);
    }

    #[test]
    fn a_long_key_takes_an_eighth_of_the_room_and_is_found_by_19_characters() {
        let key = STANDARD.encode((0..48).flat_map(|it| Sha256::digest([it])).collect::<Vec<_>>());
        let (secrets, size) = passed_on(&key);
        assert!(size < key.len() + 200, "{size}");
        assert_eq!(secrets.mask(&key), "[secret]");
        let pieces = (0..key.len() - 19).map(|at| &key[at..at + 19]).filter(|it| !it.contains("++"));
        assert!(pieces.into_iter().all(|it| !secrets.find(it).is_empty()));
    }
}
