//! Variables that make a run of Helm cheaper, and change nothing in what it does.

use std::env::var_os;

use super::Helm;
use crate::process::{Run, Scratch};

/// These start no program of the user's, but for a post-renderer.
const SELF_CONTAINED: [&str; 5] = ["install", "package", "template", "upgrade", "version"];
const MESSAGES: &str = "LC_MESSAGES";
/// A third of Helm's start goes on loading kubectl's help texts, which it never shows. In French there are next to
/// none. No system has this character set, so a script that stands in for Helm does not speak French.
const FEWEST_MESSAGES: &str = "fr_FR.none";

pub fn run(program: &str, words: &[&str]) -> Run {
    // Go would otherwise spend a third of a short run on collecting a heap of a few megabytes.
    let run = letting_heap_grow(Run::new(program, words), "400");
    match words.first() {
        Some(verb) if SELF_CONTAINED.contains(verb) => run.variable(MESSAGES, Some(FEWEST_MESSAGES)),
        _ => run,
    }
}

/// For a run that starts a program of the user's after all.
pub fn in_users_locale(run: Run) -> Run {
    run.variable(MESSAGES, var_os(MESSAGES))
}

/// The user's own choice stands.
fn letting_heap_grow(run: Run, percent: &str) -> Run {
    run.variable("GOGC", Some(var_os("GOGC").unwrap_or_else(|| percent.into())))
}

impl Helm {
    /// Without those documents the heap stays small, so a short run needs no collection at all. And all that is left
    /// in Helm's cache is discovery, which each run writes anew, as a file for each API.
    pub(super) fn without_openapi(&self, run: Run) -> Run {
        let run = letting_heap_grow(run, "800");
        match self.discovery_cache.get_or_init(Scratch::in_memory) {
            Some(cache) => run.variable("KUBECACHEDIR", Some(cache.path())),
            None => run,
        }
    }
}
