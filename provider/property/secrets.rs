//! Where the secrets in a value are.

use std::collections::BTreeMap;

use serde_json::Value;

use super::value;

/// Secret marks, apart from the value that they were on, so that they can be put on another of similar shape.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Secrets {
    #[default]
    None,
    Whole,
    Fields(BTreeMap<String, Secrets>),
    /// One for each item of a list that holds a secret.
    Items(Vec<Secrets>),
}

impl Secrets {
    /// As [`Self::outside`], but a mark on a whole map stays, for the entries that `given` may lack.
    pub fn where_absent(self, given: &Value) -> Self {
        match (self, given) {
            (marks, Value::Null) => marks,
            (Self::Fields(fields), Value::Object(_)) => Self::Fields(
                fields.into_iter().map(|(key, marks)| (key.clone(), marks.where_absent(&given[key]))).collect(),
            ),
            (Self::Whole, Value::Object(_)) => Self::Whole,
            _ => Self::None,
        }
    }

    pub fn of(wrapped: &Value) -> Self {
        match value::unwrapped(wrapped) {
            _ if value::is_secret(wrapped) => Self::Whole,
            inner if value::is_unknown(inner) => Self::None,
            Value::Object(map) => Self::of_fields(map.iter().map(|(key, item)| (key, Self::of(item)))),
            Value::Array(items) => {
                let items: Vec<_> = items.iter().map(Self::of).collect();
                if items.iter().all(|marks| *marks == Self::None) { Self::None } else { Self::Items(items) }
            }
            _ => Self::None,
        }
    }

    /// One mark, below the given keys.
    pub fn at(keys: &[&str]) -> Self {
        keys.iter().rev().fold(Self::Whole, |inner, key| Self::Fields([((*key).to_owned(), inner)].into()))
    }

    fn of_fields<'a>(fields: impl Iterator<Item = (&'a String, Self)>) -> Self {
        let marked = fields.filter(|(_, marks)| *marks != Self::None).map(|(key, marks)| (key.clone(), marks));
        Some(marked.collect::<BTreeMap<_, _>>()).filter(|it| !it.is_empty()).map_or(Self::None, Self::Fields)
    }

    /// The marks below one key.
    pub fn field(&self, key: &str) -> &Self {
        match self {
            Self::None => self,
            Self::Fields(fields) => fields.get(key).unwrap_or(&Self::None),
            Self::Whole | Self::Items(_) => &Self::Whole,
        }
    }

    /// Whether everything that `wanted` marks in `value` is marked here too.
    pub fn covers(&self, wanted: &Self, value: &Value) -> bool {
        match (self, wanted) {
            (Self::Whole, _) | (_, Self::None) => true,
            (_, Self::Fields(fields)) => fields.iter().all(|(key, it)| self.field(key).covers(it, &value[key])),
            (_, Self::Whole | Self::Items(_)) => value.is_null(),
        }
    }

    /// The marks on fields that `value` does not have.
    pub fn outside(&self, value: &Value) -> Self {
        match self {
            _ if value.is_null() => self.clone(),
            Self::Fields(fields) => {
                Self::of_fields(fields.iter().map(|(key, marks)| (key, marks.outside(&value[key]))))
            }
            _ => Self::None,
        }
    }

    /// The marks that `other` does not have in the very same place.
    pub fn without(&self, other: &Self) -> Self {
        match (self, other) {
            _ if self == other => Self::None,
            (Self::Fields(fields), Self::Fields(_)) => {
                Self::of_fields(fields.iter().map(|(key, marks)| (key, marks.without(other.field(key)))))
            }
            _ => self.clone(),
        }
    }

    pub fn union(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, marks) | (marks, Self::None) => marks,
            (Self::Fields(mut ours), Self::Fields(theirs)) => {
                for (key, marks) in theirs {
                    let merged = ours.remove(&key).unwrap_or_default().union(marks);
                    ours.insert(key, merged);
                }
                Self::Fields(ours)
            }
            _ => Self::Whole,
        }
    }

    /// The marks for a `changed` copy of the `original`: a list that differs is marked whole, since its items may
    /// have moved.
    pub fn carried_over(&self, original: &Value, changed: &Value) -> Self {
        match self {
            Self::Fields(fields) => Self::of_fields(
                fields.iter().map(|(key, marks)| (key, marks.carried_over(&original[key], &changed[key]))),
            ),
            Self::Items(_) if original != changed => Self::Whole,
            _ => self.clone(),
        }
    }

    /// Wraps what is marked. One secret in a list marks all of it, because a server can add to a list or reorder it.
    pub fn apply(&self, target: &mut Value) {
        self.wrap(target, false);
    }

    /// Wraps no more than was marked, for a value whose lists are as they were. Messages then mask no more either.
    pub fn apply_exactly(&self, target: &mut Value) {
        self.wrap(target, true);
    }

    fn wrap(&self, target: &mut Value, exactly: bool) {
        match (self, &mut *target) {
            (Self::None, _) => {}
            (Self::Fields(fields), Value::Object(map)) => {
                for (key, marks) in fields {
                    map.get_mut(key).into_iter().for_each(|item| marks.wrap(item, exactly));
                }
            }
            (Self::Items(marks), Value::Array(items)) if exactly && marks.len() == items.len() => {
                marks.iter().zip(items).for_each(|(marks, item)| marks.wrap(item, exactly));
            }
            _ => *target = value::secret(target.take()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{value::secret, *};

    #[test]
    fn marks_descend_through_maps_and_cover_whole_lists() {
        let marks = Secrets::of(&json!({"a": {"b": secret(json!("x")), "c": 1}, "env": [1, secret(json!(2))]}));
        let mut live = json!({"a": {"b": "x", "c": 1}, "env": [0, 1, 2], "status": {}});
        marks.apply(&mut live);
        assert_eq!(
            live,
            json!({"a": {"b": secret(json!("x")), "c": 1}, "env": secret(json!([0, 1, 2])), "status": {}})
        );
    }

    #[test]
    fn an_item_keeps_its_own_mark_only_while_its_list_is_unchanged() {
        let (given, plain) = (json!({"env": [1, secret(json!(2))]}), json!({"env": [1, 2]}));
        let marked = |mut copy: Value| {
            Secrets::of(&given).carried_over(&plain, &copy).apply_exactly(&mut copy);
            copy
        };
        assert_eq!(marked(plain.clone()), given);
        assert_eq!(marked(json!({"env": [2, 1]})), json!({"env": secret(json!([2, 1]))}));
    }
}
