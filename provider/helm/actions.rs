//! Finds the actions of a Go template, and the names in them, such as `$.Values.image`.

use std::ops::Range;

/// Each without the white space that its template trims.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    /// What stands between `{{` and `}}`.
    Action(&'a str),
}

pub fn pieces(template: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut rest) = (Vec::new(), 0);
    for action in actions(template, |_| ()) {
        let (mut text, mut code) = (&template[rest..action.start - 2], &template[action.clone()]);
        rest = template.len().min(action.end + 2);
        if let Some(inner) = code.strip_prefix('-').filter(|it| it.starts_with(is_space)) {
            (text, code) = (text.trim_end_matches(is_space), inner);
        }
        if let Some(inner) = code.strip_suffix('-').filter(|it| it.ends_with(is_space)) {
            (rest, code) = (template.len() - template[rest..].trim_start_matches(is_space).len(), inner);
        }
        pieces.extend([Piece::Text(text), Piece::Action(code.trim())]);
    }
    pieces.push(Piece::Text(&template[rest..]));
    pieces
}

fn is_space(character: char) -> bool {
    " \t\r\n".contains(character)
}

/// Text outside `{{ }}`, comments and quoted strings hold none.
pub fn names(template: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    actions(template, |name| found.push(name));
    found
}

/// Without their braces.
fn actions(template: &str, mut each_name: impl FnMut(Range<usize>)) -> Vec<Range<usize>> {
    let (bytes, mut found, mut at) = (template.as_bytes(), Vec::new(), 0);
    let after = |from: usize, end: &str| template.get(from..)?.find(end).map(|found| from + found + end.len());
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$.".contains(byte);
    while let Some(start) = after(at, "{{") {
        at = start;
        while let Some(rest) = bytes.get(at..).filter(|rest| !rest.is_empty() && !rest.starts_with(b"}}")) {
            at = match rest {
                [b'/', b'*', ..] => after(at, "*/").unwrap_or(bytes.len()),
                [b'`', ..] => after(at + 1, "`").unwrap_or(bytes.len()),
                [quote @ (b'"' | b'\''), inner @ ..] => at + 1 + quoted_length(inner, *quote),
                [first, ..] if is_in_name(first) => {
                    let end = at + rest.iter().take_while(|byte| is_in_name(byte)).count();
                    each_name(at..end);
                    end
                }
                _ => at + 1,
            };
        }
        found.push(start..at);
    }
    found
}

/// Whether a text, run as a template, may call the function. A call can also be quoted, in an action or in YAML, to be
/// run by `tpl`, so any word between `{{` and `}}` counts unless that is a comment.
pub fn may_call(text: &str, function: &str) -> bool {
    let mentions = |rest: &str| {
        let action = rest.split("}}").next().unwrap_or(rest);
        let is_between_names = |it: char| !it.is_ascii_alphanumeric() && !"_$.".contains(it);
        action.contains(function)
            && !action.trim_start_matches(['-', ' ']).starts_with("/*")
            && action.replace("\\n", " ").replace("\\t", " ").split(is_between_names).any(|word| word == function)
    };
    text.contains(function)
        && (text.split("{{").skip(1).any(mentions) || names(text).into_iter().any(|name| &text[name] == function))
}

/// Up to and with the closing quote.
fn quoted_length(text: &[u8], quote: u8) -> usize {
    let mut is_escaped = false;
    let closes = |&byte: &u8| {
        let closes = byte == quote && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    };
    text.iter().position(closes).map_or(text.len(), |at| at + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_called_only_in_an_action() {
        for call in [
            r#"{{- $old := lookup "v1" "Secret" "a" "b" }}"#,
            r#"{{ if eq "}}" (lookup "v1" "Secret" "a" "b") }}"#,
            r#"{{ tpl "{{ lookup `v1` }}" . }}"#,
            r#"value: "{{ printf \"%s\" (\nlookup \"v1\") }}""#,
        ] {
            assert!(may_call(call, "lookup"), "{call}");
        }
        for prose in [
            "# lookup\nname: {{ .Values.lookup }}\ndescription: a DNS lookup",
            "{{- /* no lookup here */ -}}",
            "{{ $lookup := .lookupTable }}",
        ] {
            assert!(!may_call(prose, "lookup"), "{prose}");
        }
    }

    #[test]
    fn pieces_are_trimmed_as_their_markers_say() {
        use Piece::{Action, Text};
        assert_eq!(
            pieces("a \n{{- if \"}}\" -}}\r\n b {{-3}} é{{ end"),
            [Text("a"), Action("if \"}}\""), Text("b "), Action("-3"), Text(" é"), Action("end"), Text("")]
        );
    }

    #[test]
    fn only_code_has_names() {
        let found = |text: &'static str| names(text).into_iter().map(|name| &text[name]).collect::<Vec<_>>();
        assert_eq!(
            found(r#".a {{/* .b }} */}} é {{- f "\".c}}" `.d` '"' ($x.e) | g -}} .h {{.i"#),
            ["f", "$x.e", "g", ".i"]
        );
        assert!(found("{{ \"é").is_empty());
    }
}
