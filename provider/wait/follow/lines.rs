//! From the chunks of the replies for one run of a container to its lines, each of them once.

use jiff::Timestamp;

/// Of a line with its timestamp. The exit would shorten a longer one.
const LONGEST: usize = 2048;
/// A line that loses this much is a flood by itself.
const FLOOD: usize = 64 << 10;

#[derive(Debug, PartialEq, Eq)]
pub struct Line {
    pub text: String,
    pub is_cut: bool,
}

#[derive(Default)]
pub struct Lines {
    /// The start of the next line.
    received: Vec<u8>,
    /// How much of that line has been left out, if it is too long.
    dropped: Option<usize>,
    /// The latest time that a line has had, and how many have had it. Those of stdout and stderr can cross.
    latest: Option<(Timestamp, usize)>,
    /// What this reply may yet repeat.
    repeated: Option<(Timestamp, usize)>,
    /// This reply has begun with a line that is known, so none is missing.
    pub overlaps: bool,
    pub has_flood: bool,
}

impl Lines {
    /// For each request. Returns the time to ask from.
    pub fn resume(&mut self) -> Option<Timestamp> {
        self.received.clear();
        (self.dropped, self.repeated, self.overlaps) = (None, self.latest, false);
        self.latest.map(|(time, _)| time)
    }

    /// The next new line, which is taken off the start of `chunk`.
    pub fn next(&mut self, chunk: &mut &[u8]) -> Option<Line> {
        while !chunk.is_empty() {
            let end = chunk.iter().position(|byte| *byte == b'\n');
            let piece = &chunk[..end.unwrap_or(chunk.len())];
            *chunk = &chunk[end.map_or(chunk.len(), |end| end + 1)..];
            let mut line = None;
            if let Some(dropped) = &mut self.dropped {
                *dropped += piece.len();
                self.has_flood |= *dropped > FLOOD;
            } else {
                let (kept, rest) = piece.split_at(piece.len().min(LONGEST - self.received.len()));
                self.received.extend_from_slice(kept);
                self.dropped = Some(rest.len()).filter(|dropped| *dropped > 0);
                if end.is_some() || self.dropped.is_some() {
                    line = self.rest();
                }
            }
            self.dropped.take_if(|_| end.is_some());
            if line.is_some() {
                return line;
            }
        }
        None
    }

    /// The last line, if it has no line break. Only for a run that has ended, since it could be half a secret.
    pub fn rest(&mut self) -> Option<Line> {
        let received = std::mem::take(&mut self.received);
        let received = String::from_utf8_lossy(&received);
        // What the kubelet itself has to say has no time.
        let (time, text) = received.split_once(' ')?;
        let time: Timestamp = time.parse().ok()?;
        match &mut self.repeated {
            Some((latest, count)) if time < *latest || (time == *latest && *count > 0) => {
                *count -= usize::from(time == *latest);
                self.overlaps = true;
                return None;
            }
            _ => {}
        }
        self.latest = match self.latest {
            Some((latest, count)) if time <= latest => Some((latest, count + usize::from(time == latest))),
            _ => Some((time, 1)),
        };
        Some(Line { text: text.to_owned(), is_cut: self.dropped.is_some() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stamped(lines: &[(u8, &str)]) -> String {
        lines.iter().map(|(at, text)| format!("2027-01-01T00:00:00.00000000{at}Z {text}\n")).collect()
    }

    fn read(lines: &mut Lines, reply: &str, size: usize) -> Vec<String> {
        lines.resume();
        let mut found = Vec::new();
        for mut chunk in reply.as_bytes().chunks(size) {
            found.extend(std::iter::from_fn(|| lines.next(&mut chunk)).map(|line| line.text));
        }
        found
    }

    #[test]
    fn each_line_comes_once_wherever_the_reply_breaks_and_however_it_is_chunked() {
        let log = stamped(&[(1, "é"), (2, "same"), (2, "same"), (2, ""), (3, "same"), (4, "last")]);
        for (at, size) in (0..log.len()).filter(|at| log.is_char_boundary(*at)).zip([1, 7, 1000].into_iter().cycle()) {
            let mut lines = Lines::default();
            let found = [&log[..at], &log, &log].map(|reply| read(&mut lines, reply, size)).concat();
            assert_eq!(found, ["é", "same", "same", "", "same", "last"], "at {at}");
        }
    }

    #[test]
    fn lines_whose_times_cross_are_neither_lost_nor_repeated() {
        let (mut lines, log) = (Lines::default(), stamped(&[(2, "out"), (1, "err")]));
        assert_eq!(read(&mut lines, &log, 9), ["out", "err"]);
        assert_eq!(read(&mut lines, &(log + "unable to retrieve logs\n" + &stamped(&[(3, "next")])), 9), ["next"]);
    }

    #[test]
    fn an_endless_line_is_cut_and_takes_no_room() {
        let (mut lines, log) = (Lines::default(), stamped(&[(1, &"x".repeat(2 * FLOOD)), (2, "next")]));
        let found = read(&mut lines, &log, 1000);
        assert!(found[0].len() < LONGEST && found[1..] == ["next"] && lines.has_flood);
    }
}
