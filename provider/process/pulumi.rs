//! The `pulumi` program.

use super::{Run, program};
use crate::secrets::Redactor;

/// Prints a stack's state. An empty name is the selected stack.
pub fn export(stack: &str, shows_secrets: bool, secrets: &Redactor) -> Run {
    Run::new(&program::pulumi(), &["stack", "export", "--non-interactive"], secrets)
        .option("--stack", stack)
        .flag("--show-secrets", shows_secrets)
        .variable("PULUMI_SKIP_UPDATE_CHECK", Some("true"))
}
