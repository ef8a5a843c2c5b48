//! The credentials that can be in a URL.

use percent_encoding::percent_decode_str;

use super::Redactor;
use crate::location::url;

/// What Kustomize reads from the query of a Git URL.
const GIT_PARAMETERS: [&str; 4] = ["ref", "version", "submodules", "timeout"];

/// Adds what to mask when another program quotes it. A user with no password is a token, except for SSH.
pub fn learn_url(secrets: &Redactor, location: &str) {
    let Some(url) = url(location) else { return };
    let token = Some(url.username()).filter(|_| url.scheme() != "ssh");
    for secret in url.password().or(token).into_iter().filter(|it| !it.is_empty()) {
        secrets.add(secret);
        secrets.add(&percent_decode_str(secret).decode_utf8_lossy());
    }
    for (name, value) in url.query_pairs().filter(|(name, _)| !GIT_PARAMETERS.contains(&name.as_ref())) {
        // A token can be the whole query.
        secrets.add_inherited(&name, if value.is_empty() { &name } else { &value });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_or_a_token_is_masked_but_not_an_account() {
        let masked = |location: &str| {
            let secrets = Redactor::default();
            learn_url(&secrets, location);
            secrets.mask(location)
        };
        assert_eq!(masked("https://h/r?ref=release-1&x=Zx81%2BkQ"), "https://h/r?ref=release-1&x=[secret]");
        assert_eq!(masked("git::https://me:hunter2@example.com/r"), "git::https://me:[secret]@example.com/r");
        assert_eq!(masked("https://hunter2@example.com/r"), "https://[secret]@example.com/r");
        assert_eq!(masked("ssh://git@example.com/r"), "ssh://git@example.com/r");
    }
}
