//! A program can wrap a secret over several lines, and a log is shown one line at a time.

use std::ops::Range;

use super::{Redactor, replaced, spans};

impl Redactor {
    /// What [`Self::mask_foreign_with`] makes of each of these parts of a text, when it sees all of the text.
    pub fn mask_parts(&self, text: &str, own: &Self, parts: &[Range<usize>]) -> Vec<String> {
        let found = spans(text, self.find_foreign(text, own));
        let mask = |part: &Range<usize>| {
            let within = |span: &Range<usize>| {
                let [start, end] = [span.start, span.end].map(|at| at.clamp(part.start, part.end) - part.start);
                start..end
            };
            replaced(&text[part.clone()], found.iter().map(within))
        };
        parts.iter().map(mask).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_has_a_mask_for_its_share() {
        let secrets = Redactor::default();
        secrets.add("hunter-two");
        let masked = secrets.mask_parts("a hunt\ner-two b\nc", &Redactor::default(), &[0..6, 7..15, 16..17]);
        assert_eq!(masked, ["a [secret]", "[secret] b", "c"]);
    }
}
