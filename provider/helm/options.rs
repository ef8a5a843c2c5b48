//! How one operation on a release is done.

use std::time::Duration;

#[derive(Clone, Default)]
pub struct Options {
    pub wait: bool,
    pub wait_for_jobs: bool,
    /// For the objects together, and for each hook.
    pub timeout: Duration,
    pub no_hooks: bool,
    pub atomic: bool,
    pub description: String,
    pub render_subchart_notes: bool,
    pub post_renderer: String,
    pub take_ownership: bool,

    // Only for an install.
    pub create_namespace: bool,
    pub skip_crds: bool,

    // Only for an upgrade or a rollback.
    pub force: bool,
    pub reuse_values: bool,
    pub cleanup_on_fail: bool,
    /// 0 keeps every revision.
    pub max_history: u64,
    pub recreate_pods: bool,
}
