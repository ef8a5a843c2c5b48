# Certificates, secrets, identity and policy. README.md describes the fields.
groups: [cert-manager.io]
kinds: [Certificate]
source: github.com/cert-manager/cert-manager, pkg/apis/certmanager/v1/types_certificate.go
ready: [Ready]
# A failed issuance is tried again, so it is not final.
unless: [Issuing=False/Failed]
# A placeholder Secret gives these until it is filled.
transient: [Ready=False/MissingData|InvalidKeyPair|InvalidCertificate and Issuing]
makes: [{at: .spec.secretName, kind: Secret, apiVersion: v1}]
refers: [{at: .spec.issuerRef, kind: Issuer}]
owns: [cert-manager.io/v1 CertificateRequest]
examples:
  ready: {conditions: [Ready=True/Ready]}
  waiting:
    - {conditions: [Ready=False/DoesNotExist, Issuing=True/DoesNotExist]}
    - {conditions: [Ready=False/InvalidKeyPair, Issuing=True/InvalidKeyPair]}
  failing: {conditions: [Ready=False/DoesNotExist, Issuing=False/Failed]}
---
groups: [cert-manager.io]
kinds: [CertificateRequest]
source: github.com/cert-manager/cert-manager, pkg/apis/certmanager/v1/types_certificaterequest.go
ready: [Ready]
failed: [Denied, InvalidRequest, Ready=False/Failed|Denied]
refers: [{at: .spec.issuerRef, kind: Issuer}]
owns: [acme.cert-manager.io/v1 Order]
examples:
  ready: {conditions: [Approved=True, Ready=True/Issued]}
  waiting: {conditions: [Ready=False/Pending]}
  failed: {conditions: [Denied=True]}
---
groups: [cert-manager.io]
kinds: [Issuer, ClusterIssuer]
source: github.com/cert-manager/cert-manager, pkg/apis/certmanager/v1/types_issuer.go
ready: [Ready]
refers: [{at: .spec.ca.secretName, kind: Secret, apiVersion: v1}]
examples:
  ready: {conditions: [Ready=True/IsReady]}
  failing: {conditions: [Ready=False/ErrGetKeyPair]}
---
groups: [acme.cert-manager.io]
source: github.com/cert-manager/cert-manager, pkg/apis/acme/v1/types.go
ready: [.status.state = valid]
failed: [.status.state = invalid|expired|errored]
owns: [acme.cert-manager.io/v1 Challenge]
examples:
  ready: {state: valid}
  waiting: {state: pending, reason: Waiting for DNS-01 challenge propagation}
  failed: {state: invalid}
---
groups: [networking.gke.io]
kinds: [ManagedCertificate]
source: github.com/GoogleCloudPlatform/gke-managed-certs, pkg/apis/networking.gke.io/v1/types.go
# It is provisioned only once an Ingress uses it, and that Ingress may depend on it.
ready: [.status.certificateStatus = Active]
message: ["..domainStatus[?@.status != 'Active'].status"]
examples:
  ready: {certificateStatus: Active}
  waiting: {certificateStatus: Provisioning, domainStatus: [{domain: shop.example, status: FailedNotVisible}]}
---
groups: [external-secrets.io]
kinds: [ExternalSecret]
source:
  - github.com/external-secrets/external-secrets, apis/externalsecrets/v1/externalsecret_types.go
  - github.com/external-secrets/external-secrets, docs/guides/targeting-custom-resources.md
ready: [Ready]
makes: [{at: .spec.target.name, or: .metadata.name, kind: Secret, apiVersion: v1, kindAt: .spec.target.manifest}]
refers:
  - {at: .spec.secretStoreRef, kind: SecretStore}
  - {at: ".spec.data[*].sourceRef.storeRef", kind: SecretStore}
  - {at: ".spec.dataFrom[*].sourceRef.storeRef", kind: SecretStore}
examples:
  ready: {conditions: [Ready=True/SecretSynced]}
  failing: {conditions: [Ready=False/SecretSyncedError]}
---
groups: [external-secrets.io]
kinds: [SecretStore, ClusterSecretStore, ClusterExternalSecret, PushSecret]
source:
  - github.com/external-secrets/external-secrets, apis/externalsecrets/v1beta1/secretstore_types.go
  - github.com/external-secrets/external-secrets, apis/externalsecrets/v1beta1/clusterexternalsecret_types.go
  - github.com/external-secrets/external-secrets, apis/externalsecrets/v1alpha1/pushsecret_types.go
ready: [Ready]
# A ClusterExternalSecret's condition has no reason.
errors: [".status.failedNamespaces[*].namespace"]
examples:
  ready: {conditions: [Ready=True/Valid]}
  failing: [{conditions: [Ready=False/InvalidProviderConfig]}, {conditions: [Ready=False], failedNamespaces: [{namespace: shop}]}]
---
groups: [bitnami.com]
kinds: [SealedSecret]
source: github.com/bitnami-labs/sealed-secrets, pkg/apis/sealedsecrets/v1alpha1/types.go
ready: [Synced]
errors: [Synced=False]
makes: [{at: .metadata.name, kind: Secret, apiVersion: v1}]
examples:
  ready: {conditions: [Synced=True]}
  failing: {conditions: [Synced=False]}
---
groups: [onepassword.com]
kinds: [OnePasswordItem]
source: github.com/1Password/onepassword-operator, api/v1/onepassworditem_types.go
ready: [Ready]
errors: [Ready=False]
makes: [{at: .metadata.name, kind: Secret, apiVersion: v1}]
examples:
  ready: {conditions: [Ready=True]}
  failing: {conditions: [Ready=False]}
---
groups: [k8s.keycloak.org]
kinds: [Keycloak]
source: github.com/keycloak/keycloak, operator/src/main/java/org/keycloak/operator/crds/v2alpha1/deployment/KeycloakStatusCondition.java
ready: [Ready]
unless: [HasErrors, RollingUpdate]
examples:
  ready: {conditions: [Ready=True, HasErrors=False, RollingUpdate=False]}
  waiting: {conditions: [Ready=True, RollingUpdate=True]}
  failing: {conditions: [Ready=False, HasErrors=True]}
---
groups: [kyverno.io]
kinds: [Policy, ClusterPolicy]
source: github.com/kyverno/kyverno, api/kyverno/v1/policy_status.go
# Older versions have status.ready in place of the condition. The conventions read both.
unless: [Ready=False]
# It has no other reason for one that its webhooks do not have yet.
transient: [Ready=False/Failed]
examples:
  ready: {conditions: [Ready=True/Succeeded]}
  waiting: [{ready: false}, {conditions: [Ready=False/Failed]}]
---
groups: [policy.open-cluster-management.io]
kinds: ["*Policy"]
source:
  - github.com/open-cluster-management-io/governance-policy-propagator, api/v1/policy_types.go
  - github.com/open-cluster-management-io/config-policy-controller, api/v1beta1/operatorpolicy_types.go
unless:
  - .status.compliant = NonCompliant|Pending|Terminating|UnknownCompliancy
  - Compliant=False
  # Its clusters have not reported yet.
  - .status.status[0] and not .status.compliant
idle: [.spec.disabled = true]
examples:
  ready: {compliant: Compliant}
  waiting: [{compliant: UnknownCompliancy}, {status: [{clustername: a}]}]
  failing: {compliant: NonCompliant}
---
groups: [secrets-store.csi.x-k8s.io, generators.external-secrets.io, security.istio.io]
source:
  - github.com/kubernetes-sigs/secrets-store-csi-driver, apis/v1/secretproviderclass_types.go
  - github.com/external-secrets/external-secrets, apis/generators/v1alpha1/types_password.go
  - github.com/istio/istio.io, content/en/docs/reference/config/config-status/index.md
ready: []
