# Cloud resources, clusters and nodes. README.md describes the fields.
groups: ["*.crossplane.io", "*.upbound.io"]
source: docs.crossplane.io/latest/guides/troubleshoot-crossplane
ready: [Ready]
unless: [Synced=False]
# The condition outlasts the pause, so what asks for the pause has to be there too.
idle:
  - Synced=False/ReconcilePaused and .metadata.annotations['crossplane.io/paused'] = true
  - Synced=False/ReconcilePaused and .spec.managementPolicies and not .spec.managementPolicies[0]
makes: [{at: .spec.writeConnectionSecretToRef, kind: Secret, apiVersion: v1}]
examples:
  ready: {conditions: [Ready=True/Available, Synced=True/ReconcileSuccess]}
  waiting: [{conditions: [Synced=True/ReconcileSuccess]}, {conditions: [Ready=True, Synced=False/ReconcilePaused]}]
  failing: {conditions: [Ready=True/Available, Synced=False/ReconcileError]}
  idle:
    - {metadata: {annotations: {crossplane.io/paused: "true"}}, conditions: [Synced=False/ReconcilePaused]}
    - {spec: {managementPolicies: []}, conditions: [Synced=False/ReconcilePaused]}
---
groups: [helm.crossplane.io, helm.m.crossplane.io, kubernetes.crossplane.io, kubernetes.m.crossplane.io]
kinds: [Object, Release]
source: github.com/crossplane/crossplane-runtime, apis/common/v1/condition.go
# They make any object, and not only a Secret with connection details.
ready: [Ready]
unless: [Synced=False]
idle: ["Synced=False/ReconcilePaused and .metadata.annotations['crossplane.io/paused'] = true"]
examples:
  ready: {conditions: [Ready=True/Available, Synced=True/ReconcileSuccess]}
  failing: {conditions: [Ready=True/Available, Synced=False/ReconcileError]}
---
groups: ["*.crossplane.io", "*.upbound.io"]
# An IdentityProviderConfig is a managed resource.
kinds: [ProviderConfig, ClusterProviderConfig, "*ProviderConfigUsage", Composition, CompositionRevision,
  ControllerConfig, DeploymentRuntimeConfig, EnvironmentConfig, ImageConfig, Lock, StoreConfig]
source:
  - github.com/crossplane/crossplane-runtime, apis/common/v1/resource.go
  - github.com/crossplane/crossplane, apis/apiextensions/v1/composition_types.go
ready: []
---
groups: [pkg.crossplane.io]
kinds: [Provider, Configuration, Function]
source: github.com/crossplane/crossplane, apis/pkg/v1/conditions.go
ready: [Installed, Healthy]
# A package is unhealthy until its Pod has started.
transient: [Healthy=False/UnhealthyPackageRevision]
idle: [Installed=False/InactivePackageRevision and .spec.revisionActivationPolicy = Manual]
examples:
  idle: {spec: {revisionActivationPolicy: Manual}, conditions: [Installed=False/InactivePackageRevision]}
  ready: {conditions: [Installed=True, Healthy=True]}
  waiting: {conditions: [Installed=False/UnpackingPackage]}
---
groups: [pkg.crossplane.io, apiextensions.crossplane.io, ops.crossplane.io, stacks.crossplane.io]
source: github.com/crossplane/crossplane, apis/pkg/v1/conditions.go
examples:
  ready: {conditions: [RevisionHealthy=True]}
  waiting: {conditions: [Established=False]}
---
groups: ["*.services.k8s.aws"]
source: github.com/aws-controllers-k8s/runtime, apis/core/v1alpha1/conditions.go
ready: [ACK.ResourceSynced]
unless: [ACK.Recoverable]
errors: [ACK.Recoverable]
failed: [ACK.Terminal]
examples:
  ready: {conditions: [ACK.ResourceSynced=True]}
  waiting: {conditions: [ACK.ResourceSynced=False]}
  failing: {conditions: [ACK.ResourceSynced=Unknown, ACK.Recoverable=True]}
  failed: {conditions: [ACK.ResourceSynced=False, ACK.Terminal=True]}
---
groups: ["*.cnrm.cloud.google.com"]
source: github.com/GoogleCloudPlatform/k8s-config-connector, pkg/apis/k8s/v1alpha1/condition_types.go
# The operator's own kinds have status.healthy in place of the condition. The conventions read both.
examples:
  ready: {conditions: [Ready=True/UpToDate]}
  waiting: {healthy: false}
  failing: {conditions: [Ready=False/UpdateFailed]}
---
groups: ["*.azure.com"]
versions: ["v1api*", "v20*"]
source: azure.github.io/azure-service-operator/guide/conditions
ready: [Ready]
failed: [".status.conditions[?@.type == 'Ready'].severity = Error"]
message: [".status.conditions[?@.type == 'Ready'].message"]
examples:
  ready: {conditions: [Ready=True/Succeeded]}
  waiting: {conditions: [Ready=False/Reconciling]}
---
groups: [cluster.x-k8s.io]
kinds: [Cluster, Machine, MachineSet, MachineDeployment, MachinePool]
source:
  - github.com/kubernetes-sigs/cluster-api, api/core/v1beta2/cluster_phase_types.go
  - github.com/kubernetes-sigs/cluster-api, api/core/v1beta2/machine_phase_types.go
  - github.com/kubernetes-sigs/cluster-api, api/core/v1beta2/machinepool_types.go
unless:
  - .status.phase = Pending|Provisioning|ScalingUp|ScalingDown|Updating|Deleting|Unknown
  - RollingOut
  # Its Node has not joined yet.
  - .status.phase = Provisioned and .kind = Machine
idle: [.spec.paused = true]
failed: [.status.phase = Failed]
refers:
  - {at: ".spec[?@.apiVersion && @.kind && @.name]", kind: Cluster}
examples:
  ready: {phase: Running, conditions: [Available=True]}
  waiting:
    - {phase: Provisioned, conditions: [Ready=False/WaitingForControlPlane]}
    - {phase: Running, conditions: [Available=True, RollingOut=True/RollingOut]}
  idle: {spec: {paused: true}, phase: Pending}
  failed: {phase: Failed}
---
groups: [cluster.x-k8s.io]
kinds: [MachineHealthCheck]
source: github.com/kubernetes-sigs/cluster-api, api/v1beta1/machinehealthcheck_types.go
ready: [.status.currentHealthy >= .status.expectedMachines]
examples:
  ready: {currentHealthy: 2, expectedMachines: 2}
  waiting: {currentHealthy: 1, expectedMachines: 2}
---
groups: ["*.cluster.x-k8s.io"]
kinds: ["*Cluster", "*ControlPlane", "*Machine", "*MachinePool", ClusterResourceSet]
source:
  - github.com/kubernetes-sigs/cluster-api, docs/book/src/developer/providers/machine-infrastructure.md
  - github.com/kubernetes-sigs/cluster-api, docs/book/src/developer/providers/contracts/infra-cluster.md
# Only the v1beta1 contract has this field. In v1beta2 no failure is final.
failed: [.status.failureMessage]
# Its first status says only that it is not paused.
unless:
  - Paused=False and not .status.conditions[1] and not .status.observedGeneration and not .status.ready
    and not .status.initialization
examples:
  ready: {ready: true}
  waiting: [{ready: false}, {conditions: [Paused=False/NotPaused]}]
  failed: {ready: false, failureMessage: no such subnet}
---
groups: ["*.cluster.x-k8s.io"]
kinds: ["*Template", "*Identity"]
source:
  - github.com/kubernetes-sigs/cluster-api, docs/book/src/developer/providers/contracts/infra-cluster.md
  - github.com/kubernetes-sigs/cluster-api-provider-aws, api/v1beta2/awsidentity_types.go
ready: []
---
groups: [karpenter.sh]
kinds: [NodePool, NodeClaim]
versions: [v1]
source:
  - github.com/kubernetes-sigs/karpenter, pkg/apis/v1/nodepool_status.go
  - github.com/kubernetes-sigs/karpenter, pkg/apis/v1/nodeclaim_status.go
ready: [Ready]
transient: [NodeClassReady=False/NodeClassReadinessUnknown]
refers:
  - {at: .spec.template.spec.nodeClassRef, kind: EC2NodeClass, apiVersion: karpenter.k8s.aws/v1, clusterScoped: true}
  - {at: .spec.nodeClassRef, kind: EC2NodeClass, apiVersion: karpenter.k8s.aws/v1, clusterScoped: true}
examples:
  ready: {conditions: [Ready=True]}
  waiting: [{nodes: 0}, {conditions: [Ready=False/UnhealthyDependents, NodeClassReady=False/NodeClassReadinessUnknown]}]
---
groups: [karpenter.k8s.aws]
kinds: [EC2NodeClass]
versions: [v1]
source: github.com/aws/karpenter-provider-aws, pkg/apis/v1/ec2nodeclass_status.go
ready: [Ready]
unless: [SubnetsReady=False, SecurityGroupsReady=False, AMIsReady=False, InstanceProfileReady=False,
  CapacityReservationsReady=False, ValidationSucceeded=False]
examples:
  ready: {conditions: [Ready=True]}
  failing: {conditions: [Ready=False, SubnetsReady=False/SubnetsNotFound]}
---
groups: [snapshot.storage.k8s.io]
kinds: [VolumeSnapshot, VolumeSnapshotContent]
source: github.com/kubernetes-csi/external-snapshotter, client/apis/volumesnapshot/v1/types.go
ready: [.status.readyToUse = true]
refers:
  - {at: .spec.source.persistentVolumeClaimName, kind: PersistentVolumeClaim, apiVersion: v1}
  - {at: .spec.volumeSnapshotClassName, kind: VolumeSnapshotClass, clusterScoped: true}
examples:
  ready: {readyToUse: true}
  waiting: {readyToUse: false}
  failing: {readyToUse: false, error: {message: the driver refused}}
---
groups: [snapshot.storage.k8s.io]
kinds: [VolumeSnapshotClass]
source: github.com/kubernetes-csi/external-snapshotter, client/apis/volumesnapshot/v1/types.go
ready: []
