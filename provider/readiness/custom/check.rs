//! The small language of the catalogue. `catalogue/README.md` describes it.

use serde::Deserialize;
use serde_json::Value;
use serde_json_path::JsonPath;

use super::{Sign, field_name};
use crate::{object::Object, property::value::is_unknown, readiness::wait_for::plain};

#[derive(Debug, thiserror::Error)]
#[error("{path} is not a JSONPath: {source}")]
pub struct PathError {
    path: String,
    source: serde_json_path::ParseError,
}

/// Such as `.status.phase`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Path {
    pub text: String,
    parsed: JsonPath,
}

impl TryFrom<String> for Path {
    type Error = PathError;

    fn try_from(text: String) -> Result<Self, PathError> {
        match JsonPath::parse(&format!("${text}")) {
            Ok(parsed) => Ok(Self { text, parsed }),
            Err(source) => Err(PathError { path: text, source }),
        }
    }
}

impl Path {
    /// Null and the empty string count as absent.
    pub fn select<'a>(&self, object: &'a Object) -> Vec<&'a Value> {
        self.parsed.query(object.value()).into_iter().filter(|node| !node.is_null() && **node != "").collect()
    }

    pub fn first<'a>(&self, object: &'a Object) -> &'a Value {
        self.select(object).first().copied().unwrap_or(&Value::Null)
    }

    /// Whether a preview does not know the field, or one on the way to it.
    pub fn is_unknown(&self, object: &Object) -> bool {
        let mut way = self.text.split('.').skip(1).scan(object.value(), |node, key| {
            *node = node.get(key)?;
            Some(*node)
        });
        way.any(is_unknown)
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub enum Check {
    /// `Ready`, `Synced=False` or `Ready=False/Denied|Failed`.
    Condition {
        type_: String,
        status: String,
        reasons: Vec<String>,
    },
    /// `.status.url` for any value, or `.status.phase = Ready|Bound`.
    Field {
        path: Path,
        values: Vec<String>,
    },
    /// `.status.readyReplicas >= .spec.replicas`, of numbers or timestamps. What is absent is 0.
    AtLeast(Path, Path),
    /// `.status.seen differs from .spec.wanted`. It does not hold if either is absent.
    Differs(Path, Path),
    Not(Box<Check>),
    /// Two checks with `and` between them.
    Both(Box<Check>, Box<Check>),
}

impl TryFrom<String> for Check {
    type Error = PathError;

    fn try_from(text: String) -> Result<Self, PathError> {
        let alternatives = |list: &str| list.split('|').filter(|it| !it.is_empty()).map(str::to_owned).collect();
        let path = |text: &str| Path::try_from(text.to_owned());
        if let Some((first, second)) = text.split_once(" and ") {
            return Ok(Self::Both(Box::new(first.to_owned().try_into()?), Box::new(second.to_owned().try_into()?)));
        }
        if let Some(check) = text.strip_prefix("not ") {
            return Ok(Self::Not(Box::new(check.to_owned().try_into()?)));
        }
        if let Some((left, right)) = text.split_once(" differs from ") {
            return Ok(Self::Differs(path(left)?, path(right)?));
        }
        if !text.starts_with('.') {
            let (type_, rest) = text.split_once('=').unwrap_or((&text, "True"));
            let (status, reasons) = rest.split_once('/').unwrap_or((rest, ""));
            return Ok(Self::Condition { type_: type_.into(), status: status.into(), reasons: alternatives(reasons) });
        }
        if let Some((left, right)) = text.split_once(" >= ") {
            return Ok(Self::AtLeast(path(left)?, path(right)?));
        }
        let (left, values) = text.split_once(" = ").unwrap_or((&text, ""));
        Ok(Self::Field { path: path(left)?, values: alternatives(values) })
    }
}

impl Check {
    /// What shows that it holds, of any node.
    pub(super) fn met(&self, object: &Object) -> Option<Sign> {
        self.examine(object).into_iter().find_map(|(holds, sign)| holds.then_some(sign))
    }

    /// What shows that it does not hold, unless it does of every node.
    pub(super) fn unmet(&self, object: &Object) -> Option<Sign> {
        self.examine(object).into_iter().find_map(|(holds, sign)| (!holds).then_some(sign))
    }

    /// Never empty: what is absent does not hold.
    fn examine(&self, object: &Object) -> Vec<(bool, Sign)> {
        let allows = |list: &[String], text: &str| list.is_empty() || list.iter().any(|it| it == text);
        match self {
            Self::Condition { type_, status, reasons } => vec![match object.condition(type_) {
                Some(it) => (it.status == status && allows(reasons, it.reason), Sign::of_condition(&it)),
                None => (false, Sign::of_missing(type_)),
            }],
            Self::Field { path, values } => match path.select(object) {
                nodes if nodes.is_empty() => {
                    vec![(false, Sign::new(format!("it has no {}", field_name(&path.text)), false))]
                }
                nodes => {
                    let examine = |node| (allows(values, &plain(node)), Sign::of_field(object, &path.text, node));
                    nodes.into_iter().map(examine).collect()
                }
            },
            Self::Both(first, second) => match second.unmet(object) {
                Some(sign) => vec![(false, sign)],
                None => first.examine(object),
            },
            Self::Not(check) => {
                let examined = check.examine(object).into_iter().max_by_key(|(holds, _)| *holds);
                examined.map(|(holds, sign)| (!holds, sign)).into_iter().collect()
            }
            Self::Differs(left, right) => {
                let [one, other] = [left, right].map(|it| without_zeros(it.first(object)));
                let said = format!("its {} is not yet that of its {}", field_name(&left.text), field_name(&right.text));
                vec![(one.zip(other).is_some_and(|(one, other)| one != other), Sign::new(said, false))]
            }
            Self::AtLeast(left, right) => {
                let (have, wanted) = (left.first(object), right.first(object));
                if let Some((have, wanted)) = have.as_str().zip(wanted.as_str()) {
                    let said = format!("its {} is before its {}", field_name(&left.text), field_name(&right.text));
                    return vec![(have >= wanted, Sign::new(said, false))];
                }
                let [have, wanted] = [have, wanted].map(|it| it.as_i64().unwrap_or(0));
                let said = format!("its {} is {have} of {wanted}", field_name(&left.text));
                vec![(have >= wanted && !super::has_no_status(object), Sign::new(said, false))]
            }
        }
    }
}

/// An operator that copies a part of the spec into the status drops some of Go's zero values, and adds others.
fn without_zeros(value: &Value) -> Option<Value> {
    let kept = match value {
        Value::Object(fields) => {
            Value::Object(fields.iter().filter_map(|(key, it)| Some((key.clone(), without_zeros(it)?))).collect())
        }
        Value::Array(items) => items.iter().filter_map(without_zeros).collect(),
        other => other.clone(),
    };
    (!super::is_zero(&kept)).then_some(kept)
}
