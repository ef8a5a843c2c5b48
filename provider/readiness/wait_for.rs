//! The expressions of `pulumi.com/waitFor`.

use std::fmt;

use serde_json::Value;
use serde_json_path::JsonPath;

use super::workload;
use crate::object::{Condition, Object};

/// The JSONPath parser recurses and backtracks, so its cost grows steeply with nesting.
const MAX_NESTING: usize = 8;

#[derive(Clone, Debug)]
pub struct WaitFor {
    text: String,
    test: Test,
}

#[derive(Clone, Debug)]
enum Test {
    Condition { type_: String, status: String },
    Path { path: JsonPath, value: Option<String> },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WaitForError {
    #[error("expected a \"jsonpath=\" or \"condition=\" prefix, got {0:?}")]
    Prefix(String),
    #[error("at least one condition must be specified")]
    EmptyList,
    #[error("a list must be a JSON array of strings, got {0:?}")]
    List(String),
    #[error("format should be condition=Type or condition=Type=Status, got {0:?}")]
    Condition(String),
    #[error("{0}= requires a value")]
    MissingValue(String),
    #[error("format should be {{.path}}=value or {{.path}}, got {0:?}")]
    Format(String),
    #[error("{0} should omit shell quotes")]
    Quoted(String),
    #[error("{0} should be wrapped in brackets {{ ... }}")]
    Unwrapped(String),
    #[error("{0} nests more than {MAX_NESTING} levels deep")]
    TooDeep(String),
    #[error("{path} is not a JSONPath (RFC 9535): {reason}")]
    Path { path: String, reason: String },
}

/// Why an expression does not hold.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Unmet {
    NotYet(String),
    /// The first node that the path selects has the value, and a later one does not.
    Partly(String),
    Never(String),
}

impl Unmet {
    pub fn why(&self) -> &str {
        let (Self::NotYet(why) | Self::Partly(why) | Self::Never(why)) = self;
        why
    }
}

impl WaitFor {
    /// One expression, or a JSON array of them.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, WaitForError> {
        if !text.trim_start().starts_with('[') {
            return Ok(vec![Self::parse(text)?]);
        }
        let list: Vec<String> = serde_json::from_str(text).map_err(|_| WaitForError::List(text.to_owned()))?;
        if list.is_empty() {
            return Err(WaitForError::EmptyList);
        }
        list.iter().map(|text| Self::parse(text)).collect()
    }

    fn parse(text: &str) -> Result<Self, WaitForError> {
        let text = text.trim();
        let test = match text.split_once('=') {
            Some(("jsonpath", rest)) => parse_path(rest)?,
            Some(("condition", rest)) => {
                let (type_, status) = rest.split_once('=').unwrap_or((rest, "True"));
                if type_.is_empty() || status.is_empty() || status.contains('=') {
                    return Err(WaitForError::Condition(text.to_owned()));
                }
                Test::Condition { type_: type_.to_owned(), status: status.to_owned() }
            }
            _ => return Err(WaitForError::Prefix(text.to_owned())),
        };
        Ok(Self { text: text.to_owned(), test })
    }

    /// For `failIf`, where one node is enough: the part of the object that meets the expression.
    pub(super) fn matches<'a>(&self, object: &'a Object) -> Option<&'a Value> {
        match &self.test {
            Test::Condition { .. } => self.check(object).ok().and(self.condition(object)).map(|it| it.raw),
            Test::Path { path, value } => {
                check_generation(object, None).ok()?;
                path.query(object.value()).into_iter().find(|node| value.as_ref().is_none_or(|it| equals(node, it)))
            }
        }
    }

    pub(super) fn condition<'a>(&self, object: &'a Object) -> Option<Condition<'a>> {
        let Test::Condition { type_, .. } = &self.test else { return None };
        object.conditions().find(|condition| condition.type_.eq_ignore_ascii_case(type_))
    }

    pub(crate) fn check(&self, object: &Object) -> Result<(), Unmet> {
        match &self.test {
            Test::Condition { type_, status } => check_condition(object, type_, status),
            Test::Path { path, value } => check_path(object, path, value.as_deref()),
        }
    }
}

impl fmt::Display for WaitFor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn parse_path(text: &str) -> Result<Test, WaitForError> {
    if text.starts_with(['\'', '"']) {
        return Err(WaitForError::Quoted(text.to_owned()));
    }
    let (braced, rest) = split_braced(text)?;
    let value = match rest.strip_prefix('=') {
        None if rest.is_empty() => None,
        Some("") => return Err(WaitForError::MissingValue(braced.to_owned())),
        Some(value) if !value.starts_with('=') && !value.replace("==", "").contains('=') => Some(value.to_owned()),
        _ => return Err(WaitForError::Format(text.to_owned())),
    };
    let inner = braced.trim_start_matches('{').trim_end_matches('}').trim();
    let path = JsonPath::parse(&format!("${}", inner.strip_prefix('$').unwrap_or(inner)))
        .map_err(|error| WaitForError::Path { path: braced.to_owned(), reason: error.message().to_owned() })?;
    Ok(Test::Path { path, value })
}

/// Splits after the closing brace, so that no operator of a filter is taken for the start of the value.
fn split_braced(text: &str) -> Result<(&str, &str), WaitForError> {
    let (mut quote, mut escaped, mut depth) = (None, false, 0_usize);
    for (index, character) in text.char_indices().take_while(|_| text.starts_with('{')) {
        match (quote, character) {
            (Some(_), _) if escaped => escaped = false,
            (Some(_), '\\') => escaped = true,
            (Some(open), close) if open == close => quote = None,
            (None, '\'' | '"') => quote = Some(character),
            (None, '[' | '(') if depth == MAX_NESTING => return Err(WaitForError::TooDeep(text.to_owned())),
            (None, '[' | '(') => depth += 1,
            (None, ']' | ')') => depth = depth.saturating_sub(1),
            (None, '}') => return Ok(text.split_at(index + 1)),
            _ => {}
        }
    }
    Err(WaitForError::Unwrapped(text.to_owned()))
}

fn check_condition(object: &Object, type_: &str, wanted: &str) -> Result<(), Unmet> {
    let condition = object.conditions().find(|condition| condition.type_.eq_ignore_ascii_case(type_));
    check_generation(object, condition.and_then(|condition| condition.observed_generation))?;
    let Some(condition) = condition else {
        let others: Vec<_> = object.conditions().map(|condition| condition.type_).collect();
        return Err(Unmet::NotYet(match others.as_slice() {
            [] => "it has no conditions".to_owned(),
            others => format!("it has no such condition, only {}", others.join(", ")),
        }));
    };
    if condition.status.eq_ignore_ascii_case(wanted) {
        return Ok(());
    }
    Err(Unmet::NotYet(format!("found {condition}")))
}

/// With a value, every selected node must equal it. A filter says "any".
fn check_path(object: &Object, path: &JsonPath, wanted: Option<&str>) -> Result<(), Unmet> {
    check_generation(object, None)?;
    let nodes = path.query(object.value()).all();
    if nodes.is_empty() {
        return Err(Unmet::NotYet("the path selects nothing".to_owned()));
    }
    let Some(wanted) = wanted else { return Ok(()) };
    let Some((index, node)) = nodes.into_iter().enumerate().find(|(_, node)| !equals(node, wanted)) else {
        return Ok(());
    };
    let found = match node {
        Value::Array(_) => "the path selects a list, which equals no value".to_owned(),
        Value::Object(_) => "the path selects a map, which equals no value".to_owned(),
        _ if object.gvk().is("", "Secret") => "found another value".to_owned(),
        scalar => format!("found {:?}", plain(scalar)),
    };
    Err(match node {
        _ if index > 0 => Unmet::Partly(format!("{found} in node {} of those selected", index + 1)),
        Value::Array(_) | Value::Object(_) => Unmet::Never(found),
        _ => Unmet::NotYet(found),
    })
}

fn equals(node: &Value, wanted: &str) -> bool {
    match node {
        Value::Null if wanted == "<nil>" => true,
        Value::Array(_) | Value::Object(_) => false,
        scalar => plain(scalar) == wanted,
    }
}

/// Whether a path from elsewhere is cheap to parse.
pub(super) fn is_shallow(path: &str) -> bool {
    split_braced(&format!("{{{path}}}")).is_ok_and(|(_, rest)| rest.is_empty())
}

/// A string without its quotes, and anything else as JSON.
pub(crate) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn check_generation(object: &Object, of_condition: Option<i64>) -> Result<(), Unmet> {
    match (of_condition.or(workload::observed_generation(object)), object.generation()) {
        (Some(observed), Some(generation)) if observed < generation => {
            Err(Unmet::NotYet(format!("no controller has observed generation {generation} yet")))
        }
        _ => Ok(()),
    }
}
