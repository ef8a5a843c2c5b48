//! A ServiceAccount's token Secret: the token has been issued.

use super::Rule;
use crate::{
    object::Object,
    readiness::{Finding, Goal, Level, Snapshot, Verdict},
};

#[derive(Debug)]
pub(super) struct Token;

pub(super) fn is_token(secret: &Object) -> bool {
    secret.str_at("/type") == Some("kubernetes.io/service-account-token")
}

impl Rule for Token {
    fn judge(&self, _goal: &Goal, seen: &Snapshot) -> Verdict {
        if seen.subject().str_at("/data/token").is_some_and(|token| !token.is_empty()) {
            return Verdict::ready();
        }
        Verdict::waiting("no token yet | Waiting for the ServiceAccount's token to be issued", "it has no token")
    }

    fn why_deleted(&self, secret: &Object) -> Option<Finding> {
        let account = secret.annotation("kubernetes.io/service-account.name")?;
        let cause = format!("Kubernetes deletes a token Secret when its ServiceAccount, {account:?}, does not exist");
        Some(Finding::new(Level::Warning, cause).next("make the Secret depend on the ServiceAccount"))
    }
}
