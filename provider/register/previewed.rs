//! What a preview would do to the cluster, as the provider processes of a run tell it to each other.

use serde::{Deserialize, Serialize};

use super::{
    Contents, Register,
    journal::{Entry, Line},
};
use crate::{
    object::{Object, ObjectRef},
    ownership::declaration::{Declaration, Stage},
};

/// Of one resource.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Previewed {
    /// The trimmed copy of each object, after that of its last declaration.
    pub written: Vec<(Option<Object>, Object)>,
    pub patched: Vec<ObjectRef>,
    pub removed: Vec<ObjectRef>,
    pub is_partial: bool,
    /// The namespace of a Release that cannot be rendered yet.
    pub hidden: Option<String>,
}

impl Register {
    pub fn tell_previewed(&self, urn: &str, mut previewed: Previewed) {
        let Ok(urn) = urn.parse() else { return };
        // The journal is a file.
        let text = serde_json::to_string(&previewed.written).unwrap_or_default();
        if self.secrets.is_copied_in(&text) {
            previewed = Previewed { is_partial: true, ..Previewed::default() };
        }
        let declaration = Declaration::new(&urn, Stage::Read, Vec::new());
        let entry = Entry { destination: self.destination.clone(), declaration, previewed: Some(previewed) };
        self.contents.lock().append(&Line::Entry(entry.into()));
    }

    /// Each with whether its provider has this one's address. `None` if the others cannot be heard.
    pub fn previewed_elsewhere(&self) -> Option<Vec<(bool, Previewed)>> {
        let mut contents = self.contents.lock();
        let entries = contents.journal.as_mut()?.as_mut().ok()?.others().ok()?;
        Some(entries.filter_map(|it| Some((it.destination == self.destination, it.previewed.clone()?))).collect())
    }

    /// The resources that name an object, through this provider or another of the same address.
    pub fn declarers(&self, object: &ObjectRef) -> Vec<Declaration> {
        let mut contents = self.contents.lock();
        let mut found: Vec<_> = contents.own.values().filter(|it| it.names(object)).cloned().collect();
        if let Some(Ok(journal)) = contents.journal.as_mut() {
            let here = journal.others().into_iter().flatten().filter(|it| it.destination == self.destination);
            found.extend(here.map(|it| &it.declaration).filter(|it| it.names(object)).cloned());
        }
        found
    }

    /// The objects that the program has, through this provider or another of the same address.
    pub fn declared(&self, is_wanted: impl Fn(&ObjectRef) -> bool) -> Vec<ObjectRef> {
        let Contents { own, journal, .. } = &mut *self.contents.lock();
        let others = journal.as_mut().and_then(|it| it.as_mut().ok()?.others().ok()).into_iter().flatten();
        let others = others.filter(|it| it.destination == self.destination).map(|it| &it.declaration);
        let owners = own.values().chain(others).filter(|it| it.stage != Stage::Read && !it.is_patch);
        owners.flat_map(|it| &it.objects).filter(|it| is_wanted(it)).cloned().collect()
    }

    /// The URN of the resource that has an object through this provider.
    pub fn own_declarer(&self, object: &ObjectRef) -> Option<String> {
        let has = |it: &&Declaration| it.stage != Stage::Read && !it.is_patch && it.names(object);
        self.contents.lock().own.values().find(has).map(|it| it.urn.clone())
    }
}
