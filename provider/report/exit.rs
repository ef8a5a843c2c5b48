//! The one way out for text: masked with all the secrets of the run, then made safe to show, and only then shortened.

use std::{fmt, ops::Deref};

use serde::Serialize;

use crate::{secrets::Redactor, terminal};

/// An error travels in a header, and the engine prints all of it.
const LONGEST_ERROR: usize = 6_000;
const LONGEST_MESSAGE: usize = 100_000;
const LONGEST_LINE: usize = 2_000;
/// A longer word is a quoted value, which must not crowd the rest of its line out.
const LONGEST_WORD: usize = 400;
/// The lines below a headline, such as `  cause: …`, are this long after their label.
const LONGEST_DETAIL: usize = 500;
const LABEL: usize = "  cause: ".len();

/// Text that may leave the process. Nothing else makes one, and the engine's messages take nothing else.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Shown(String);

impl Shown {
    pub fn message(text: impl fmt::Display, secrets: &Redactor) -> Self {
        Self::new(&text.to_string(), secrets, LONGEST_MESSAGE)
    }

    /// Also for a reason that the stack stores.
    pub fn error(text: impl fmt::Display, secrets: &Redactor) -> Self {
        Self::new(&text.to_string(), secrets, LONGEST_ERROR)
    }

    fn new(text: &str, secrets: &Redactor, longest: usize) -> Self {
        let masked = secrets.mask(text);
        let safe = terminal::harmless(&masked);
        // Removing an escape can join the pieces of a secret.
        let safe = if safe == masked { safe } else { secrets.mask(&safe) };
        let line = |line: &str| match line.split_at_checked(LABEL).filter(|_| line.starts_with("  ")) {
            Some((label, detail)) => format!("{label}{}", terminal::shortened(detail, LONGEST_DETAIL)),
            None => {
                let words: Vec<_> = line.split(' ').map(|word| terminal::shortened(word, LONGEST_WORD)).collect();
                terminal::shortened(&words.join(" "), LONGEST_LINE)
            }
        };
        Self(terminal::shortened(&safe.split('\n').map(line).collect::<Vec<_>>().join("\n"), longest))
    }
}

impl Deref for Shown {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl PartialEq<&str> for Shown {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<Shown> for String {
    fn from(shown: Shown) -> Self {
        shown.0
    }
}

#[cfg(test)]
#[path = "exit_tests.rs"]
mod tests;
