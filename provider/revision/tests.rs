use serde_json::json;

use super::*;
use crate::{
    property::{Secrets, value::secret},
    secrets::Redactor,
};

fn object(kind: &str, name: &str, data: Value) -> Object {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "data": data}).into()
}

fn text(old: &[Object], new: &[Object], values: Value) -> String {
    let wording = Wording::new(&Redactor::default(), old.iter().chain(new));
    wording.hide(&values, &Secrets::of(&values));
    summary(&changes(old, new, new, "shop"), &wording).join("\n")
}

fn edited(old: Value, new: Value, values: Value) -> String {
    let whole = text(&[object("ConfigMap", "a", old)], &[object("ConfigMap", "a", new)], values);
    whole.trim_start_matches("~ ConfigMap a\n").to_owned()
}

#[test]
fn a_value_is_quoted_only_where_it_could_be_misread() {
    assert_eq!(
        edited(json!({"a": "web:1", "b": "1", "c": "x"}), json!({"a": "web:2", "b": "", "d": "y\n"}), json!({})),
        "    ~ data.a: web:1 => web:2\n    ~ data.b: \"1\" => \"\"\n    - data.c: x\n    + data.d: \"y\\n\""
    );
}

#[test]
fn a_text_shows_the_lines_that_change() {
    assert_eq!(
        edited(json!({"file": "a\nb\nc\nd\n"}), json!({"file": "a\nB\nc\nd\ne\n"}), json!({})),
        "    ~ data.file:\n        - b\n        + B\n        + e"
    );
}

#[test]
fn a_short_value_of_a_secret_map_is_hidden_and_so_is_a_hash() {
    let [old, new] = [("1111", "a"), ("4711", "b")].map(|(pin, it)| json!({"pin": pin, "sum": it.repeat(64)}));
    assert_eq!(
        edited(old, new, secret(json!({"pin": 4711}))),
        "    ~ data.pin: [secret] => [secret]\n    ~ data.sum: [hash] => [hash]"
    );
}

#[test]
fn what_many_objects_share_is_said_once() {
    let all = |version: &str| -> Vec<_> {
        (0..7).map(|at| object("ConfigMap", &format!("c{at}"), json!({"chart": version}))).collect()
    };
    let mut new = all("v2");
    new[6].set(&["data", "own"], "x");
    assert_eq!(
        text(&all("v1"), &new, json!({})),
        "~ ConfigMap c0, ConfigMap c1, ConfigMap c2, ConfigMap c3, ConfigMap c4 and 2 more\n    \
         ~ data.chart: v1 => v2\n~ ConfigMap c6\n    + data.own: x"
    );
}

#[test]
fn a_large_diff_stays_short_and_names_every_deletion() {
    let all = |range: std::ops::Range<usize>, edition: &str| -> Vec<_> {
        let data = |at| (0..20).map(|key| (format!("k{key}"), format!("{edition}{at}"))).collect::<Value>();
        range.map(|at| object("ConfigMap", &format!("c{at:03}"), data(at))).collect()
    };
    let whole = text(&all(0..400, "a"), &all(40..500, "b"), json!({}));
    let lines: Vec<_> = whole.lines().collect();
    assert_eq!(lines[0], "+ ConfigMap c400, c401, c402, c403, c404 and 95 more");
    assert_eq!(lines.iter().filter(|line| line.starts_with("- ")).count(), 40);
    assert!(whole.contains("    and 10 more fields\n") && whole.contains("~ ConfigMap c100 (20 fields changed)"));
    assert_eq!((lines.len(), lines[250]), (251, "~ and 261 more objects"));
}
