//! An update refuses an object that someone else manages by now, as a delete spares it.

use std::fmt::Display;

use super::Writer;
use crate::{
    ownership::takeover::Takeover,
    report::shell_word,
    review::{Finding, Kind},
};

#[derive(Debug, thiserror::Error)]
#[error(
    "{subject} is not updated, because {heir} has taken it over\n  next:  to leave it to them, remove this resource \
     from the program, which does not delete it. To take it back, run `pulumi state delete {urn}`, and import it"
)]
pub struct TakenOver {
    subject: String,
    heir: String,
    urn: String,
}

impl Writer<'_> {
    /// `takeover` is what `ownership::takeover` has made of the live object.
    pub fn require_own(&self, subject: impl Display, takeover: Option<Takeover>) -> Result<(), TakenOver> {
        let Some(heir) = takeover else { return Ok(()) };
        let refusal =
            TakenOver { subject: subject.to_string(), heir: heir.to_string(), urn: shell_word(self.call.urn.as_str()) };
        self.provider.note(self.call, || Finding::new(Kind::TakenOver, None, &refusal));
        Err(refusal)
    }
}
