//! On what ground the API server has refused a Pod, as its message tells.

use super::wording::between;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ground<'a> {
    /// These name the ServiceAccount or the ResourceQuota.
    NoAccount(&'a str),
    FullQuota(&'a str),
    /// The quota counts an amount that the Pod does not state.
    Unstated(&'a str),
    PodSecurity,
    /// A ValidatingAdmissionPolicy of this name.
    Policy(&'a str),
    Webhook,
    SilentWebhook,
    NoPriorityClass,
    NoRuntimeClass,
    /// Of a LimitRange.
    OutOfRange,
    Other,
}

impl<'a> Ground<'a> {
    pub fn of(message: &'a str) -> Self {
        let says = |text| message.contains(text);
        if let Some(name) = between(message, "serviceaccount \"", "\" not found") {
            Self::NoAccount(name)
        } else if let Some(name) = between(message, "exceeded quota: ", ",") {
            Self::FullQuota(name)
        } else if let Some(name) = between(message, "failed quota: ", ":") {
            Self::Unstated(name)
        } else if says("violates PodSecurity") {
            Self::PodSecurity
        } else if says("failed calling webhook") {
            Self::SilentWebhook
        } else if let Some(name) = between(message, "ValidatingAdmissionPolicy '", "'") {
            Self::Policy(name)
        } else if says("admission webhook") {
            Self::Webhook
        } else if says("no PriorityClass") {
            Self::NoPriorityClass
        } else if says("RuntimeClass") && says("not found") {
            Self::NoRuntimeClass
        } else if says("usage per ") || says("limit to request ratio") {
            Self::OutOfRange
        } else {
            Self::Other
        }
    }

    pub fn is_policy(self) -> bool {
        matches!(self, Self::PodSecurity | Self::Policy(_) | Self::Webhook)
    }
}
