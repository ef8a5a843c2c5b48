//! What `review` and the providers of its preview say to each other, as a line of JSON each.

use std::{collections::BTreeSet, path::PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Finding,
    steps::{Deletion, Outline},
};
use crate::object::ObjectRef;

/// It changes with any of these types.
pub const PROTOCOL: u32 = 1;

/// How the engine has started a plugin, for `review` to start it again as its own child.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub protocol: u32,
    pub executable: PathBuf,
    pub directory: PathBuf,
    pub variables: Vec<(String, String)>,
    pub engine_address: String,
}

/// In the order in which they are asked, once the engine has ended.
#[derive(Serialize, Deserialize)]
pub enum Question {
    /// Answered by an [`Identity`].
    Who,
    /// Answered by a [`Fit`] for each.
    Fits(Vec<Likeness>),
    /// The inputs of a provider that the engine has left without. Answered by an [`Identity`].
    Configure(Value),
    /// These are the provider's to make. Answered by what they remove, as a [`Going`].
    Deletes(Vec<Deletion>),
    /// Answered by a [`Judgement`].
    Judge(Box<Conclusion>),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Identity {
    /// The engine does not name a provider that it has loaded from the state.
    pub urn: Option<String>,
    pub is_configured: bool,
}

/// What the steps show of a provider.
#[derive(Clone, Serialize, Deserialize)]
pub struct Likeness {
    /// With its secrets masked. The steps of a default provider are not shown.
    pub inputs: Option<Value>,
    pub sample: Option<Deletion>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fit {
    /// `None` if the steps do not show the provider's inputs.
    pub has_inputs: Option<bool>,
    /// Its cluster is the one that the sample is in.
    pub has_sample: bool,
}

/// What the run deletes. An ID or a reference follows the address of its cluster.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Going {
    pub uids: BTreeSet<String>,
    pub objects: Vec<(String, ObjectRef)>,
    pub releases: Vec<(String, String)>,
}

impl Going {
    pub fn add(&mut self, other: Self) {
        self.uids.extend(other.uids);
        self.objects.extend(other.objects);
        self.releases.extend(other.releases);
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Conclusion {
    pub going: Going,
    pub outline: Outline,
    /// The engine has steps for this provider.
    pub has_changes: bool,
    pub checks_images: bool,
    /// What the engine has said, for the provider to mask with the secrets that it knows.
    pub unmasked: Vec<Finding>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    /// Why its cluster could not be asked.
    pub error: Option<String>,
}
