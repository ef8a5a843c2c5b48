//! Passes a cluster's APIs on Helm's command line, which on Windows holds only 32,767 characters.

use aho_corasick::AhoCorasick;

use super::Template;
use crate::process::{Error, Run};

/// What a command line on Windows can spare for them.
const ROOM: usize = 30_000;
/// Linux bounds each single argument.
const PER_OPTION: usize = 200;

pub fn add(run: Run, template: Template<'_>) -> Result<Run, Error> {
    let mut apis: Vec<_> = template.capabilities.api_versions.iter().map(String::as_str).collect();
    if cfg!(windows) && length(&apis) > ROOM {
        let mut texts: Vec<_> = template.chart.files()?.into_iter().map(|file| file.content).collect();
        texts.push(template.values.to_string().into_bytes());
        apis = fitted(&apis, &texts, ROOM);
    }
    Ok(apis.chunks(PER_OPTION).fold(run, |run, chunk| run.option("--api-versions", chunk.join(","))))
}

fn length(apis: &[&str]) -> usize {
    apis.iter().map(|api| api.len() + 1).sum()
}

/// Leaves out as many as it must of the kinds that the texts never name, and so cannot ask for.
fn fitted<'a>(apis: &[&'a str], texts: &[Vec<u8>], room: usize) -> Vec<&'a str> {
    let last_parts: Vec<_> = apis.iter().map(|api| api.rsplit('/').next().unwrap_or(api)).collect();
    let Ok(searcher) = AhoCorasick::new(&last_parts) else { return apis.to_vec() };
    // A version starts with a small letter, and always stays.
    let mut is_needed: Vec<_> = last_parts.iter().map(|part| !part.starts_with(char::is_uppercase)).collect();
    for found in texts.iter().flat_map(|text| searcher.find_overlapping_iter(text)) {
        is_needed[found.pattern().as_usize()] = true;
    }
    let (mut excess, mut kept) = (length(apis).saturating_sub(room), Vec::new());
    for (api, is_needed) in apis.iter().zip(is_needed) {
        match is_needed || excess == 0 {
            true => kept.push(*api),
            false => excess = excess.saturating_sub(api.len() + 1),
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_of_kinds_fit_and_those_that_a_chart_names_stay() {
        let kinds = (0..2000).map(|n| format!("ec2.aws.upbound.io/v1beta1/Kind{n}s"));
        let first = ["a.io/v1", "a.io/v1/Monitor", "b.io/v1/Monitor", "b.io/v1/PodMonitor", "b.io/v1/Other"];
        let apis: Vec<_> = first.map(String::from).into_iter().chain(kinds).collect();
        let apis: Vec<_> = apis.iter().map(String::as_str).collect();
        let kept = fitted(&apis, &[br#"Has (printf "%s/PodMonitor" $group)"#.to_vec()], 30_000);
        assert_eq!(kept[..4], first[..4]);
        assert!(!kept.contains(&first[4]) && (29_900..=30_000).contains(&length(&kept)));
    }
}
