//! The few lines of a log that a diagnosis has room for.

/// How runtimes begin the report of a crash.
const SIGNS_OF_FAILURE: [&str; 6] = ["error:", "exception:", "exception in thread", "fatal", "panic:", "panicked at"];

/// What there is to show of a container's log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Excerpt {
    /// Cleaned and masked already, the last line last.
    Lines(Vec<String>),
    /// Why it is not shown.
    Withheld(String),
}

impl Excerpt {
    /// The last lines. Where they are only the tail of a stack trace, its message takes the place of the first.
    pub fn best(&self, room: usize) -> Vec<String> {
        let Self::Lines(lines) = self else { return Vec::new() };
        let (earlier, last) = lines.split_at(lines.len().saturating_sub(room));
        let mut shown = last.to_vec();
        let is_trace = last.iter().any(|line| line.starts_with(' ')) && !last.iter().any(|line| is_failure(line));
        let message = earlier.iter().rfind(|line| is_failure(line)).filter(|_| is_trace);
        if let Some((first, message)) = shown.first_mut().zip(message) {
            *first = format!("{message} [...]");
        }
        shown
    }
}

fn is_failure(line: &str) -> bool {
    let line = line.to_lowercase();
    !line.starts_with(' ') && SIGNS_OF_FAILURE.iter().any(|sign| line.contains(sign))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn best(log: &str) -> Vec<String> {
        Excerpt::Lines(log.lines().map(str::to_owned).collect()).best(2)
    }

    #[test]
    fn the_message_of_a_stack_trace_is_kept() {
        let log = "Exception in thread main\n at a\nCaused by: IOException: no route\n at b\n at c\n ... 9 more";
        assert_eq!(best(log), ["Caused by: IOException: no route [...]", " ... 9 more"]);
    }

    #[test]
    fn an_earlier_error_does_not_displace_ordinary_lines() {
        assert_eq!(best("error: retrying\nconnected\nbad licence"), ["connected", "bad licence"]);
        assert_eq!(best("error: retrying\n File a\nKeyError: 'url'"), [" File a", "KeyError: 'url'"]);
    }
}
