//! The targets on a command line, in kubectl's forms.

use super::{Target, target::selector};
use crate::object::ObjectRef;

const FORMS: &str = "expected KIND/NAME or KIND NAME, such as deployment/api";

#[derive(clap::Args)]
pub struct Targets {
    /// Objects, as deployment/api or deployment api; all of a kind, as deployments; all in a namespace, as ns/shop; or
    /// a Helm release, as release/web
    #[arg(value_name = "KIND/NAME", required_unless_present_any = ["selector", "all_namespaces", "stack"])]
    words: Vec<String>,
    /// All that has these labels, such as app=web
    #[arg(short = 'l', long, value_name = "LABELS", value_parser = selector)]
    selector: Option<String>,
    /// In every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Every object and Helm release of a Pulumi stack, each in its provider's cluster [default: the selected stack]
    #[arg(short, long, value_name = "NAME", num_args = 0..=1, default_missing_value = "")]
    #[arg(conflicts_with_all = ["words", "selector", "all_namespaces", "namespace", "kubeconfig", "context", "cluster"])]
    pub(super) stack: Option<String>,
}

/// What gets one answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Aim {
    Named(Target),
    Listed(Listing),
    Object(ObjectRef),
    Release { namespace: String, name: String },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    /// `None` is every kind that can be unready.
    pub kind: Option<String>,
    pub labels: Option<String>,
    pub is_everywhere: bool,
}

impl Targets {
    pub(super) fn aims(&self) -> Result<Vec<Aim>, &'static str> {
        let listed = |kind: Option<&str>| {
            let kind = kind.filter(|it| *it != "all").map(str::to_owned);
            Aim::Listed(Listing { kind, labels: self.selector.clone(), is_everywhere: self.all_namespaces })
        };
        let Some((first, names)) = self.words.split_first() else { return Ok(vec![listed(None)]) };
        let words = if first.contains('/') {
            self.words.clone()
        } else if first.split(',').any(str::is_empty) {
            return Err(FORMS);
        } else if names.is_empty() {
            return Ok(first.split(',').map(|kind| listed(Some(kind))).collect());
        } else {
            first.split(',').flat_map(|kind| names.iter().map(move |name| format!("{kind}/{name}"))).collect()
        };
        let named = words.iter().map(|word| Target::parse(word).map(Aim::Named).ok_or(FORMS));
        let named: Vec<_> = named.collect::<Result<_, _>>()?;
        if self.all_namespaces {
            return Err("an object cannot be named in every namespace: leave out the name, or use -n in place of -A");
        }
        Ok(named.into_iter().chain(self.selector.is_some().then(|| listed(None))).collect())
    }
}

impl Aim {
    /// How an answer names it if it finds no object.
    pub fn target(&self) -> Target {
        let (kind, name) = match self {
            Self::Named(target) => return target.clone(),
            Self::Listed(Listing { kind: None, labels: Some(labels), .. }) => ("LabelSelector", labels.as_str()),
            Self::Listed(Listing { kind, .. }) => ("List", kind.as_deref().unwrap_or("all")),
            Self::Object(object) => (object.gvk.kind.as_str(), object.name.as_str()),
            Self::Release { name, .. } => ("Release", name.as_str()),
        };
        Target { kind: kind.to_owned(), name: name.to_owned() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_are_read_as_kubectl_reads_them() {
        for (line, all_namespaces, expected) in [
            ("deploy/web svc/web", false, Some("deploy/web svc/web")),
            ("deploy web api", false, Some("deploy/web deploy/api")),
            ("deploy,svc web", false, Some("deploy/web svc/web")),
            ("deploy,svc", true, Some("List/deploy List/svc")),
            ("", true, Some("List/all")),
            ("deploy web", true, None),
            ("deploy svc/web", false, None),
            ("deploy/web api", false, None),
            ("deploy/", false, None),
            ("deploy,", false, None),
        ] {
            let words = line.split_whitespace().map(str::to_owned).collect();
            let aims = Targets { words, selector: None, all_namespaces, stack: None }.aims().ok();
            let name = |it: &Aim| [it.target().kind, it.target().name].join("/");
            assert_eq!(aims.map(|it| Vec::from_iter(it.iter().map(name)).join(" ")).as_deref(), expected, "{line}");
        }
    }
}
