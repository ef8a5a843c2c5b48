//! The kinds that a chart can render, as far as the text of its templates tells without running them.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    helm::{
        File,
        actions::{self, Piece},
    },
    object::{Gvk, yaml},
};

const SEPARATOR: &str = "---";
/// Stands in a line for what an action prints.
const PRINTED: char = '\0';
/// A template that needs more of either is too involved to be worth following.
const MAX_WAYS: usize = 64;
const MAX_STEPS_PER_PIECE: usize = 32;

/// `None` unless every document has a literal `apiVersion` and `kind`, whichever way the conditions go. Actions are
/// taken to start no document, provided that nothing they could print has a `---`.
pub fn spelled_out(files: &[File], values: &Value) -> Option<BTreeSet<Gvk>> {
    let has_separator = |value: &Value| value.to_string().contains(SEPARATOR);
    let (mut kinds, mut reads_files, mut is_in_files) = (BTreeSet::new(), false, false);
    for file in files {
        let (path, text) = (file.path_in_its_chart(), String::from_utf8_lossy(&file.content));
        reads_files |= text.contains(".Files");
        if path == "values.yaml" {
            if text.contains(SEPARATOR) && yaml::read(&file.content).ok()?.iter().any(has_separator) {
                return None;
            }
        } else if !path.starts_with("templates/") {
            is_in_files |= text.contains(SEPARATOR);
        } else if path.rsplit('/').next()?.starts_with('_') {
            let is_comment = |code: &str| code.starts_with("/*");
            let may_separate = |piece| match piece {
                Piece::Action(code) if is_comment(code) => false,
                Piece::Action(text) | Piece::Text(text) => text.contains(SEPARATOR),
            };
            if actions::pieces(&text).into_iter().any(may_separate) {
                return None;
            }
        } else if !path.ends_with("NOTES.txt") {
            follow(&actions::pieces(&text), &mut kinds)?;
        }
    }
    let may_print_separator = has_separator(values) || reads_files && is_in_files;
    (!may_print_separator).then_some(kinds)
}

/// One way in which the document that is being printed may have begun.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Document {
    api_version: Option<String>,
    kind: Option<String>,
    has_content: bool,
    /// Not ended yet. Of an indented one, only the first character counts.
    line: String,
}

type Ways = BTreeSet<Document>;

/// An `if`, a `with` or a `range` that has not ended.
struct Block {
    /// The piece at which a `range` begins again, until its body has ended.
    body: Option<usize>,
    /// The ways that pass the branches so far by.
    passing: Ways,
    /// The ways out of those branches.
    leaving: Ways,
}

/// Goes every way through a template at once.
fn follow(pieces: &[Piece<'_>], kinds: &mut BTreeSet<Gvk>) -> Option<()> {
    let (mut ways, mut open, mut at) = (Ways::from([Document::default()]), Vec::<Block>::new(), 0);
    for _ in 0..=pieces.len() * MAX_STEPS_PER_PIECE {
        let Some(piece) = pieces.get(at) else {
            return ways.into_iter().try_for_each(|it| it.print("\n", kinds)?.end(kinds));
        };
        at += 1;
        let mut print =
            |ways: Ways, text: &str| ways.into_iter().map(|it| it.print(text, kinds)).collect::<Option<_>>();
        let code = match *piece {
            Piece::Text(text) => {
                ways = print(ways, text)?;
                continue;
            }
            Piece::Action(code) if code.starts_with("/*") => continue,
            Piece::Action(code) => code,
        };
        match code.split(|it: char| !it.is_ascii_alphanumeric()).next()? {
            _ if code.contains(SEPARATOR) || ways.len() > MAX_WAYS => return None,
            "define" | "block" | "break" | "continue" => return None,
            word @ ("if" | "with" | "range") => {
                open.push(Block { body: (word == "range").then_some(at), passing: ways.clone(), leaving: Ways::new() });
            }
            word @ ("else" | "end") => {
                let block = open.last_mut()?;
                block.leaving.extend(ways.iter().cloned());
                if let Some(body) = block.body.filter(|_| !ways.is_subset(&block.passing)) {
                    block.passing.extend(ways.iter().cloned());
                    at = body;
                    continue;
                }
                block.body = None;
                ways = if code == "else" { std::mem::take(&mut block.passing) } else { block.passing.clone() };
                if word == "end" {
                    ways.append(&mut open.pop()?.leaving);
                }
            }
            _ if is_assignment(code) => {}
            _ => ways = print(ways, &PRINTED.to_string())?,
        }
    }
    None
}

fn is_assignment(code: &str) -> bool {
    let rest = code.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || "$_ ".contains(it));
    code.starts_with('$') && (rest.starts_with(":=") || rest.starts_with('='))
}

impl Document {
    fn print(mut self, text: &str, kinds: &mut BTreeSet<Gvk>) -> Option<Self> {
        // Whether that starts a document depends on how the output before it ends.
        if text.starts_with(SEPARATOR) && !self.line.is_empty() {
            return None;
        }
        self.has_content |= text.contains(PRINTED);
        for part in text.split_inclusive('\n') {
            self.line += part;
            if part.ends_with('\n') {
                self.end_line(kinds)?;
            }
        }
        if let Some(indented) = self.line.strip_prefix(' ') {
            self.line = " ".chars().chain(indented.trim_start().chars().next()).collect();
        }
        Some(self)
    }

    fn end_line(&mut self, kinds: &mut BTreeSet<Gvk>) -> Option<()> {
        let line = std::mem::take(&mut self.line);
        let is_blank = |text: &str| text.trim_start().chars().next().is_none_or(|first| first == '#');
        let literal = |value: &str| {
            let value = value.strip_prefix(' ')?.trim().trim_matches(['"', '\'']);
            let is_plain = value.chars().all(|it| it.is_ascii_alphanumeric() || "./-".contains(it));
            (is_plain && !["", "null"].contains(&value)).then(|| value.to_owned())
        };
        if let Some(rest) = line.strip_prefix(SEPARATOR) {
            return std::mem::take(self).end(kinds).filter(|()| is_blank(rest) && !rest.contains(PRINTED));
        }
        match line.split_once(':') {
            Some(("apiVersion", value)) => self.api_version = Some(literal(value)?),
            Some(("kind", value)) => self.kind = Some(literal(value)?),
            _ => {}
        }
        self.has_content |= !is_blank(&line);
        Some(())
    }

    fn end(self, kinds: &mut BTreeSet<Gvk>) -> Option<()> {
        if self.has_content {
            kinds.insert(Gvk::new(&self.api_version?, &self.kind?));
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const HEAD: &str = "apiVersion: v1\nkind: Secret\n";

    fn of(files: &[(&str, &str)], values: &Value) -> Option<String> {
        let file = |(path, text): &(&str, &str)| File { path: (*path).into(), content: text.replace('@', HEAD).into() };
        let kinds = spelled_out(&files.iter().map(file).collect::<Vec<_>>(), values)?;
        Some(kinds.iter().map(Gvk::to_string).collect::<Vec<_>>().join(" "))
    }

    fn of_template(text: &str) -> Option<String> {
        of(&[("templates/a.yaml", text)], &json!({}))
    }

    #[test]
    fn a_literal_head_is_found_on_every_way() {
        for template in [
            "@",
            "# A comment\r\n---\r\nkind: \"Secret\"\r\ndata: {{ toJson . }}\r\napiVersion: v1",
            "{{- /* --- */ -}}\n{{- $a := 1 }}{{ $a = 2 }}\n{{- if $a -}}\n@data:\n  kind: {{ $a }}\n{{- end }}",
            "{{- range . }}\n--- # next\n@data:\n  a: {{ range . }}{{ . }},{{ end }}\n{{- end }}",
            "{{- range . }}\n@---\n{{- else }}\n@{{- end }}",
            "{{ if . }}@{{ else if .a }}@{{ else }}@{{ end }}data: {}",
        ] {
            assert_eq!(of_template(template).as_deref(), Some("v1/Secret"), "{template}");
        }
        let either = "{{- if . }}\napiVersion: a/v1\n{{- else }}\napiVersion: a/v2\n{{- end }}\nkind: B\n---\n@";
        assert_eq!(of_template(either).as_deref(), Some("v1/Secret a/v1/B a/v2/B"));
        assert_eq!(of_template("# Nothing\n").as_deref(), Some(""));
    }

    #[test]
    fn one_way_without_a_head_is_enough() {
        for template in [
            "kind: Secret\n",
            "apiVersion:\nkind: Secret\n",
            "apiVersion: {{ .a }}\nkind: Secret\n",
            "@---\ndata: {}\n",
            "@---\n{{ toYaml . }}",
            "@--- {{ toJson . }}\n",
            "# {{ . }}\n",
            "# A comment that swallows the next line\n{{- if . -}}\n@{{ end }}",
            "apiVersion: v1\nkind: Secret\n{{- .suffix }}\n",
            "{{ if . }}@{{ end }}data: {}",
            "{{ if . }}@{{ else if .a }}@{{ end }}data: {}",
            "{{ range . }}@{{ end }}data: {}",
            "# {{ range . }}@{{ else }}\n@{{ end }}",
            "@{{ range . }}data: {}\n---\n{{ end }}",
            "@data:\n  a: {{ . -}}\n---\ndata: {}",
            "@{{ print \"---\" }}",
            "{{ define \"a\" }}@{{ end }}data: {}",
            "@{{ end }}",
            // There is no end to the ways in which this line may go.
            "@a: {{ range . }}b{{ end }}\n",
        ] {
            assert_eq!(of_template(template), None, "{template}");
        }
    }

    #[test]
    fn nothing_that_can_be_printed_may_start_a_document() {
        let with = |path, text| of(&[("templates/a.yaml", "@a: {{ .b }}"), (path, text)], &json!({})).is_some();
        assert!(with("values.yaml", "---\n# ---\na: b") && !with("charts/db/values.yaml", "a: |\n  ---\n"));
        assert!(with("templates/_a.tpl", "{{/* --- */}}a: b") && !with("templates/_a.tpl", "\n---\n"));
        assert!(with("README.md", "---") && !with("files/a", "{{ .Files.Get \"a\" }}\n---"));
        assert!(with("templates/NOTES.txt", "Done\n----") && !with("charts/db.tgz/templates/b.yaml", "a: b"));
        assert_eq!(of(&[("templates/a.yaml", "@")], &json!({"a": ["b\n---\nc: d"]})), None);
    }
}
