use std::io;

use crate::object::yaml;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the program `{program}` is not on PATH")]
    NotFound { program: String },
    /// A program is missing or too old. The text says what to install.
    #[error("{0}")]
    Needs(String),
    #[error("cannot run `{program}`: {source}")]
    Start { program: String, source: io::Error },
    /// The program's own explanation.
    #[error("{0}")]
    Failed(String),
    #[error("the output of `{program}` cannot be read: {source}")]
    Output { program: &'static str, source: yaml::Error },
    #[error("`{program}` printed more than the limit of {} MiB, and was stopped", yaml::MAX_BYTES >> 20)]
    TooMuchOutput { program: String },
    #[error("cannot write a temporary file: {0}")]
    Scratch(io::Error),
    /// A chart or a name that the program was not asked about.
    #[error("{0}")]
    Invalid(String),
    #[error("the operation was cancelled")]
    Cancelled,
}

impl Error {
    /// Whether the program failed with these words.
    pub fn says(&self, words: &str) -> bool {
        matches!(self, Self::Failed(text) if text.contains(words))
    }

    /// Whether a chart's `values.schema.json` rejected the values.
    pub fn is_schema_violation(&self) -> bool {
        self.says("values don't meet the specifications of the schema")
    }
}
