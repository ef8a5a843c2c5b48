//! Which versions of the stock SDKs this provider can serve.

use semver::Version;

use crate::NEWEST_SDK;

const MAJOR: u64 = 4;

/// Another major version has other types and another form of state.
pub fn can_serve(version: &Version) -> bool {
    version.major == MAJOR
}

/// A patch release adds no inputs.
pub fn is_newer_than_ours(version: &Version) -> bool {
    semver::Comparator::parse(&format!(">{NEWEST_SDK}"))
        .is_ok_and(|later| later.matches(&Version::new(version.major, version.minor, 0)))
}
