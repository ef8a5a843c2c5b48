//! The lines of a log that wait to be shown, and those before them. A secret can span several, so each is masked with
//! its neighbours in view.

use std::{collections::VecDeque, ops::Range, time::Duration};

use super::lines::Line;
use crate::{secrets::Redactor, terminal::colourless};

/// Enough for the longest private key.
const CONTEXT: usize = 8 << 10;
/// Masking takes some hundred times the room of its text.
const MOST_AT_ONCE: usize = 16 << 10;
/// This much on either side of what is left out could be too short a part of a secret to be found, so it is not shown.
const EDGE: usize = 24;

struct Held {
    text: String,
    /// How much of it is shown, if any.
    shown: Option<usize>,
    due: Duration,
}

#[derive(Default)]
pub struct Window {
    context: String,
    held: VecDeque<Held>,
    /// How much of what comes next lies at the edge of a gap.
    edge: usize,
    /// What follows the last line may have been left out.
    pub is_open_ended: bool,
}

impl Window {
    /// The line is shown at `due`, by when the next may have come.
    pub fn push(&mut self, Line { text, is_cut }: Line, due: Duration) {
        let end = if is_cut { text.floor_char_boundary(text.len().saturating_sub(EDGE)) } else { text.len() };
        let shown = (self.edge == 0).then_some(end);
        self.edge = self.edge.saturating_sub(text.trim().len());
        self.held.push_back(Held { text, shown, due });
    }

    /// Lines have been left out here.
    pub fn gap(&mut self) {
        let start = self.start_of_edge();
        self.held.range_mut(start..).for_each(|line| line.shown = None);
        self.edge = EDGE;
    }

    /// The next lines that are due. There may be more.
    pub fn take(&mut self, now: Duration) -> Option<Batch> {
        let due = Some(self.due(now)).filter(|due| *due > 0)?;
        let mut text = std::mem::take(&mut self.context);
        let (limit, mut parts) = (text.len() + MOST_AT_ONCE, Vec::new());
        for _ in 0..due {
            let Some(line) = self.held.pop_front_if(|_| text.len() < limit) else { break };
            parts.extend(line.shown.map(|end| (text.len()..text.len() + end, end < line.text.len())));
            text.extend([&line.text, "\n"]);
        }
        let end = text.len();
        self.context = text[text.ceil_char_boundary(end.saturating_sub(CONTEXT))..].to_owned();
        for line in &self.held {
            if text.len() < end + CONTEXT {
                text.extend([&line.text, "\n"]);
            }
        }
        Some(Batch { text, parts })
    }

    fn due(&self, now: Duration) -> usize {
        let end = if self.is_open_ended { self.start_of_edge() } else { self.held.len() };
        self.held.range(..end).take_while(|line| line.due <= now).count()
    }

    fn start_of_edge(&self) -> usize {
        let mut after = 0;
        let is_at_edge = |line: &&Held| {
            let is_near = after < EDGE;
            after += line.text.trim().len();
            is_near
        };
        self.held.len() - self.held.iter().rev().take_while(is_at_edge).count()
    }
}

/// Lines to show, in the text around them.
pub struct Batch {
    pub text: String,
    /// Each with whether it has been cut.
    parts: Vec<(Range<usize>, bool)>,
}

impl Batch {
    pub fn masked(self, secrets: &Redactor, own: &Redactor) -> Vec<String> {
        let (parts, cuts): (Vec<_>, Vec<_>) = self.parts.into_iter().unzip();
        let cleaned = |(line, is_cut): (String, bool)| {
            // Removing an escape can join the pieces of a secret.
            let line = match colourless(&line) {
                same if same == line => same,
                changed => secrets.mask_foreign_with(&changed, own),
            };
            if is_cut { line + " [...]" } else { line }
        };
        let lines = secrets.mask_parts(&self.text, own, &parts).into_iter().zip(cuts).map(cleaned);
        lines.filter(|it| !it.is_empty()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "correct-horse-battery-staple";

    fn push(window: &mut Window, text: &str, due: u64) {
        text.split('\n')
            .for_each(|it| window.push(Line { text: it.to_owned(), is_cut: false }, Duration::from_secs(due)));
    }

    fn take(window: &mut Window, now: u64) -> Vec<String> {
        let secrets = Redactor::default();
        secrets.add(SECRET);
        window.take(Duration::from_secs(now)).unwrap().masked(&secrets, &Redactor::default())
    }

    #[test]
    fn a_line_is_masked_with_those_that_come_before_and_after_it() {
        let mut window = Window::default();
        push(&mut window, "key correct-", 1);
        assert!(window.take(Duration::ZERO).is_none());
        push(&mut window, "horse-batte", 2);
        assert_eq!([take(&mut window, 1), take(&mut window, 2)], [["key [secret]"], ["[secret]"]]);
        push(&mut window, "ry-staple \x1b[1mused\n\n-----BEGIN PRIVATE KEY-----", 3);
        assert_eq!(take(&mut window, 3), ["[secret] used", "-----BEGIN PRIVATE KEY-----"]);
        push(&mut window, "aaaaaaaaaaaaaaaaaaaaaaaa", 4);
        assert_eq!(take(&mut window, 4), ["[secret]"]);
    }

    #[test]
    fn the_ends_of_a_secret_whose_middle_is_left_out_are_not_shown() {
        let (mut window, filler) = (Window::default(), "is an ordinary line of a log");
        push(&mut window, &format!("first\n{filler}\ncorrect-h"), 0);
        window.is_open_ended = true;
        assert_eq!(take(&mut window, 9), ["first"]);
        window.gap();
        window.is_open_ended = false;
        push(&mut window, &format!("ry-staple\n{filler}\nlast"), 0);
        window.push(Line { text: format!("{filler} {filler} correct-h"), is_cut: true }, Duration::ZERO);
        assert_eq!(take(&mut window, 9), ["last".to_owned(), format!("{filler} is an ordinary [...]")]);
    }
}
