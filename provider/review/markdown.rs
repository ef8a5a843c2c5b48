//! A review as the comment of a pull request.
//!
//! Whoever opens the pull request writes the names in it. So all outside text is code, in which no link, mention or tag
//! takes effect.

use super::{
    Category, Finding, Report,
    report::{entry, subject_and_message},
};
use crate::terminal::{one_line, shortened};

/// GitHub takes a comment of 65,536 characters. The rest is for whatever a workflow adds.
const MOST_BYTES: usize = 60_000;
const MOST_ROWS: usize = 10;
const LONGEST_CELL: usize = 200;
const LONGEST_ENTRY: usize = 2_000;
/// Kept for the frame of each section and for the last line.
const RESERVE: usize = 2_000;

impl Report {
    pub fn markdown(&self) -> String {
        let mut text = format!("### {}\n\n{}\n", self.headline(), self.counts());
        self.error.iter().for_each(|error| text += &format!("\n{}", block(&shortened(error, LONGEST_ENTRY))));
        text += &table(&self.findings);
        let mut left_out = 0;
        for (category, findings) in self.sections() {
            let mut blocks = String::new();
            for finding in findings {
                let block = block(&shortened(&entry(finding), LONGEST_ENTRY));
                // Nothing milder takes the place of what was too long.
                if left_out == 0 && text.len() + blocks.len() + block.len() <= MOST_BYTES - RESERVE {
                    blocks += &block;
                } else {
                    left_out += 1;
                }
            }
            text.extend((!blocks.is_empty()).then(|| folded(category, findings.len(), &blocks)));
        }
        if left_out > 0 {
            text += &format!("\n{left_out} more findings do not fit here. `--format text` and `json` have them all.\n");
        }
        text.trim_end().to_owned()
    }
}

fn table(findings: &[Finding]) -> String {
    let row = |it: &Finding| {
        let message = subject_and_message(it);
        let cell = span(&shortened(&one_line(&message), LONGEST_CELL));
        format!(
            "| {}{} | {} | {cell} |\n",
            it.category.title(),
            if it.accepted { " (accepted)" } else { "" },
            span(&it.code)
        )
    };
    let rows: String = findings.iter().take(MOST_ROWS).map(row).collect();
    let more = findings.len().checked_sub(MOST_ROWS).filter(|it| *it > 0).map(|it| format!("| | | and {it} more |\n"));
    if rows.is_empty() {
        rows
    } else {
        format!("\n| | Code | Finding |\n|---|---|---|\n{rows}{}", more.unwrap_or_default())
    }
}

fn folded(category: Category, count: usize, blocks: &str) -> String {
    format!("\n<details><summary>{} ({count})</summary>\n\n{blocks}\n</details>\n", category.title())
}

/// Longer than any run of backticks in the text, which therefore cannot end it.
fn fence(text: &str, shortest: usize) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(shortest.max(longest + 1))
}

fn block(text: &str) -> String {
    format!("{fence}text\n{text}\n{fence}\n", fence = fence(text, 3))
}

/// Renderers disagree on how a bar is escaped in a table, so it gives way to a character that looks like it.
fn span(text: &str) -> String {
    format!("{fence} {} {fence}", text.replace('|', "\u{2223}"), fence = fence(text, 1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::review::Kind;

    fn markdown(findings: Vec<Finding>) -> String {
        Report { findings, fails_on: Some(Category::Outage), ..Report::default() }.markdown()
    }

    #[test]
    fn outside_text_stays_inside_its_code() {
        let expected = "### The review fails\n\nWill fail: 1. No resource changes.\n\n\
            | | Code | Finding |\n|---|---|---|\n\
            | Will fail | ` preview-failed ` | ```` @all \u{2223} `x` ``` </details> [a](b) ```` |\n\n\
            <details><summary>Will fail (1)</summary>\n\n\
            ````text\n[preview-failed] @all | `x`\n```\n</details> [a](b)\n````\n\n</details>";
        let text = "@all | `x`\n```\n</details> [a](b)";
        assert_eq!(markdown(vec![Finding::new(Kind::PreviewFailed, None, text)]), expected);
    }

    #[test]
    fn any_number_of_findings_fits_a_comment() {
        for text in ["a".to_owned(), "`".repeat(50_000), "\u{1f4a5}".repeat(50_000)] {
            let of_kind = |kind| vec![Finding::new(kind, None, &text); if text.len() > 1 { 30 } else { 3_000 }];
            let findings = [Kind::PreviewFailed, Kind::DataLoss, Kind::Job].map(of_kind).concat();
            let report = Report { findings, error: Some(text), ..Report::default() }.markdown();
            assert!(report.len() <= MOST_BYTES && report.contains("more findings do not fit"), "{}", report.len());
        }
    }
}
