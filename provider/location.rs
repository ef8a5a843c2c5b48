//! A path or a URL that a program gives. The user, the password and the query of a URL can be credentials.

use percent_encoding::percent_decode_str;
use url::{Position, Url};

/// Kustomize takes a `git::` before the scheme.
pub fn url(location: &str) -> Option<Url> {
    Url::parse(location.strip_prefix("git::").unwrap_or(location)).ok().filter(Url::has_host)
}

/// As messages show it.
pub fn shown(location: &str) -> String {
    url(location).map_or_else(
        || location.to_owned(),
        |url| format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath]),
    )
}

/// A URL without its user and password, and those two. `None` if it has neither.
pub fn split_login(location: &str) -> Option<(String, (String, String))> {
    let url = url(location).filter(|url| !url.username().is_empty() || url.password().is_some())?;
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let login = (decoded(url.username()), decoded(url.password().unwrap_or_default()));
    Some((format!("{}://{}", url.scheme(), &url[Position::BeforeHost..]), login))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_shown_without_credentials() {
        assert_eq!(shown("https://me:pass@example.com:8443/a.yaml?token=t"), "https://example.com:8443/a.yaml");
        assert_eq!(shown("git::https://me:pass@example.com/o/r"), "https://example.com/o/r");
        assert_eq!(shown("ssh://me:pass@example.com/o/r"), "ssh://example.com/o/r");
        for path in [r"C:\app.yaml", "file:///app.yaml", "git@example.com:o/r"] {
            assert_eq!(shown(path), path);
        }
    }
}
