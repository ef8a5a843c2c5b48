//! Where text comes from: files, globs, URLs and assets.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use url::Url;

use super::Error;
use crate::{download, environment::Environment, object::yaml, property::value::Asset};

/// A limit, because links can make a loop of directories.
const DEEPEST: usize = 8;

pub fn is_url(location: &str) -> bool {
    location.split_once("://").is_some_and(|(scheme, _)| scheme.chars().all(|c| c.is_ascii_alphabetic()))
}

pub async fn read(location: &str, environment: &Environment) -> Result<Vec<u8>, Error> {
    if !is_url(location) {
        return read_file(Path::new(location));
    }
    match Url::parse(location).ok().filter(|url| url.scheme() == "file").and_then(|url| url.to_file_path().ok()) {
        Some(path) => read_file(&path),
        None => Ok(download::fetch(location, environment).await?),
    }
}

pub async fn read_asset(asset: Asset<'_>, environment: &Environment) -> Result<Vec<u8>, Error> {
    match asset {
        Asset::Text(text) => Ok(text.into()),
        Asset::Path(path) => read_file(Path::new(path)),
        Asset::Uri(uri) => read(uri, environment).await,
    }
}

pub fn read_file(path: &Path) -> Result<Vec<u8>, Error> {
    let read = || {
        let (file, limit) = (File::open(path)?, yaml::MAX_BYTES as u64);
        let mut bytes = Vec::new();
        // A pipe or a device has no length to go by.
        if file.metadata()?.len() > limit || file.take(limit + 1).read_to_end(&mut bytes)? > yaml::MAX_BYTES {
            return Err(io::Error::other(yaml::Problem::TooLong));
        }
        Ok(bytes)
    };
    read().map_err(|source| Error::Read { path: path.display().to_string(), source })
}

/// The paths that match, in order. `None` if `entry` is no glob.
pub fn expand(entry: &str) -> Result<Option<Vec<PathBuf>>, Error> {
    let Some(pattern) = pattern(entry).filter(|_| !is_url(entry)) else { return Ok(None) };
    let failed = |reason: String| Error::Glob { pattern: entry.to_owned(), reason };
    let paths = glob::glob(&pattern).map_err(|error| failed(error.msg.to_owned()))?;
    paths.map(|path| path.map_err(|error| failed(error.to_string()))).collect::<Result<_, _>>().map(Some)
}

/// The plain patterns that `entry` would stand for if its `**` meant any number of directories, as it does elsewhere.
pub fn at_any_depth(entry: &str) -> Vec<String> {
    if entry.contains("**") && !is_url(entry) { with_depths(entry, DEEPEST) } else { Vec::new() }
}

fn with_depths(entry: &str, deepest: usize) -> Vec<String> {
    let Some((before, after)) = entry.split_once("**") else { return vec![entry.to_owned()] };
    let after = after.trim_start_matches('*');
    // What does not end a directory's name, as in `**.yaml`, begins a file's.
    let after = after.strip_prefix('/').map_or_else(|| format!("*{after}"), str::to_owned);
    let at = |depth| {
        with_depths(&after, deepest - depth).into_iter().map(move |it| before.to_owned() + &"*/".repeat(depth) + &it)
    };
    (0..=deepest).flat_map(at).collect()
}

/// Programs write Go's globs, in which a backslash escapes, `[^a]` negates, and `**` is the same as `*`.
fn pattern(entry: &str) -> Option<String> {
    let (mut pattern, mut is_glob) = (String::new(), false);
    let mut characters = entry.chars();
    while let Some(c) = characters.next() {
        match c {
            '\\' if !cfg!(windows) => pattern += &glob::Pattern::escape(&String::from_iter(characters.next())),
            '*' if pattern.ends_with('*') => {}
            '^' if pattern.ends_with('[') => pattern.push('!'),
            _ => pattern.push(c),
        }
        is_glob |= matches!(c, '*' | '?' | '[');
    }
    is_glob.then_some(pattern)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(unix)]
    fn globs_are_read_as_go_reads_them() {
        assert_eq!(pattern("a/**/[^x]?.yaml").as_deref(), Some("a/*/[!x]?.yaml"));
        assert_eq!(pattern(r"\[old\]*").as_deref(), Some("[[]old[]]*"));
        assert_eq!(pattern(r"plain\*.yaml"), None);
    }

    #[test]
    fn two_stars_are_spelt_out_for_each_depth() {
        assert_eq!(with_depths("a/**/*.yaml", 2), ["a/*.yaml", "a/*/*.yaml", "a/*/*/*.yaml"]);
        assert_eq!(with_depths("**.yaml", 1), ["*.yaml", "*/*.yaml"]);
        assert_eq!(with_depths("**/k8s/**", 1), ["k8s/*", "k8s/*/*", "*/k8s/*"]);
        assert!(at_any_depth("a/*/*.yaml").is_empty());
    }
}
