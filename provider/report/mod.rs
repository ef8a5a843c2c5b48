//! Messages for the user, from any layer.

mod exit;

use std::{collections::HashSet, fmt, sync::Arc};

pub use exit::Shown;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::mpsc;

use crate::{
    object::ObjectRef,
    property::value::UNKNOWN,
    review::Finding,
    secrets::{Outgoing, Redactor},
    terminal,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LogLevel {
    Info,
    Warning,
    Error,
}

/// One message for the engine's log.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LogEntry {
    pub level: LogLevel,
    pub text: Shown,
    /// A status line: the next one replaces it, and it is left out of the final diagnostics.
    pub ephemeral: bool,
}

/// A message that waits to leave. It is masked only then, with the secrets that have been met meanwhile.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Queued {
    level: LogLevel,
    text: String,
    ephemeral: bool,
}

impl Queued {
    pub fn outgoing(&self) -> Outgoing {
        Outgoing::texts([&self.text])
    }

    pub fn shown(self, secrets: &Redactor) -> LogEntry {
        LogEntry { level: self.level, text: Shown::message(self.text, secrets), ephemeral: self.ephemeral }
    }
}

impl fmt::Debug for Queued {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Queued")
    }
}

#[derive(Debug, Default)]
struct Shared {
    status: Option<Queued>,
    lasting: HashSet<Queued>,
}

/// Queues the messages of one operation, through the exit. Sending never blocks and never fails.
#[derive(Clone, Debug)]
pub struct Reporter {
    queue: mpsc::UnboundedSender<Queued>,
    shared: Arc<Mutex<Shared>>,
    secrets: Redactor,
}

/// For a command that a message tells the user to run.
pub fn shell_word(word: &str) -> String {
    let is_plain = word.chars().all(|it| it.is_ascii_alphanumeric() || "-_./:".contains(it));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// A finding of a review, with each of its texts through the exit.
pub fn masked(finding: Finding, secrets: &Redactor) -> Finding {
    let show = |text: String| String::from(Shown::error(text.replace(UNKNOWN, "[unknown]"), secrets));
    let object = |it: ObjectRef| ObjectRef { namespace: it.namespace.map(show), name: show(it.name), ..it };
    let Finding { message, next, urn, .. } = finding;
    Finding {
        message: show(message),
        next: next.map(show),
        urn: urn.map(show),
        object: finding.object.map(object),
        ..finding
    }
}

impl Reporter {
    /// `secrets` are all those of the run, since any text can quote one that another resource was given.
    pub fn channel(secrets: Redactor) -> (Self, mpsc::UnboundedReceiver<Queued>) {
        let (queue, messages) = mpsc::unbounded_channel();
        (Self { queue, shared: Arc::default(), secrets }, messages)
    }

    /// One whose messages go nowhere, and which knows none of the run's secrets.
    pub fn silent() -> Self {
        Self::channel(Redactor::default()).0
    }

    /// Masks these values too, from now on, in all the text of the run.
    pub fn hide(&self, values: &Redactor) {
        self.secrets.extend(values);
    }

    /// The run's secrets. This copies nothing.
    pub fn secrets(&self) -> Redactor {
        self.secrets.clone()
    }

    /// Sets the status line, unless it says this already.
    pub fn status(&self, text: impl AsRef<str>) {
        self.send(LogLevel::Info, &terminal::one_line(text.as_ref()), true);
    }

    /// A line of a program's output. It takes the place of the status line, even if it says the same.
    pub fn output(&self, line: &str) {
        self.shared().status = None;
        self.status(line);
    }

    /// Empties the status line, if there is one.
    pub fn clear_status(&self) {
        if self.shared().status.is_some() {
            self.status("");
        }
    }

    /// This and the two below last, and are sent once per text.
    pub fn info(&self, text: impl AsRef<str>) {
        self.send(LogLevel::Info, text.as_ref(), false);
    }

    pub fn warn(&self, text: impl AsRef<str>) {
        self.send(LogLevel::Warning, text.as_ref(), false);
    }

    /// Only for an operation that goes on to fail: the engine fails the run on any error message.
    pub fn error(&self, text: impl AsRef<str>) {
        self.send(LogLevel::Error, text.as_ref(), false);
    }

    fn send(&self, level: LogLevel, text: &str, ephemeral: bool) {
        let message = Queued { level, text: text.to_owned(), ephemeral };
        let mut shared = self.shared();
        let is_new = if ephemeral {
            shared.status.replace(message.clone()).as_ref() != Some(&message)
        } else {
            shared.lasting.insert(message.clone())
        };
        if is_new {
            // Nobody listens once the operation has answered.
            self.queue.send(message).ok();
        }
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_may_return_but_a_warning_comes_once() {
        let (reporter, mut messages) = Reporter::channel(Redactor::default());
        reporter.clear_status();
        for text in ["a", "a", "b", "a"] {
            reporter.status(text);
            reporter.warn("w");
        }
        reporter.clear_status();
        let sent: Vec<_> = std::iter::from_fn(|| messages.try_recv().ok()).map(|it| it.text.to_string()).collect();
        assert_eq!(sent, ["a", "w", "b", "a", ""]);
    }
}
