//! Fits the answers about many objects on one screen.

const HEIGHT: usize = 40;
const WIDTH: usize = 120;

/// `texts` are the worst first, each a headline with details below it. `head` comes above them.
///
/// As many as fit get their headline. Then, the worst first, they get their first detail, and then all.
pub fn fit(head: &str, texts: &[String]) -> String {
    let height = |text: &str| text.lines().map(|line| line.chars().count().div_ceil(WIDTH).max(1)).sum::<usize>();
    let first = |text: &str, lines| text.lines().take(lines).collect::<Vec<_>>().join("\n");
    // An empty line comes before the texts, and two lines can come after them.
    let mut room = HEIGHT.saturating_sub(height(head) + 3);
    let mut take = |lines: usize, kept: usize| (lines + kept <= room).then(|| room -= lines).is_some();
    // The worst is never left without its cause.
    let kept = texts.first().map_or(0, |it| height(it).min(HEIGHT / 3));
    let mut shown: Vec<_> = texts.iter().map(|it| first(it, 1)).take_while(|it| take(height(it), kept)).collect();
    for (lines, count) in [(HEIGHT / 3, 1), (2, usize::MAX), (usize::MAX, usize::MAX)] {
        for (shown, text) in shown.iter_mut().zip(texts).take(count) {
            let longer = first(text, lines);
            if longer.len() > shown.len() && take(height(&longer) - height(shown), 0) {
                *shown = longer;
            }
        }
    }
    let rest = match texts.len() - shown.len() {
        0 if shown == texts => None,
        0 => Some("Some details are left out. Use -o json for all, or explain one object.".to_owned()),
        more => Some(format!("And {more} more. Use -o json for all, or explain one object.")),
    };
    let blocks = [head.to_owned(), shown.join("\n")].into_iter().chain(rest);
    blocks.filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn details_give_way_from_the_last_and_the_worst_keeps_its_own() {
        for (count, causes, logs, end) in
            [(0, 0, 0, "head"), (3, 3, 3, "next"), (9, 9, 3, "Some"), (500, 2, 1, "And 471")]
        {
            let text = |at| format!("object {at}\n  cause\n  log\n  a\n  b\n  c\nnext");
            let screen = fit("head", &Vec::from_iter((0..count).map(text)));
            assert!(screen.lines().count() <= HEIGHT && screen.lines().last().unwrap().starts_with(end), "{screen}");
            assert_eq!(["cause", "log"].map(|it| screen.matches(it).count()), [causes, logs], "{screen}");
        }
    }
}
