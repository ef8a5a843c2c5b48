//! Makes text safe for a terminal and for Pulumi's CLI. Anyone who can run a Pod writes some of it.

use std::{fmt::Display, str::Chars};

const GAP: &str = " ... ";
const ESCAPE: char = '\u{1b}';
/// Pulumi's CLI takes what stands between these two for a colour, and crashes on one that it does not know.
const DIRECTIVE: (&str, &str) = ("<{%", "%}>");

/// Without terminal escapes and Pulumi's colours. Any other directive is turned into text.
pub fn harmless(text: &str) -> String {
    without_directives(&without_escapes(text), |name| match name.split_once(' ') {
        Some(("fg" | "bg", number)) => number.parse::<u8>().is_ok(),
        _ => matches!(name, "reset" | "bold" | "underline"),
    })
}

/// For text that must not start a line of its own inside a message.
pub fn one_line(text: &str) -> String {
    let mut lines = text.split(['\n', '\r', '\t', '\u{2028}', '\u{2029}']);
    let spaced = |line: String, next: &str| if line.ends_with(' ') { line + next } else { line + " " + next };
    let first = lines.next().unwrap_or_default().to_owned();
    lines.fold(first, spaced).trim_end().to_owned()
}

/// One line of a program's output, without its colours, be they a terminal's or Pulumi's.
pub fn colourless(text: &str) -> String {
    one_line(&without_directives(&without_escapes(text), |_| true))
}

/// Control characters, those without width, and those that reorder a line.
pub fn is_invisible(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// Wrapped errors give their reason last, so a long text loses its middle.
pub fn shortened(text: &str, longest: usize) -> String {
    let (length, kept_at_end) = (text.chars().count(), longest * 2 / 5);
    if length <= longest {
        return text.to_owned();
    }
    let start = text.chars().take(longest - kept_at_end - GAP.len());
    start.chain(GAP.chars()).chain(text.chars().skip(length - kept_at_end)).collect()
}

/// `a, b and c`, or with more than `limit` items `a, b, c and 4 more`.
pub fn some_of(items: impl IntoIterator<Item = impl Display>, limit: usize) -> String {
    let (mut items, rest) = cut(items, limit);
    items.extend(rest);
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// Each of the first `limit` items after `start`, such as `"\n  "`, and then `and 4 more` in the same way.
pub fn some_lines(start: &str, items: impl IntoIterator<Item = impl Display>, limit: usize) -> String {
    let (items, rest) = cut(items, limit);
    items.into_iter().chain(rest.map(|rest| format!("and {rest}"))).map(|line| format!("{start}{line}")).collect()
}

fn cut(items: impl IntoIterator<Item = impl Display>, limit: usize) -> (Vec<String>, Option<String>) {
    let mut items = items.into_iter().fuse();
    let shown = items.by_ref().take(limit).map(|item| item.to_string()).collect();
    let rest = items.count();
    (shown, (rest > 0).then(|| format!("{rest} more")))
}

fn without_escapes(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    let mut rest = text.chars();
    while let Some(character) = rest.next() {
        match character {
            ESCAPE => skip_sequence(&mut rest),
            '\u{9b}' => skip_to_final_byte(&mut rest, '@'),
            '\n' | '\t' => safe.push(character),
            '\r' if rest.as_str().starts_with('\n') => {}
            '\r' | '\u{2028}' | '\u{2029}' => safe.push(' '),
            _ if is_invisible(character) => {}
            _ => safe.push(character),
        }
    }
    safe
}

fn skip_sequence(rest: &mut Chars<'_>) {
    match rest.next() {
        Some('[') => skip_to_final_byte(rest, '@'),
        // A window title, a link or the like, which runs to a bell or to a terminator.
        Some(']' | 'P' | 'X' | '^' | '_') => skip_to_terminator(rest),
        Some(' '..='/') => skip_to_final_byte(rest, '0'),
        _ => {}
    }
}

fn skip_to_terminator(rest: &mut Chars<'_>) {
    if rest.find(|it| matches!(*it, '\u{7}' | '\u{9c}' | '\n' | ESCAPE)) == Some(ESCAPE) {
        rest.next();
    }
}

fn skip_to_final_byte(rest: &mut Chars<'_>, lowest: char) {
    rest.find(|it| *it >= lowest || it.is_control());
}

fn without_directives(text: &str, goes: fn(&str) -> bool) -> String {
    let (open, close) = DIRECTIVE;
    let mut pieces = text.split(open);
    let mut line = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once(close).unwrap_or(("", piece)) {
            (name, after) if goes(name) => line.push_str(after),
            _ => line.extend([open, piece]),
        }
    }
    // What was around a directive can form a new one.
    line.replace(open, "<{ %")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_directives_go_and_the_words_stay() {
        for (raw, cleaned) in [
            ("\x1b[1;31merror\x1b[0m: disk full", "error: disk full"),
            ("\x1b]0;title\x07a\x1b]8;;http://x\x1b\\b", "ab"),
            ("\x1b(Ba\u{9b}2Jb\x1bc", "ab"),
            ("10%\r100%\n\ndone\n", "10% 100% done"),
            ("<{%fg 1%}>red<{%reset%}> <{%unclosed", "red unclosed"),
            ("<{<{%a%}>%fg 1%}>", "<{ %fg 1%}>"),
            ("<\x1b[0m{%bold%}>a\u{202e}b\0", "ab"),
            ("  at größe (main.js:1)", "  at größe (main.js:1)"),
        ] {
            assert_eq!(colourless(raw), cleaned, "{raw:?}");
        }
    }

    #[test]
    fn a_long_list_counts_what_it_leaves_out() {
        for (count, text) in [(0, ""), (1, "1"), (2, "1 and 2"), (3, "1, 2 and 3"), (7, "1, 2, 3 and 4 more")] {
            assert_eq!(some_of(1..=count, 3), text);
        }
        for (count, text) in [(0, ""), (2, "\n 1\n 2"), (3, "\n 1\n 2\n and 1 more")] {
            assert_eq!(some_lines("\n ", 1..=count, 2), text);
        }
    }

    #[test]
    fn a_message_keeps_its_lines_and_the_words_of_a_directive() {
        assert_eq!(harmless("no <{%oops%}> here\r\n\t\x1b[2Jnext\rover"), "no <{ %oops%}> here\n\tnext over");
        assert_eq!(harmless("<{%fg 1%}>red<{%reset%}> <{<{%bold%}>%a"), "red <{ %a");
    }
}
