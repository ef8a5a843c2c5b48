//! Text in its wire forms. Their fields are private, and are made from [`Shown`] alone, so no handler can send the
//! engine any other. `build.rs` puts the two messages in place of the generated ones.

use std::fmt::Display;

use prost::Message;
use tonic::{Code, Status};

use super::pb;
use crate::{
    lifecycle::{self, Failure},
    report::{LogEntry, LogLevel, Shown},
    secrets::{Outgoing, Redactor},
};

/// How a call fails. Its text is masked when it becomes a [`Status`].
#[derive(Debug)]
pub struct CallError {
    code: Code,
    failure: Failure,
}

impl From<Failure> for CallError {
    fn from(failure: Failure) -> Self {
        Self { code: Code::Unknown, failure }
    }
}

impl CallError {
    pub fn new(code: Code, text: impl Display) -> Self {
        Self { code, failure: Failure::Plain(text.to_string()) }
    }

    pub fn invalid(text: impl Display) -> Self {
        Self::new(Code::InvalidArgument, text)
    }

    pub fn outgoing(&self) -> Outgoing {
        match &self.failure {
            Failure::Plain(message) => Outgoing::texts([message]),
            Failure::Partial(partial) => Outgoing::texts(&partial.reasons),
        }
    }

    pub fn into_status(self, secrets: &Redactor) -> Status {
        let partial = match self.failure {
            Failure::Plain(message) => return Status::new(self.code, Shown::error(message, secrets)),
            Failure::Partial(partial) => partial,
        };
        let reasons: Vec<String> = partial.reasons.iter().map(|reason| Shown::error(reason, secrets).into()).collect();
        let message = reasons.first().cloned().unwrap_or_default();
        let detail = pb::ErrorResourceInitFailed {
            id: partial.id,
            properties: Some(partial.state.into()),
            reasons,
            inputs: partial.inputs.map(Into::into),
        };
        let detail = prost_types::Any {
            type_url: "type.googleapis.com/pulumirpc.ErrorResourceInitFailed".to_owned(),
            value: detail.encode_to_vec(),
        };
        let details = pb::StatusDetails { code: Code::Unknown.into(), message: message.clone(), details: vec![detail] };
        Status::with_details(Code::Unknown, message, details.encode_to_vec().into())
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Message)]
pub struct CheckFailure {
    #[prost(string, tag = "1")]
    property: String,
    #[prost(string, tag = "2")]
    reason: String,
}

impl CheckFailure {
    pub fn new(failure: lifecycle::CheckFailure, secrets: &Redactor) -> Self {
        Self {
            property: Shown::error(failure.property, secrets).into(),
            reason: Shown::error(failure.reason, secrets).into(),
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Message)]
pub struct LogRequest {
    #[prost(enumeration = "pb::LogSeverity", tag = "1")]
    severity: i32,
    #[prost(string, tag = "2")]
    message: String,
    #[prost(string, tag = "3")]
    urn: String,
    #[prost(bool, tag = "5")]
    ephemeral: bool,
}

impl LogRequest {
    pub fn new(urn: &str, LogEntry { level, text, ephemeral }: LogEntry) -> Self {
        let severity = match level {
            LogLevel::Info => pb::LogSeverity::Info,
            LogLevel::Warning => pb::LogSeverity::Warning,
            LogLevel::Error => pb::LogSeverity::Error,
        };
        Self { severity: severity.into(), message: text.into(), urn: urn.to_owned(), ephemeral }
    }
}
