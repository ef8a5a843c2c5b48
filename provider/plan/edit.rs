//! What an update sends, so that it changes what the program changed and nothing else.

use serde_json::Value;

use super::{drift, placeholder, state::State};
use crate::{
    fields::{
        derived,
        merge::merge_list,
        pairing::{Part, contains, is_blank, items, locate, parts},
        prune::{assemble, remove_paths},
    },
    kinds::{api_types::Field, replacement},
    object::{Object, annotation::REMOVE_DRIFT},
    ownership::{additions::additions, field_set::Reach, is_ours, owning_entries},
    property::PropertyPath,
};

pub struct Edit {
    /// The inputs, with the live value or with nothing where theirs would undo what admission or others have done.
    pub body: Object,
    /// Fields of the live object that go although the program never had them.
    pub discarded: Vec<PropertyPath>,
}

pub struct Editor<'a> {
    pub old: &'a State,
    pub manager: &'a str,
    pub is_patch: bool,
    /// For an apply, in which a field that is left out stays with its owner.
    pub is_server_side: bool,
    pub ignored: &'a [PropertyPath],
}

impl Editor<'_> {
    pub fn edit(&self, new: &Object, live: &Object) -> Edit {
        let mut discarded = derived::stale(&self.old.inputs, new, live);
        if self.is_patch {
            return Edit { body: new.clone(), discarded };
        }
        discarded.extend(unwanted(new, live, self.ignored));
        let mut rest = live.clone();
        remove_paths(rest.value_mut(), &discarded);

        let gvk = new.gvk();
        let mut immutable = replacement::expected_fields(live, new);
        if self.old.is_admitted {
            immutable.extend([replacement::added_fields(&gvk), replacement::refused_fields(&gvk)].concat());
        }
        let builder = BodyBuilder {
            editor: self,
            new,
            live: &rest,
            placeholders: placeholder::filled(new, &rest, self.old).into_iter().map(|it| it.in_inputs).collect(),
            immutable,
            holds_data: replacement::holds(&gvk).is_some(),
        };
        let seen = drift::applied_to(new, &rest, self.old);
        let others = [self.old.declared(), &seen, &rest, &self.old.live].map(Object::value);
        let body = builder.visit(new.value(), others, Field::root(&gvk), &PropertyPath::default());
        Edit { body: body.unwrap_or_default().into(), discarded }
    }
}

/// What people have added to `live`, if the program asks for that to be removed and the server would let it be.
pub fn unwanted(new: &Object, live: &Object, ignored: &[PropertyPath]) -> Vec<PropertyPath> {
    if !new.flag(REMOVE_DRIFT) {
        return Vec::new();
    }
    let gvk = new.gvk();
    let fixed =
        [replacement::expected_fields(live, new), replacement::added_fields(&gvk), replacement::refused_fields(&gvk)];
    let stays = |path: &PropertyPath| {
        fixed.iter().flatten().chain(ignored).any(|it| it.covers(path) || it.below(path).is_some())
    };
    additions(new, live).into_iter().map(|addition| addition.path).filter(|path| !stays(path)).collect()
}

/// The merge key of a list that is a set of plain values, or whose items have names.
fn evident_key(ours: &[Value], theirs: &[Value]) -> Option<&'static str> {
    let all = |holds: fn(&Value) -> bool| ours.iter().chain(theirs).all(holds);
    all(|item| item["name"].is_string()).then_some("name").or_else(|| all(|item| !item.is_object()).then_some(""))
}

struct BodyBuilder<'a> {
    editor: &'a Editor<'a>,
    new: &'a Object,
    live: &'a Object,
    placeholders: Vec<PropertyPath>,
    immutable: Vec<PropertyPath>,
    holds_data: bool,
}

impl BodyBuilder<'_> {
    /// `seen` is `new` with the drift in it, and `stored` the live value at the last write or refresh.
    fn visit(&self, new: &Value, others: [&Value; 4], field: Field, path: &PropertyPath) -> Option<Value> {
        let [declared, seen, live, stored] = others;
        if new == live {
            return Some(new.clone());
        }
        let is_server_side = self.editor.is_server_side;
        let owners = self.owners(path);
        let is_theirs = !owners.is_empty() && owners.iter().all(|(is_ours, _)| !is_ours);
        let as_it_is = || Some(live.clone()).filter(|live| !(live.is_null() || (is_server_side && is_theirs)));
        if self.placeholders.contains(path) {
            return as_it_is();
        }
        let is_atomic = match new {
            Value::Object(_) => {
                !is_blank(new) && !owners.is_empty() && owners.iter().all(|(_, it)| *it == Reach::Whole)
            }
            Value::Array(_) => {
                field.merge_key.is_none() && !(is_server_side && owners.iter().any(|(_, it)| *it == Reach::Within))
            }
            _ => true,
        };
        if new == declared && (is_atomic || live.is_null()) {
            let is_immutable = self.immutable.iter().any(|it| it.covers(path)) && (self.holds_data || seen == new);
            let is_by_admission = self.editor.old.is_admitted && stored == live;
            let is_by_others = owners.iter().any(|(is_ours, _)| !is_ours);
            let is_extended = !live.is_null() && contains(live, new, field) && (is_by_others || is_by_admission);
            if is_immutable || is_extended {
                return as_it_is();
            }
        }
        // The server tracks this list of a custom resource item by item, which a merge patch would not.
        if let (Value::Array(ours), Value::Array(theirs), true) = (new, live, is_atomic)
            && owners.iter().any(|(is_ours, reach)| !is_ours && *reach == Reach::Within)
            && let Some(key) = evident_key(ours, theirs)
        {
            return Some(merge_list(items(declared), ours, theirs, Field { merge_key: Some(key), ..field }).into());
        }
        // An atomic value is sent whole, so it has to carry what has been filled in.
        if is_atomic && (new.is_object() || new.is_array()) {
            return Some(self.with_placeholders_filled(new, live, field, path));
        }
        if is_atomic {
            return Some(new.clone());
        }
        let parts = parts(new, others, field).into_iter().filter_map(|Part { segment, field, value, others }| {
            let value = self.visit(value, others, field, &path.join(segment.clone()))?;
            Some((segment, value))
        });
        Some(assemble(new, parts))
    }

    fn with_placeholders_filled(&self, new: &Value, live: &Value, field: Field, path: &PropertyPath) -> Value {
        if self.placeholders.contains(path) {
            return live.clone();
        }
        if !self.placeholders.iter().any(|it| path.covers(it)) {
            return new.clone();
        }
        let filled = parts(new, [live], field).into_iter().map(|Part { segment, field, value, others: [live] }| {
            let value = self.with_placeholders_filled(value, live, field, &path.join(segment.clone()));
            (segment, value)
        });
        assemble(new, filled)
    }

    /// For each owner of a field of the inputs: whether it is this resource, and how it owns the field.
    fn owners(&self, path: &PropertyPath) -> Vec<(bool, Reach)> {
        let in_live = locate(path, self.new.value(), self.live.value(), Field::root(&self.new.gvk()));
        let entries = in_live.filter(|it| !it.0.is_empty()).map(|it| owning_entries(self.live, self.live.value(), &it));
        entries.into_iter().flatten().map(|(entry, reach)| (is_ours(entry, self.editor.manager), reach)).collect()
    }
}
