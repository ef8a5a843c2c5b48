//! Finds the names in the actions of a Go template, such as `$.Values.image`.

use std::ops::Range;

/// Text outside `{{ }}`, comments and quoted strings hold none.
pub fn names(template: &str) -> Vec<Range<usize>> {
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
                    found.push(at..end);
                    end
                }
                _ => at + 1,
            };
        }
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
    fn only_code_has_names() {
        let found = |text: &'static str| names(text).into_iter().map(|name| &text[name]).collect::<Vec<_>>();
        assert_eq!(
            found(r#".a {{/* .b }} */}} é {{- f "\".c}}" `.d` '"' ($x.e) | g -}} .h {{.i"#),
            ["f", "$x.e", "g", ".i"]
        );
        assert!(found("{{ \"é").is_empty());
    }
}
