//! How an operation tells a review of what it finds.

use super::Provider;
use crate::{
    call::Call,
    preview::Review,
    review::{Category, Finding},
    settings::PreviewChecks,
};

impl Provider {
    /// Whoever asks for a review wants the checks, and wants none of them to end the preview.
    pub fn begin_review(&mut self) {
        self.preview.review = Some(Review::default());
        (self.settings.preview_checks, self.can_log_on_cancel) = (PreviewChecks::Warn, true);
    }

    pub fn review(&self) -> Option<&Review> {
        self.preview.review.as_ref()
    }

    /// It does nothing outside a review.
    pub fn note(&self, call: &Call, finding: impl FnOnce() -> Finding) {
        if let Some(review) = self.review() {
            review.add(finding().of(&call.urn));
        }
    }

    /// To the review, or else to the user.
    pub fn tell(&self, call: &Call, finding: Finding) {
        match self.review() {
            Some(review) => review.add(finding.of(&call.urn)),
            None if finding.category <= Category::Warning => call.reporter.warn(finding.text()),
            None => call.reporter.info(finding.text()),
        }
    }
}
