//! Whether an object that is referred to will be missing, and how sure that is.

use super::{
    Code, Forecast, Lookup, PlannedCluster, Proof,
    side_effects::{self, Maker},
};
use crate::{
    diagnosis::{reference::missing_object, wording::is_typo},
    object::{Object, ObjectRef},
    property::value::is_unknown_text,
    readiness::{Finding, Level},
};

/// What Pulumi adds to the name of an object that has none: a dash and this many hexadecimal digits.
const SUFFIX: usize = 8;

pub(super) struct Absence {
    maker: Option<Maker>,
    is_near_miss: bool,
}

impl Absence {
    /// Nothing if the maker excuses it.
    pub fn unless(maker: Option<Maker>, is_near_miss: bool) -> Option<Self> {
        let is_excused = maker == Some(Maker::Certain) || (maker == Some(Maker::Likely) && !is_near_miss);
        (!is_excused).then_some(Self { maker, is_near_miss })
    }

    /// `hint` is what the caller knows of a maker.
    pub fn of(
        cluster: &PlannedCluster<'_>,
        user: &Object,
        wanted: &ObjectRef,
        hint: impl FnOnce() -> Option<Maker>,
    ) -> Option<Self> {
        let planned = cluster.planned;
        if wanted.name.is_empty()
            || is_unknown_text(&wanted.name)
            || planned.change(wanted).is_some()
            || planned.is_blurred(wanted)
        {
            return None;
        }
        let is_absent = match cluster.read(wanted) {
            Lookup::Absent => true,
            Lookup::Found(_) | Lookup::Unknown => planned.is_removed(wanted),
        };
        if !is_absent || !(cluster.is_whole || planned.has_ended) {
            return None;
        }
        let is_hidden = !cluster.is_whole && planned.may_hide(wanted.namespace.as_deref());
        let unseen = match is_hidden || planned.is_vague(wanted) {
            true => Some(Maker::Likely),
            false if cluster.is_whole || planned.is_removed(wanted) => None,
            false => Some(Maker::Possible("a Release that cannot be rendered yet".to_owned())),
        };
        let maker = side_effects::creator(cluster, user, wanted).max(unseen).max(hint());
        let is_near_miss = maker != Some(Maker::Certain) && meant(cluster, wanted).is_some();
        Self::unless(maker, is_near_miss)
    }

    pub fn forecast(&self, user: &Object, code: Code, verb: &'static str, mut finding: Finding) -> Forecast {
        if let Some(Maker::Possible(maker)) = &self.maker {
            finding.next = finding.next.map(|next| format!("unless {maker} provides it: {next}"));
        }
        if self.maker.is_some() {
            finding.level = Level::Warning;
        }
        let proof = if self.is_near_miss { Proof::NearMiss } else { Proof::Absence };
        Forecast { proof, ..Forecast::new(user.reference(), code, verb, finding) }
    }
}

/// `needer` is such as `container "main"`.
pub(super) fn finding(cluster: &PlannedCluster<'_>, wanted: &ObjectRef, needer: &str) -> Finding {
    let beside = cluster.planned.of_kind(&wanted.gvk, wanted.namespace.as_deref());
    let finding = missing_object(&wanted.gvk.kind, &wanted.name, needer, beside.iter().map(|it| it.object.name()));
    let mut all = cluster.planned.all().map(|it| &it.object);
    let elsewhere =
        all.find(|it| it.kind() == wanted.gvk.kind && it.name() == wanted.name).and_then(|it| it.namespace());
    match (meant(cluster, wanted), elsewhere) {
        (Some(other), _) if is_autonamed(other, &wanted.name) => {
            finding.next(format!("use \"{other}\", by taking the name from that resource's metadata"))
        }
        (Some(other), _) => finding.next(format!("use \"{other}\", or create it in this namespace")),
        (None, Some(namespace)) => {
            finding.next(format!("create it in this namespace: the program has it in \"{namespace}\""))
        }
        (None, None) => finding,
    }
}

/// The name that this one is a slip for.
fn meant<'a>(cluster: &PlannedCluster<'a>, wanted: &ObjectRef) -> Option<&'a str> {
    let (namespace, gvk) = (wanted.namespace.as_deref(), &wanted.gvk);
    let is_meant = |it: &&Object| {
        (is_typo(it.name(), &wanted.name) || is_autonamed(it.name(), &wanted.name))
            && !cluster.planned.is_removed(&it.reference())
    };
    let declared = cluster.planned.of_kind(gvk, namespace).into_iter().map(|it| &*it.object).find(is_meant);
    declared
        .or_else(|| cluster.current(&gvk.api_version(), &gvk.kind, namespace)?.into_iter().find(is_meant))
        .map(Object::name)
}

fn is_autonamed(name: &str, base: &str) -> bool {
    let suffix = name.strip_prefix(base).and_then(|it| it.strip_prefix('-'));
    suffix.is_some_and(|it| it.len() == SUFFIX && it.chars().all(|it| it.is_ascii_hexdigit()))
}
