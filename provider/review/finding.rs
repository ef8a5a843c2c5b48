//! One thing that a review reports.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::{
    forecast::{self, Forecast},
    object::ObjectRef,
};

const NEXT: &str = "\n  next:  ";

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Category {
    Failure,
    Loss,
    Outage,
    Warning,
    Restart,
    Run,
    Revert,
    Unchecked,
}

impl Category {
    pub fn title(self) -> &'static str {
        match self {
            Self::Failure => "Will fail",
            Self::Loss => "Will be lost or refused",
            Self::Outage => "Goes down",
            Self::Warning => "May go wrong",
            Self::Restart => "Restarts",
            Self::Run => "Hooks and Jobs that run",
            Self::Revert => "Hand edits that are undone",
            Self::Unchecked => "Could not be checked",
        }
    }
}

/// The findings that are not the forecast of a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(test, derive(clap::ValueEnum))]
pub enum Kind {
    PreviewFailed,
    NameTaken,
    WrongCluster,
    TakenOver,
    DeleteRefused,
    GrowthRefused,
    DataLoss,
    DeletedFirst,
    Warning,
    NewTemplate,
    NewData,
    Replaced,
    Job,
    Hook,
    HandEdit,
    Unchecked,
}

impl Kind {
    /// The codes are part of the JSON and of an annotation, so they never change.
    fn describe(self) -> (Category, &'static str) {
        match self {
            Self::PreviewFailed => (Category::Failure, "preview-failed"),
            Self::NameTaken => (Category::Failure, forecast::Code::NameTaken.name()),
            Self::WrongCluster => (Category::Loss, "wrong-cluster"),
            Self::TakenOver => (Category::Loss, "taken-over"),
            Self::DeleteRefused => (Category::Loss, "delete-refused"),
            Self::GrowthRefused => (Category::Loss, "growth-refused"),
            Self::DataLoss => (Category::Loss, "data-loss"),
            Self::DeletedFirst => (Category::Outage, "deleted-first"),
            Self::Warning => (Category::Warning, "warning"),
            Self::NewTemplate => (Category::Restart, "new-template"),
            Self::NewData => (Category::Restart, "new-data"),
            Self::Replaced => (Category::Restart, "replaced"),
            Self::Job => (Category::Run, "job"),
            Self::Hook => (Category::Run, "hook"),
            Self::HandEdit => (Category::Revert, "hand-edit"),
            Self::Unchecked => (Category::Unchecked, forecast::Code::Unchecked.name()),
        }
    }
}

/// They sort as a report lists them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding {
    pub category: Category,
    pub accepted: bool,
    pub object: Option<ObjectRef>,
    pub code: String,
    pub message: String,
    pub next: Option<String>,
    pub urn: Option<String>,
}

impl Finding {
    /// `text` is a message in the provider's usual form, which may end in a next step.
    pub fn new(kind: Kind, object: Option<ObjectRef>, text: impl Display) -> Self {
        let ((category, code), text) = (kind.describe(), text.to_string());
        let (message, next) = text.split_once(NEXT).map_or((&*text, None), |(message, next)| (message, Some(next)));
        let next = next.map(|it| it.lines().map(str::trim).collect::<Vec<_>>().join("\n"));
        Self { category, accepted: false, object, code: code.to_owned(), message: message.to_owned(), next, urn: None }
    }

    pub fn of(self, urn: impl Display) -> Self {
        Self { urn: Some(urn.to_string()), ..self }
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.code == kind.describe().1
    }

    /// In the provider's usual form.
    pub fn text(&self) -> String {
        let next = self.next.iter().map(|next| format!("{NEXT}{}", next.replace('\n', "\n         ")));
        [self.message.clone()].into_iter().chain(next).collect()
    }

    /// `annotation` lists codes.
    pub fn is_named_by(&self, annotation: &str) -> bool {
        annotation.split(',').any(|code| code.trim() == self.code)
    }
}

impl From<&Forecast> for Finding {
    fn from(forecast: &Forecast) -> Self {
        let category = match (forecast.is_unchecked(), forecast.is_sure()) {
            (true, _) => Category::Unchecked,
            (false, true) => Category::Failure,
            (false, false) => Category::Warning,
        };
        let found = Self::new(Kind::Warning, Some(forecast.subject.clone()), forecast);
        Self { category, code: forecast.code.name().to_owned(), ..found }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_keeps_its_form() {
        let text = "Namespace a is not deleted:\n    Secret a/b\n  next:  move it\n         or accept the loss";
        let finding = Finding::new(Kind::DeleteRefused, None, text);
        assert_eq!((finding.next.as_deref(), &*finding.text()), (Some("move it\nor accept the loss"), text));
        assert!(finding.is_named_by("job, delete-refused") && !finding.is_named_by("delete"));
    }

    #[test]
    fn the_manual_has_every_code() {
        let kinds = <Kind as clap::ValueEnum>::value_variants();
        let codes = kinds.iter().map(|it| it.describe().1).chain(forecast::Code::ALL.iter().map(|it| it.name()));
        let manual = [include_str!("../../docs/review.md"), include_str!("../../docs/preview.md")].concat();
        assert_eq!(Vec::from_iter(codes.filter(|code| !manual.contains(&format!("`{code}`")))), [""; 0]);
    }
}
