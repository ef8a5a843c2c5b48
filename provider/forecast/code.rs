//! The kinds of forecast. Their names are part of `review`'s JSON and of an annotation, so they never change.

use std::fmt;

macro_rules! codes {
    ($($code:ident $name:literal $meaning:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $(#[doc = $meaning] $code,)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$code,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$code => $name,)*
                }
            }
        }
    };
}

codes! {
    MissingObject "missing-object" "A Pod needs an object that will not exist, or an object its Namespace or its CRD.",
    MissingKey "missing-key" "A Pod needs a key that its ConfigMap or Secret will not have.",
    MissingPullSecret "missing-pull-secret" "A pull Secret will not exist.",
    MissingImage "missing-image" "A registry lacks an image, or has it for other nodes.",
    MissingClass "missing-class" "A priority, runtime or Ingress class will not exist.",
    RemovedObject "removed-object" "The run removes an object that a Pod needs.",
    HookOrder "hook-order" "A hook needs an object that its release creates after it.",
    PodRefused "pod-refused" "The API server will refuse a workload's Pods, or a claim.",
    QuotaExceeded "quota-exceeded" "A `ResourceQuota` has no room for the Pods.",
    Unschedulable "unschedulable" "No node will take a Pod.",
    RolloutBlocked "rollout-blocked" "A new Pod needs what the old one holds.",
    ClaimUnbound "claim-unbound" "Nothing will bind a volume claim.",
    BadMount "bad-mount" "A mount hides the command, cannot run it, or cannot be made.",
    BadVariable "bad-variable" "A container cannot be given the value of a variable.",
    BadContainer "bad-container" "The kubelet will refuse a container as it is declared.",
    UnitSlip "unit-slip" "An amount has the wrong unit.",
    ProbePort "probe-port" "A probe asks a port that nothing has.",
    FailedJob "failed-job" "A Job has failed, and the run does not change it.",
    ServiceSelector "service-selector" "A Service selects no Pod.",
    ServicePort "service-port" "A Service leads to a port that its Pods do not have.",
    IngressBackend "ingress-backend" "An Ingress leads to a Service or a port that will not exist.",
    AutoscalerTarget "autoscaler-target" "An autoscaler's target will not exist, or cannot be scaled by it.",
    NameTaken "name-taken" "A create meets an existing object or release.",
    ObjectRejected "object-rejected" "The API server rejects an object of a Release, or a Service's port.",
    UnknownField "unknown-field" "The API server does not know a field of an object of a Release.",
    Unchecked "unchecked" "Something could not be checked.",
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
