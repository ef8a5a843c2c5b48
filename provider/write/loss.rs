//! What the user is told of a delete that would lose data.

use std::fmt;

use super::{contents::Contents, delete::Removal};
use crate::{
    object::{
        ObjectRef,
        annotation::{ALLOW_DATA_LOSS, RESOURCE_POLICY},
    },
    ownership::contents::{Keeper, Stack, is_claim},
    property::Urn,
    report::shell_word,
    terminal::some_lines,
};

const MOST_NAMED: usize = 10;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Loss(String);

impl Loss {
    pub(super) fn of_contents(container: &ObjectRef, found: &Contents, context: &Removal<'_>, urn: &Urn) -> Self {
        let keep = match context.release {
            Some(_) => annotate(container, RESOURCE_POLICY, "keep"),
            None => format!("pulumi state delete {}", shell_word(urn.as_str())),
        };
        let own = match found.kept.iter().any(|(keeper, _)| keeper.stack() != Stack::Other) && !context.is_side_effect {
            true => {
                "\n         if this stack is about to delete them, run again with --continue-on-error, and then once more"
            }
            false => "",
        };
        Self(format!(
            "{} is not deleted, because that would also delete:{}\n  \
             next:  move or delete those first, or leave it in the cluster: {keep}{own}\n         {}",
            Subject(container, context),
            listed(found),
            to_allow(container)
        ))
    }

    pub(super) fn of_claims(object: &ObjectRef, claims: &[ObjectRef], context: &Removal<'_>) -> Self {
        let (effect, keep) = match (is_claim(&object.gvk), context.release) {
            (true, Some(_)) => {
                (" its volume".to_owned(), format!(", or keep it: {}", annotate(object, RESOURCE_POLICY, "keep")))
            }
            (true, None) => (" its volume".to_owned(), String::new()),
            (false, _) => (format!(":{}", some_lines("\n    ", claims, MOST_NAMED)), String::new()),
        };
        Self(format!(
            "{} is not deleted as a side effect of this change, because that would also delete{effect}\n  \
             next:  undo the change that replaces, renames or drops it{keep}\n         {}",
            Subject(object, context),
            to_allow(object)
        ))
    }
}

/// A line for each.
pub(super) fn listed(found: &Contents) -> String {
    let mut kept: Vec<_> = found.kept.iter().collect();
    // The records of a long history would crowd out what they describe.
    kept.sort_by_key(|(keeper, it)| {
        matches!(keeper, Keeper::Release { .. }) && it.name.starts_with("sh.helm.release.")
    });
    some_lines("\n    ", kept.iter().map(|(keeper, object)| format!("{object}, {keeper}")), MOST_NAMED)
}

fn to_allow(object: &ObjectRef) -> String {
    format!(
        "to accept the loss, set PULUMI_K8S_ALLOW_DATA_LOSS=true, or run: {}",
        annotate(object, ALLOW_DATA_LOSS, "true")
    )
}

fn annotate(object: &ObjectRef, key: &str, value: &str) -> String {
    let namespace = object.namespace.as_ref().map(|it| format!("-n {it} ")).unwrap_or_default();
    let kind = format!("{}.{}", object.gvk.kind.to_lowercase(), object.gvk.group);
    format!("kubectl {namespace}annotate {} {} {key}={value}", kind.trim_end_matches('.'), shell_word(&object.name))
}

struct Subject<'a>(&'a ObjectRef, &'a Removal<'a>);

impl fmt::Display for Subject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0)?;
        self.1.release.map_or(Ok(()), |id| write!(f, " of the Helm release {id:?}"))
    }
}
