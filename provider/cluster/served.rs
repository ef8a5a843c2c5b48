//! An object outlives the API version that it was written in.

use super::{
    Cluster, DeleteOptions, Deletion, Error, decode,
    request::{Effect, Request, group_version_path},
};
use crate::{
    kinds::api_types::Retirement,
    object::{Gvk, Object, ObjectRef},
};

impl Cluster {
    /// `None` if the object is gone, or its whole kind.
    pub async fn get_in_any_version(&self, object: &ObjectRef) -> Result<Option<Object>, Error> {
        match self.get(object).await {
            Err(Error::UnknownKind(_)) => match self.in_served_version(object).await? {
                Some(served) => self.get(&served).await,
                None => Ok(None),
            },
            result => result,
        }
    }

    pub async fn delete_in_any_version(&self, object: &ObjectRef, options: &DeleteOptions) -> Result<Deletion, Error> {
        match self.delete(object, options).await {
            Err(Error::UnknownKind(_)) => match self.in_served_version(object).await? {
                Some(served) => self.delete(&served, options).await,
                None => Ok(Deletion::Absent),
            },
            result => result,
        }
    }

    /// The served versions of a kind's group. A failed request is not repeated.
    pub async fn versions_of_group(&self, gvk: &Gvk) -> Result<Vec<String>, Error> {
        let path = group_version_path(gvk)?;
        let path = path.rsplit_once('/').map_or(&*path, |(group, _)| group);
        let group: Object = decode(self.send(Request::get(path, Effect::SingleRead)?).await?.body())?;
        Ok(group.list_at("/versions").iter().filter_map(|it| it["version"].as_str()).map(str::to_owned).collect())
    }

    /// The same object in another version. `None` when the kind itself is gone.
    pub async fn in_served_version(&self, object: &ObjectRef) -> Result<Option<ObjectRef>, Error> {
        let (old, named) = (&object.gvk, Retirement::of(&object.gvk).and_then(|retirement| retirement.successor));
        let mut all = self.api_resources().await?.into_iter().map(|resource| resource.gvk);
        let found = all.find(|gvk| gvk != old && (gvk.is(&old.group, &old.kind) || Some(gvk) == named.as_ref()));
        Ok(found.map(|gvk| ObjectRef { gvk, ..object.clone() }))
    }
}
