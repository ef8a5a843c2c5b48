//! Splits an input into documents, as kubectl does: JSON objects one after another, or YAML between `---` lines.

use std::borrow::Cow;

use serde_json::Value;
use serde_json::value::RawValue;

use super::{
    Error, MAX_BYTES, Problem,
    document::{self, Budget},
    encoding,
};
use crate::object::{json, literal};

#[derive(Debug, Clone, PartialEq)]
pub struct Document {
    /// Counted from 1, without the empty documents.
    pub number: usize,
    /// The line of the input on which the value starts, counted from 1.
    pub line: usize,
    pub value: Value,
}

/// The documents of a YAML or JSON stream, with their places. Empty ones are left out.
pub fn documents(bytes: &[u8]) -> Result<Vec<Document>, Error> {
    let mut reader = Reader::default();
    reader.read(bytes).map(|()| reader.documents)
}

/// The first document, and whether anything follows it. That need not even be YAML.
pub fn first_document(bytes: &[u8]) -> Result<Option<(Document, bool)>, Error> {
    let mut reader = Reader::default();
    let outcome = reader.read(bytes);
    let has_more = outcome.is_err() || reader.documents.len() > 1;
    reader.documents.into_iter().next().map_or(outcome.map(|()| None), |first| Ok(Some((first, has_more))))
}

#[derive(Default)]
struct Reader {
    documents: Vec<Document>,
    lines_read: usize,
    lossy: bool,
    budget: Budget,
}

impl Reader {
    fn read(&mut self, bytes: &[u8]) -> Result<(), Error> {
        if bytes.len() > MAX_BYTES {
            return Err(self.error(Problem::TooLong, 1));
        }
        let decoded = encoding::decode(bytes);
        self.lossy = decoded.lossy;
        let text = encoding::with_line_feeds(decoded.text);
        let rest = self.read_json(&text)?;
        self.read_yaml(rest)
    }

    /// Reads the JSON objects at the start. What is left may be YAML, whose flow maps also start with a brace.
    fn read_json<'a>(&mut self, mut text: &'a str) -> Result<&'a str, Error> {
        while text.trim_ascii_start().starts_with('{') {
            let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
            let Some(Ok(raw)) = values.next() else { break };
            let Some((read, rest)) = text.split_at_checked(values.byte_offset()) else { break };
            if self.lossy
                && let Some((before, _)) = read.split_once(char::REPLACEMENT_CHARACTER)
            {
                return Err(self.error(Problem::Encoding, line_breaks(before) + 1));
            }
            // What JSON refuses here (depth, a lone surrogate), YAML refuses too, and says where.
            let parsed = json::parse(raw.get().as_bytes()).ok();
            let Some(value) = parsed.filter(|value| json::check_nesting(value).is_ok()) else { break };
            self.push(value, line_breaks(read) - line_breaks(raw.get()) + 1);
            self.lines_read += line_breaks(read);
            text = rest;
        }
        Ok(text)
    }

    fn read_yaml(&mut self, text: &str) -> Result<(), Error> {
        let (mut start, mut end) = (0, 0);
        for line in text.split_inclusive('\n') {
            if let Some(after) = line.trim_start_matches('\u{FEFF}').strip_prefix("---") {
                self.read_document(&text[start..end])?;
                if !matches!(after.trim_start().chars().next(), None | Some('#')) {
                    return Err(self.error(Problem::Separator, 1));
                }
                self.lines_read += 1;
                start = end + line.len();
            }
            end += line.len();
        }
        self.read_document(&text[start..])
    }

    fn read_document(&mut self, text: &str) -> Result<(), Error> {
        let is_prologue = |line: &str| line.starts_with("%YAML") || line.trim().is_empty() || line.starts_with('#');
        if !text.lines().all(is_prologue) {
            // kubectl ends the last line, which matters to a block scalar.
            let ended = if text.ends_with('\n') { Cow::Borrowed(text) } else { Cow::Owned(format!("{text}\n")) };
            match document::parse(ended, self.lossy, &mut self.budget) {
                Ok((value, line)) => self.push(value, line),
                Err((problem, line)) => return Err(self.error(problem, line)),
            }
        }
        self.lines_read += line_breaks(text);
        Ok(())
    }

    fn push(&mut self, value: Value, line: usize) {
        if !value.is_null() {
            let value = literal::escaped(value);
            self.documents.push(Document { number: self.documents.len() + 1, line: self.lines_read + line, value });
        }
    }

    fn error(&self, problem: Problem, line: usize) -> Error {
        Error { document: self.documents.len() + 1, line: self.lines_read + line, problem }
    }
}

fn line_breaks(text: &str) -> usize {
    text.matches('\n').count()
}
