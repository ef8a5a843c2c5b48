//! One thing that the user should know about a wait.

use std::sync::Arc;

use super::Notice;
use crate::object::Object;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Nothing is wrong.
    Note,
    /// May pass by itself.
    Warning,
    /// Lasts until someone changes something. A wait that fails fast ends on it.
    Stuck,
}

/// The text quotes the cluster as it is. Whoever shows it masks and cleans it.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub level: Level,
    pub cause: String,
    /// What to do about it.
    pub next: Option<String>,
    pub log: Option<LogSource>,
    /// It tends to pass within seconds, so a wait that fails fast gives it that long.
    pub often_heals: bool,
}

/// The container whose output explains a finding.
#[derive(Clone, Debug, PartialEq)]
pub struct LogSource {
    pub pod: Arc<Object>,
    pub container: String,
    /// The run before the current one.
    pub previous: bool,
    /// Output that the Pod's status already holds. It can show a secret just as a log can.
    pub output: Option<String>,
}

impl Finding {
    pub fn new(level: Level, cause: impl Into<String>) -> Self {
        Self { level, cause: cause.into(), next: None, log: None, often_heals: false }
    }

    pub fn next(self, next: impl Into<String>) -> Self {
        Self { next: Some(next.into()), ..self }
    }

    pub fn often_heals(self, often_heals: bool) -> Self {
        Self { often_heals, ..self }
    }

    pub fn log(self, log: LogSource) -> Self {
        Self { log: Some(log), ..self }
    }

    /// As a lasting message of an operation that succeeds.
    pub fn notice(&self) -> Notice {
        let text =
            self.next.as_ref().map_or_else(|| self.cause.clone(), |next| format!("{} (next: {next})", self.cause));
        if self.level == Level::Note { Notice::Info(text) } else { Notice::Warning(text) }
    }
}
