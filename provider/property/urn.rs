//! Resource URNs.

use std::{fmt, str::FromStr};

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
#[error("{0:?} is not a URN of the form urn:pulumi:<stack>::<project>::<type>::<name>")]
pub struct UrnError(String);

/// `urn:pulumi:<stack>::<project>::<parent types>$<type>::<name>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Urn {
    text: String,
    type_token: String,
    name: String,
}

impl Urn {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn stack(&self) -> &str {
        self.text.trim_start_matches("urn:pulumi:").split("::").next().unwrap_or_default()
    }

    /// Whether the URN `other` has the same stack and project.
    pub fn shares_stack_with(&self, other: &str) -> bool {
        self.text.split("::").take(2).eq(other.split("::").take(2))
    }

    /// The resource's own type, without those of its parents.
    pub fn type_token(&self) -> &str {
        &self.type_token
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

impl FromStr for Urn {
    type Err = UrnError;

    fn from_str(text: &str) -> Result<Self, UrnError> {
        let mut parts = text.strip_prefix("urn:pulumi:").unwrap_or_default().splitn(4, "::").skip(2);
        let (Some(types), Some(name)) = (parts.next(), parts.next()) else { return Err(UrnError(text.to_owned())) };
        let type_token = types.rsplit('$').next().unwrap_or(types).to_owned();
        Ok(Self { text: text.to_owned(), type_token, name: name.to_owned() })
    }
}

impl fmt::Display for Urn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_can_hold_separators() {
        let urn: Urn = "urn:pulumi:dev::shop::a:b:C$kubernetes:apps/v1:Deployment::app::x:default/web".parse().unwrap();
        assert_eq!((urn.type_token(), urn.name()), ("kubernetes:apps/v1:Deployment", "app::x:default/web"));
        assert!("urn:pulumi:dev::shop".parse::<Urn>().is_err());
    }
}
