//! Several objects that get one answer: a namespace, a list of them, a Helm release or a stack.

use super::{
    Aim, Inspector, Members, Target, TargetError,
    aim::Listing,
    answer::State,
    members, release,
    target::{is_release, resource},
};
use crate::{
    cluster::Query,
    object::{Object, ObjectRef},
};

/// What the command line names.
pub enum Subject {
    One(Object),
    Many(Group),
}

pub struct Group {
    /// Such as `Namespace shop`.
    pub title: String,
    pub api_version: Option<&'static str>,
    pub namespace: Option<String>,
    pub target: Target,
    /// What is wrong with the whole, whatever its members say.
    pub fault: Option<(State, String)>,
    pub members: Members,
}

impl Inspector {
    /// A Namespace stands for its content only `with_content`.
    pub async fn subject(&self, aim: &Aim, with_content: bool) -> Result<Subject, TargetError> {
        let namespace = self.cluster.default_namespace();
        let object = match aim {
            Aim::Listed(listing) => return self.listing(listing, aim.target()).await.map(Subject::Many),
            Aim::Release { namespace, name } => return self.release(namespace, name).await.map(Subject::Many),
            Aim::Named(target) if is_release(&target.kind, &self.served) => {
                return self.release(namespace, &target.name).await.map(Subject::Many);
            }
            Aim::Named(target) => self.read(target.reference(&self.served, namespace)?).await?,
            Aim::Object(object) => return self.read(self.as_served(object)).await.map(Subject::One),
        };
        if !(with_content && object.gvk().is("", "Namespace")) || object.is_terminating() {
            return Ok(Subject::One(object));
        }
        Ok(Subject::Many(Group {
            title: object.reference().to_string(),
            api_version: Some("v1"),
            namespace: None,
            target: Target::of(&object),
            fault: None,
            members: members::list(&self.cluster, &self.served, Some(object.name()), None).await?,
        }))
    }

    /// In another version, if the cluster has been upgraded beyond this one.
    fn as_served(&self, object: &ObjectRef) -> ObjectRef {
        let mut versions = self.served.iter().filter(|it| it.gvk.is(&object.gvk.group, &object.gvk.kind));
        let served = versions.clone().find(|it| it.gvk == object.gvk).or(versions.next());
        ObjectRef { gvk: served.map_or(&object.gvk, |it| &it.gvk).clone(), ..object.clone() }
    }

    async fn read(&self, object: ObjectRef) -> Result<Object, TargetError> {
        match self.cluster.get(&object).await {
            Err(error) if error.is_unknown_kind() => Err(TargetError::Absent(object)),
            read => read?.ok_or(TargetError::Absent(object)),
        }
    }

    /// Releases are groups themselves, so a list of them is as many targets.
    pub async fn expand(&self, aim: Aim) -> Vec<Aim> {
        let Aim::Listed(Listing { kind: Some(kind), labels, is_everywhere }) = &aim else { return vec![aim] };
        if !is_release(kind, &self.served) {
            return vec![aim];
        }
        let namespace = (!is_everywhere).then(|| self.cluster.default_namespace());
        match release::names(&self.cluster, namespace, labels.as_deref()).await {
            Ok(names) if !names.is_empty() => {
                names.into_iter().map(|(namespace, name)| Aim::Release { namespace, name }).collect()
            }
            // Its answer says why.
            _ => vec![aim],
        }
    }

    async fn listing(&self, listing: &Listing, target: Target) -> Result<Group, TargetError> {
        let (kind, labels) = (listing.kind.as_deref(), listing.labels.as_deref());
        let mut namespace = (!listing.is_everywhere).then(|| self.cluster.default_namespace());
        let mut members = Members::default();
        match kind {
            None => members = members::list(&self.cluster, &self.served, namespace, labels).await?,
            Some(kind) if is_release(kind, &self.served) => {
                drop(release::names(&self.cluster, namespace, labels).await?)
            }
            Some(kind) => {
                let resource = resource(kind, &self.served)?;
                namespace = namespace.filter(|_| resource.namespaced);
                let query = Query { labels: listing.labels.clone(), ..Query::new(resource.gvk.clone(), namespace) };
                self.cluster.list(&query, |object| members.objects.push(object)).await?;
            }
        }
        if members.objects.is_empty() && members.notes.is_empty() {
            let place = namespace.map_or("the cluster".to_owned(), |it| format!("namespace \"{it}\""));
            return Err(TargetError::Nothing(format!("nothing in {place} matches it")));
        }
        let chosen: Vec<_> = kind.into_iter().chain(labels).collect();
        let chosen = if chosen.is_empty() { "of everything".to_owned() } else { chosen.join(" ") };
        Ok(Group {
            title: format!("Selection {chosen} in {}", namespace.unwrap_or("the cluster")),
            api_version: None,
            namespace: namespace.map(str::to_owned),
            target,
            fault: None,
            members,
        })
    }

    async fn release(&self, namespace: &str, name: &str) -> Result<Group, TargetError> {
        let absent = || TargetError::Nothing(format!("namespace \"{namespace}\" has no such Helm release"));
        let record = release::latest(&self.cluster, namespace, name).await?.ok_or_else(absent)?;
        let state = match record.status.as_str() {
            "deployed" => None,
            "uninstalled" => return Err(absent()),
            "failed" => Some(State::Failed),
            _ => Some(State::NotReady),
        };
        Ok(Group {
            title: format!("Helm release {namespace}/{name}"),
            api_version: Some("helm.sh/v3"),
            namespace: Some(namespace.to_owned()),
            target: Target { kind: "Release".to_owned(), name: name.to_owned() },
            fault: state.map(|it| (it, format!("its revision {} has the status {}", record.revision, record.status))),
            members: release::members(&self.cluster, namespace, &record).await?,
        })
    }
}

impl Subject {
    /// Helm is still at work on it, so that its objects may be those of before.
    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Many(Group { fault: Some((State::NotReady, _)), .. }))
    }
}
