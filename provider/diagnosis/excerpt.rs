//! The few lines of a log that a diagnosis has room for.

/// How programs and runtimes mark the line that says why. A word that ends in `error` or `exception` counts too.
const ALARMS: [&str; 10] = ["crit", "critical", "emerg", "err", "erro", "fata", "fatal", "panic", "panicked", "severe"];
/// These count where no line has one of those.
const COMPLAINTS: [&str; 9] =
    ["cannot", "can't", "could not", "denied", "failed", "invalid", "no such", "refused", "unable to"];
/// How a line of a stack trace begins, if it is not indented.
const FRAMES: [&str; 6] = ["at ", "from ", "... ", "goroutine ", "created by ", "frame "];

/// What there is to show of a container's log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Excerpt {
    /// Cleaned and masked already, the last line last.
    Lines(Vec<String>),
    /// Why it is not shown.
    Withheld(String),
}

impl Excerpt {
    /// The last lines. Earlier ones that say why take the place of the first.
    pub fn best(&self, room: usize) -> Vec<String> {
        let Self::Lines(lines) = self else { return Vec::new() };
        let mut kept = Vec::new();
        // Each line that is kept pushes another out, which may be one that says why.
        for _ in 0..=room / 2 {
            kept = reasons(lines, lines.len().saturating_sub(room - kept.len()));
            kept.truncate((room / 2).max(1).min(room));
        }
        kept.sort_unstable();
        let tail = lines.len().saturating_sub(room - kept.len());
        let shown: Vec<_> = kept.into_iter().filter(|at| *at < tail).chain(tail..lines.len()).collect();
        let has_gap = |at: usize| at + 1 < tail && !shown.contains(&(at + 1));
        shown.iter().map(|&at| format!("{}{}", lines[at], if has_gap(at) { " [...]" } else { "" })).collect()
    }

    /// The lines in which a program is likely to have said what stopped it, the last first.
    pub(crate) fn last_words(&self) -> Vec<&str> {
        let Self::Lines(lines) = self else { return Vec::new() };
        let last: Vec<_> = (0..lines.len()).rev().filter(|at| !is_frame(&lines[*at])).take(3).collect();
        let earlier = reasons(lines, last.last().copied().unwrap_or(0));
        last.into_iter().chain(earlier).map(|at| lines[at].as_str()).collect()
    }

    /// Whether a text begins in the middle of a stack trace, whose message must then have come before.
    pub fn begins_in_trace(text: &str) -> bool {
        text.lines().take(3).all(is_frame)
    }
}

/// The lines before `tail` that say why, the most telling first.
fn reasons(lines: &[String], tail: usize) -> Vec<usize> {
    let is_said = |at: &usize| !is_frame(&lines[*at]);
    let last_before = |end: usize, test: fn(&str) -> bool| (0..end).rev().filter(is_said).find(|at| test(&lines[*at]));
    let alarm = last_before(lines.len(), is_alarm);
    let mut found = vec![alarm.or_else(|| last_before(lines.len(), is_complaint))];
    // The last stack trace counts unless the program has gone on for long, and has had more to say.
    let trace = lines.iter().rposition(|line| is_frame(line)).filter(|end| *end + 3 >= tail || alarm < Some(*end));
    if let Some(end) = trace {
        let head = last_before(end, |_| true).filter(|at| !lines[*at].starts_with("Traceback"));
        let is_part = |at: &usize| is_frame(&lines[*at]) || is_alarm(&lines[*at]) || Some(*at) == head;
        let first = (0..end).rev().take_while(is_part).filter(is_said).last();
        found.extend([
            head.filter(|at| alarm < Some(*at + 3) || is_alarm(&lines[*at])),
            first.filter(|at| is_alarm(&lines[*at])),
        ]);
    }
    let mut kept = Vec::new();
    for at in found.into_iter().flatten().filter(|at| *at < tail) {
        if !kept.contains(&at) {
            kept.push(at);
        }
    }
    kept
}

fn is_frame(line: &str) -> bool {
    let is_numbered = line.strip_prefix('#').is_some_and(|rest| rest.starts_with(|it: char| it.is_ascii_digit()));
    let is_call =
        line.ends_with(')') && line.split_once('(').is_some_and(|(name, _)| name.contains('.') && !name.contains(' '));
    let is_message = || ["error:", "exception:"].iter().any(|it| line.to_lowercase().contains(it));
    (line.starts_with(char::is_whitespace) || is_numbered || is_call || FRAMES.iter().any(|it| line.starts_with(it)))
        && !is_message()
}

fn is_alarm(line: &str) -> bool {
    // The letter of the level and the date, as in `E0102`.
    let level = line.split(' ').next().and_then(|word| word.strip_prefix(['E', 'F']));
    let line = line.to_lowercase();
    let mut words = line.split(|it: char| !it.is_alphanumeric() && it != '_');
    level.is_some_and(|date| date.len() == 4 && date.parse::<u16>().is_ok())
        || words.any(|word| ALARMS.contains(&word) || word.ends_with("error") || word.ends_with("exception"))
}

fn is_complaint(line: &str) -> bool {
    let line = line.to_lowercase();
    COMPLAINTS.iter().any(|it| line.contains(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn best(log: &str, room: usize) -> Vec<String> {
        Excerpt::Lines(log.lines().map(str::to_owned).collect()).best(room)
    }

    #[test]
    fn the_line_that_says_why_is_kept_whatever_follows() {
        for why in [
            "ERROR cannot reach the database",
            "2030-01-01 12:00:00 [emerg] 1#1: unknown directive",
            r#"{"level":"error","msg":"no licence"}"#,
            "F0102 12:00:00.000000 1 main.go:7] no licence",
            "panic: no licence",
            "Caused by: java.io.IOException: no route",
            "could not open the licence",
        ] {
            for after in
                [" at shop.ErrorHandler.run(A.java:1)", "at shop.run", "#3 handle()", "main.run(0x1)", "closing"]
            {
                for count in [5, 6, 10, 500] {
                    let shown = best(&format!("starting\n{why}\n{}", format!("{after}\n").repeat(count)), 6);
                    assert!(shown[0].starts_with(why) && shown.len() == 6, "{shown:?}");
                }
            }
        }
    }

    #[test]
    fn a_stack_trace_keeps_its_first_and_its_innermost_message() {
        let frames = " at a\n".repeat(9);
        let log =
            format!("starting\nERROR no start\nIllegalStateException\n{frames}Caused by: IOException: x\n{frames}");
        assert_eq!(best(&log, 4), ["ERROR no start [...]", "Caused by: IOException: x [...]", " at a", " at a"]);
        assert_eq!(best(&log, 1), ["Caused by: IOException: x [...]"]);
        assert_eq!(best(&format!("the licence has run out\n{frames}"), 2), ["the licence has run out [...]", " at a"]);
        assert_eq!(
            best(&format!("ERROR no disk\n{frames}ERROR exiting"), 3),
            ["ERROR no disk [...]", " at a", "ERROR exiting"]
        );
        assert!(best(&log, 0).is_empty());
    }

    #[test]
    fn an_earlier_error_gives_way_to_a_later_one() {
        assert_eq!(best("error: retrying\nconnected\nready\nfatal: bad licence", 2), ["ready", "fatal: bad licence"]);
        assert_eq!(best("error: retrying\nTraceback\n File a\nKeyError: 'url'", 2), [" File a", "KeyError: 'url'"]);
    }
}
