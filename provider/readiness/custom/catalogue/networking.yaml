# Gateways, meshes and load balancers. README.md describes the fields.
groups: [gateway.networking.k8s.io]
kinds: [GatewayClass]
source: sigs.k8s.io/gateway-api, apis/v1/gatewayclass_types.go
ready: [Accepted]
examples:
  ready: {conditions: [Accepted=True]}
  waiting: {conditions: [Accepted=Unknown/Pending]}
---
groups: [gateway.networking.k8s.io]
kinds: [Gateway, ListenerSet]
source:
  - sigs.k8s.io/gateway-api, apis/v1/gateway_types.go
  - sigs.k8s.io/gateway-api, apis/v1/listenerset_types.go
# A listener's unresolved certificate is not waited for: it is often issued through this Gateway.
ready: [Accepted, Programmed]
unless:
  - .status.listeners[*].conditions[?@.type == 'Accepted' && @.status == 'False' && @.reason != 'InvalidCertificateRef'].reason
  - .status.listeners[*].conditions[?@.type == 'Conflicted' && @.status == 'True'].reason
refers: [{at: .spec.gatewayClassName, kind: GatewayClass, clusterScoped: true}]
examples:
  ready:
    - {conditions: [Accepted=True, Programmed=True]}
    - conditions: [Accepted=True, Programmed=True]
      listeners: [{conditions: [{type: Accepted, status: "False", reason: InvalidCertificateRef}]}]
  waiting: {conditions: [Accepted=True, Programmed=False/AddressNotAssigned]}
  failing:
    conditions: [Accepted=True/ListenersNotValid, Programmed=True]
    listeners: [{conditions: [{type: Conflicted, status: "True", reason: HostnameConflict}]}]
---
groups: [gateway.networking.k8s.io]
kinds: ["*Route"]
source: sigs.k8s.io/gateway-api, apis/v1/shared_types.go
# rules/gateway.rs judges these, since it has to match each parent in the spec with one in the status.
# A parent in the group "" is a mesh's Service.
refers: [{at: ".spec.parentRefs[?@.group != '']", kind: Gateway, apiVersion: gateway.networking.k8s.io/v1}]
examples:
  ready: {parents: [{conditions: [{type: Accepted, status: "True"}]}]}
  waiting: {}
---
groups: [gateway.networking.k8s.io]
kinds: [ReferenceGrant]
source: sigs.k8s.io/gateway-api, apis/v1beta1/referencegrant_types.go
ready: []
---
groups: [apiregistration.k8s.io]
kinds: [APIService]
source:
  - k8s.io/kube-aggregator, pkg/apis/apiregistration/v1/types.go
  - k8s.io/kube-aggregator, pkg/controllers/status/remote/remote_available_controller.go
ready: [Available]
# Its Pods are usually deployed along with it.
transient: [Available=False/MissingEndpoints|FailedDiscoveryCheck|EndpointsNotFound]
refers: [{at: .spec.service, kind: Service, apiVersion: v1}]
examples:
  ready: {conditions: [Available=True/Passed]}
  waiting: {conditions: [Available=False/MissingEndpoints]}
---
groups: [gloo.solo.io, gateway.solo.io]
source: github.com/solo-io/solo-kit, api/v1/status.proto
# The state is a name or a number, for the object or for each namespace that has a controller.
ready: ["..[?@.reportedBy].state = Accepted|1"]
errors: ["..[?@.reportedBy].state = 2"]
message: ["..[?@.reportedBy].reason"]
examples:
  ready: {statuses: {edge: {state: Accepted, reportedBy: gloo}}}
  waiting: {state: 3, reportedBy: gloo}
  failing: [{statuses: {edge: {state: Rejected, reportedBy: gloo}}}, {state: 2, reportedBy: gloo}]
---
groups: [gloo.solo.io, gateway.solo.io]
kinds: [Settings, ListenerOption, HttpListenerOption]
source: github.com/solo-io/gloo, projects/gloo/pkg/syncer/setup/setup_syncer.go
ready: []
---
groups: [traefik.io, traefik.containo.us, networking.istio.io, telemetry.istio.io, metallb.io, crd.projectcalico.org]
source:
  - github.com/traefik/traefik, pkg/provider/kubernetes/crd/traefikio/v1alpha1/ingressroute.go
  - github.com/istio/istio.io, content/en/docs/reference/config/config-status/index.md
  - github.com/metallb/metallb, api/v1beta1/ipaddresspool_types.go
  - github.com/projectcalico/calico, libcalico-go/lib/apis/crd.projectcalico.org/v1/networkpolicy_types.go
# Some of these have room for a status, but none is sure to get one. Istio writes it only if told to.
ready: []
---
groups: [cloud.google.com, networking.gke.io]
kinds: [BackendConfig, FrontendConfig]
source:
  - github.com/kubernetes/ingress-gce, pkg/apis/backendconfig/v1/types.go
  - github.com/kubernetes/ingress-gce, pkg/apis/frontendconfig/v1beta1/types.go
ready: []
---
groups: [cilium.io]
kinds: [CiliumNetworkPolicy, CiliumClusterwideNetworkPolicy]
source: github.com/cilium/cilium, pkg/k8s/apis/cilium.io/v2/cnp_types.go
ready: []
unless: [Valid=False]
examples:
  ready: {}
  waiting: {conditions: [Valid=False]}
