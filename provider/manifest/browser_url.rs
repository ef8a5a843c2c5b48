//! A directory of a Git repository as a browser shows it: `https://host/org/repo/tree/ref/path`.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio::time;

use super::git;
use crate::{process::Run, secrets::Redactor};

const PATIENCE: Duration = Duration::from_secs(30);

/// In Kustomize's form, `https://host/org/repo//path?ref=ref`. Any other URL stays as it is.
pub async fn for_kustomize(url: &str, secrets: &Redactor) -> String {
    let Some((repository, rest)) = split(url) else { return url.to_owned() };
    let mut refs = Vec::new();
    // Only the repository knows where a ref ends. If it cannot be asked, Kustomize will say why.
    if rest.contains('/') {
        let run =
            Run::new("git", &["ls-remote", "--heads", "--tags"], secrets).variable("GIT_TERMINAL_PROMPT", Some("0"));
        let listed = time::timeout(PATIENCE, git::operand(run, repository).output()).await;
        refs = listed.ok().and_then(Result::ok).unwrap_or_default();
    }
    join(repository, rest, &String::from_utf8_lossy(&refs))
}

/// The repository, and the ref with the path.
fn split(url: &str) -> Option<(&str, &str)> {
    let url = url.trim_end_matches('/');
    match url.splitn(7, '/').collect::<Vec<_>>()[..] {
        ["https:" | "http:", "", _, _, _, "tree", rest] if !url.contains('?') => {
            Some((url.strip_suffix(rest)?.strip_suffix("/tree/")?, rest))
        }
        _ => None,
    }
}

/// The longest of the `listed` refs counts, or else the first segment, which may be a commit.
fn join(repository: &str, rest: &str, listed: &str) -> String {
    let is_listed = |written: &str| {
        let name = percent_decode_str(written).decode_utf8_lossy();
        let mut refs = listed.lines().filter_map(|line| line.split('\t').nth(1));
        refs.any(|full| full == name || full.splitn(3, '/').nth(2) == Some(&name))
    };
    let ends: Vec<_> = rest.match_indices('/').map(|(at, _)| at).chain([rest.len()]).collect();
    let end = ends.iter().rfind(|end| is_listed(&rest[..**end])).or(ends.first()).copied().unwrap_or_default();
    let (reference, path) = rest.split_at(end);
    // In a query, a plus stands for a space.
    format!("{repository}//{}?ref={}", path.trim_start_matches('/'), reference.replace('+', "%2B"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_repository_tells_where_the_ref_ends() {
        let listed = "1\trefs/heads/release/1.x\n2\trefs/tags/release\n3\trefs/tags/app/v1+a\n4\trefs/heads/main\n";
        for (rest, expected) in [
            ("main/a/b/", "a/b?ref=main"),
            ("main", "?ref=main"),
            ("release/1.x/a", "a?ref=release/1.x"),
            ("release/1.x", "?ref=release/1.x"),
            ("release/1.xyz", "1.xyz?ref=release"),
            ("refs/heads/main/a", "a?ref=refs/heads/main"),
            ("app/v1+a/b", "b?ref=app/v1%2Ba"),
            ("app/v1%2Ba/b", "b?ref=app/v1%2Ba"),
            ("0123abc/a/b", "a/b?ref=0123abc"),
        ] {
            let url = format!("https://example.com/o/r/tree/{rest}");
            let (repository, rest) = split(&url).unwrap();
            assert_eq!(join(repository, rest, listed), format!("https://example.com/o/r//{expected}"));
        }
        for other in ["https://example.com/o/r//tree/a?ref=v1", "https://example.com/o/r", "git@example.com:o/r"] {
            assert_eq!(split(other), None);
        }
    }
}
