//! How the API server holds the fields of built-in kinds, from the table that `tools/api-types` generates.
//!
//! A line is `kind <apiVersion>/<Kind> <type> [key=value]…` or `type <name> [<field>:<shape>[,<option>]…]…`. A shape
//! is `scalar`, `quantity`, `amount`, `bytes`, `any`, a type's name, or another shape after `[` (list) or `{` (map).
//! A line `recent <type> <field>…` has the fields that the oldest Kubernetes that is tested lacks.

use std::{
    collections::HashMap,
    sync::{LazyLock, OnceLock},
};

use crate::object::Gvk;

/// The second file has the versions that Kubernetes has deleted from its source.
const TABLES: [&str; 3] =
    [include_str!("api_types.txt"), include_str!("api_types_removed.txt"), include_str!("api_types_recent.txt")];

static KINDS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| lines("kind ").collect());
static RECENT: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| lines("recent ").collect());
static TYPES: LazyLock<HashMap<&str, Type>> =
    LazyLock::new(|| lines("type ").map(|(name, text)| (name, Type { name, text, fields: OnceLock::new() })).collect());

fn lines(keyword: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let entries = TABLES.into_iter().flat_map(str::lines).filter_map(move |line| line.strip_prefix(keyword));
    entries.map(|entry| entry.split_once(' ').unwrap_or((entry, "")))
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Scalar,
    Quantity,
    /// A quantity that the server rounds up to thousandths.
    Amount,
    /// Base64 text.
    Bytes,
    /// Nothing is known of it, as with a custom resource.
    Any,
    /// A whole custom resource, of which only the metadata is known.
    Custom,
    List(&'static str),
    Map(&'static str),
    Struct(&'static Type),
}

impl Shape {
    /// `Any` for a kind that is not built in.
    pub fn of(gvk: &Gvk) -> Self {
        KINDS.get(&*gvk.to_string()).and_then(|entry| entry.split(' ').next()).map_or(Self::Any, Self::parse)
    }

    fn parse(text: &'static str) -> Self {
        match (text, text.split_at_checked(1)) {
            ("scalar", _) => Self::Scalar,
            ("quantity", _) => Self::Quantity,
            ("amount", _) => Self::Amount,
            ("bytes", _) => Self::Bytes,
            (_, Some(("[", item))) => Self::List(item),
            (_, Some(("{", item))) => Self::Map(item),
            _ => TYPES.get(text).map_or(Self::Any, Self::Struct),
        }
    }

    /// The shape of a list's items.
    pub fn item(self) -> Self {
        match self {
            Self::List(item) => Self::parse(item),
            _ => Self::Any,
        }
    }

    /// A field of a struct or an entry of a map. `None` only for a field that a struct does not have.
    pub fn field(self, key: &str) -> Option<Field> {
        match self {
            Self::Struct(type_) => type_.fields().iter().find(|field| field.name == key).copied(),
            Self::Map(item) => Some(Field { shape: Self::parse(item), ..Field::OPAQUE }),
            Self::Custom if key == "metadata" => Self::of(&Gvk::new("v1", "Pod")).field(key),
            _ => Some(Field::OPAQUE),
        }
    }
}

/// What becomes of a field that is `false`, `0`, `""` or empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zero {
    /// It differs from an absent field.
    Distinct,
    /// It is the same as an absent field, and the server leaves it out.
    Omitted,
    /// It is the same as an absent field, and the server writes it out.
    Written,
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: &'static str,
    pub shape: Shape,
    pub zero: Zero,
    /// A list that is merged by this key of its items, or by the items themselves when the key is empty.
    pub merge_key: Option<&'static str>,
    /// A union, such as a volume: the keys that a patch does not name are cleared.
    pub retain_keys: bool,
}

impl Field {
    pub const OPAQUE: Self =
        Self { name: "", shape: Shape::Any, zero: Zero::Distinct, merge_key: None, retain_keys: false };

    /// A whole object.
    pub fn root(gvk: &Gvk) -> Self {
        let shape = Shape::of(gvk);
        Self { shape: if matches!(shape, Shape::Any) { Shape::Custom } else { shape }, ..Self::OPAQUE }
    }

    /// A field of this struct, or an entry of this map.
    pub fn child(self, key: &str) -> Self {
        self.shape.field(key).unwrap_or(Self::OPAQUE)
    }

    /// A map or a keyed list, whose entries can come and go one by one.
    pub fn is_collection(self) -> bool {
        matches!(self.shape, Shape::Map(_)) || self.merge_key.is_some()
    }

    /// An item of this list.
    pub fn item(self) -> Self {
        Self { shape: self.shape.item(), merge_key: None, ..self }
    }

    fn parse(text: &'static str) -> Option<Self> {
        let (name, rest) = text.split_once(':')?;
        let mut options = rest.split(',');
        let mut field = Self { name, shape: Shape::parse(options.next()?), zero: Zero::Written, ..Self::OPAQUE };
        for option in options {
            match option {
                "optional" => field.zero = Zero::Distinct,
                "omitempty" => field.zero = Zero::Omitted,
                "retainKeys" => field.retain_keys = true,
                _ => field.merge_key = option.strip_prefix("merge="),
            }
        }
        Some(field)
    }
}

pub struct Type {
    name: &'static str,
    text: &'static str,
    fields: OnceLock<Vec<Field>>,
}

impl Type {
    /// Without its group and version, as in `PodSpec`.
    pub fn name(&self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or(self.name)
    }

    pub fn is_recent(&self, field: &str) -> bool {
        RECENT.get(self.name).is_some_and(|all| all.split(' ').any(|it| it == field))
    }

    pub fn fields(&self) -> &[Field] {
        self.fields.get_or_init(|| self.text.split(' ').filter_map(Field::parse).collect())
    }
}

/// Only the name, because types refer to themselves.
impl std::fmt::Debug for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

/// The end of an alpha or beta version. Releases are minor versions of Kubernetes 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Retirement {
    pub deprecated: u32,
    pub removed: u32,
    pub successor: Option<Gvk>,
}

impl Retirement {
    pub fn of(gvk: &Gvk) -> Option<Self> {
        let entry = KINDS.get(&*gvk.to_string())?;
        let value = |key: &str| entry.split(' ').find_map(|word| word.strip_prefix(key)?.strip_prefix('='));
        let (deprecated, removed) = (value("deprecated")?.parse().ok()?, value("removed")?.parse().ok()?);
        let named =
            value("successor").and_then(|it| it.rsplit_once('/')).map(|(version, kind)| Gvk::new(version, kind));
        let stable = Some(Gvk { version: "v1".to_owned(), ..gvk.clone() }).filter(is_built_in);
        // A successor can have been retired in its turn.
        let later = named.as_ref().filter(|next| *next != gvk).and_then(Self::of).and_then(|next| next.successor);
        Some(Self { deprecated, removed, successor: later.or(named).or(stable) })
    }
}

/// All that a built-in kind has had in its group.
pub fn versions(gvk: &Gvk) -> Vec<&'static str> {
    let version = |key: &&'static str| {
        let rest = key.strip_prefix(gvk.group.as_str())?.strip_prefix('/')?;
        rest.strip_suffix(gvk.kind.as_str())?.strip_suffix('/')
    };
    KINDS.keys().filter_map(version).collect()
}

pub fn is_built_in(gvk: &Gvk) -> bool {
    KINDS.contains_key(&*gvk.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_tells_which_zero_values_matter() {
        let spec = Shape::of(&Gvk::new("v1", "Pod")).field("spec").unwrap().shape;
        assert_eq!(spec.field("hostNetwork").unwrap().zero, Zero::Omitted);
        assert_eq!(spec.field("automountServiceAccountToken").unwrap().zero, Zero::Distinct);
        assert_eq!(spec.field("containers").unwrap().merge_key, Some("name"));
        assert!(spec.field("replicas").is_none());
    }

    #[test]
    fn every_shape_in_the_table_is_defined() {
        for (name, text) in lines("type ") {
            for field in text.split_whitespace() {
                let shape = field.split([':', ',']).nth(1).unwrap().trim_start_matches(['[', '{']);
                assert!(shape == "any" || !matches!(Shape::parse(shape), Shape::Any), "{name} {field}");
            }
        }
    }

    #[test]
    fn a_retired_version_names_its_living_successor() {
        let successor =
            |version, kind| Retirement::of(&Gvk::new(version, kind)).unwrap().successor.map(|it| it.to_string());
        assert_eq!(successor("policy/v1beta1", "PodDisruptionBudget").unwrap(), "policy/v1/PodDisruptionBudget");
        assert_eq!(successor("extensions/v1beta1", "Ingress").unwrap(), "networking.k8s.io/v1/Ingress");
        assert_eq!(successor("policy/v1beta1", "PodSecurityPolicy"), None);
        assert_eq!(Retirement::of(&Gvk::new("apps/v1", "Deployment")), None);
        for (kind, _) in lines("kind ") {
            let (version, kind) = kind.rsplit_once('/').unwrap();
            let retirement = Retirement::of(&Gvk::new(version, kind));
            assert!(retirement.is_none_or(|it| it.deprecated <= it.removed), "{version}/{kind}");
        }
    }
}
