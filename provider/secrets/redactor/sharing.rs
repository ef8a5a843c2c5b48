//! Secrets in the form in which another process can search for them without learning them anew.

use std::sync::Arc;

use parking_lot::RwLock;

use super::{Redactor, index::Index};

impl Redactor {
    /// The hashes of what `learn` adds. Short values can be guessed from them, so they are secret too.
    pub fn hashes(learn: impl FnOnce(&Self)) -> Vec<u8> {
        let secrets = Self(Arc::new(RwLock::new(Index::thin())));
        learn(&secrets);
        secrets.0.read().to_bytes()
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
    fn a_long_key_takes_an_eighth_of_the_room_and_is_found_by_19_characters() {
        let key = STANDARD.encode((0..48).flat_map(|it| Sha256::digest([it])).collect::<Vec<_>>());
        let (secrets, size) = passed_on(&key);
        assert!(size < key.len() + 200, "{size}");
        assert_eq!(secrets.mask(&key), "[secret]");
        let pieces = (0..key.len() - 19).map(|at| &key[at..at + 19]).filter(|it| !it.contains("++"));
        assert!(pieces.into_iter().all(|it| !secrets.find(it).is_empty()));
    }
}
