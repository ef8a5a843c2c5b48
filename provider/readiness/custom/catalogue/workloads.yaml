# What runs Pods, scales them or protects them. README.md describes the fields.
groups: [autoscaling]
kinds: [HorizontalPodAutoscaler]
versions: [v2]
source: k8s.io/api, autoscaling/v2/types.go
ready: [AbleToScale]
unless: [ScalingActive=False]
idle: [ScalingActive=False/ScalingDisabled]
# New Pods have no metrics for about a minute, and the controller comes back to a missing target only every 15 s.
transient: [AbleToScale=False/FailedGetScale, ScalingActive=False/FailedGetResourceMetric|FailedGetContainerResourceMetric|FailedGetPodsMetric|FailedGetObjectMetric|FailedGetExternalMetric]
refers: [{at: .spec.scaleTargetRef, kind: Deployment, apiVersion: apps/v1}]
examples:
  ready: {conditions: [AbleToScale=True, ScalingActive=True/ValidMetricFound]}
  waiting: {conditions: [AbleToScale=False/FailedGetScale]}
  failing: {conditions: [AbleToScale=True, ScalingActive=False/InvalidSelector]}
  idle: {conditions: [AbleToScale=True, ScalingActive=False/ScalingDisabled]}
---
groups: [policy]
kinds: [PodDisruptionBudget]
source: k8s.io/api, policy/v1/types.go
# A budget that allows no disruption is still in force, and one without Pods may be what they depend on.
ready: [.status.observedGeneration >= .metadata.generation, .status.currentHealthy >= .status.desiredHealthy]
unless: [DisruptionAllowed=False/SyncFailed]
idle: [.status.expectedPods = 0 and .status.observedGeneration >= .metadata.generation]
examples:
  ready: {currentHealthy: 2, desiredHealthy: 2, expectedPods: 2, conditions: [DisruptionAllowed=False/InsufficientPods]}
  waiting: {currentHealthy: 1, desiredHealthy: 2, expectedPods: 2}
  failing: {conditions: [DisruptionAllowed=False/SyncFailed]}
---
groups: [autoscaling.k8s.io]
kinds: [VerticalPodAutoscaler]
source: github.com/kubernetes/autoscaler, vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1/types.go
# A recommendation needs running Pods, which may depend on it.
ready: []
---
groups: [keda.sh]
kinds: [ScaledObject, ScaledJob]
source: github.com/kedacore/keda, apis/keda/v1alpha1/condition_types.go
# Active only says whether there is load just now.
ready: [Ready]
unless: [Fallback]
idle:
  - Paused and .metadata.annotations['autoscaling.keda.sh/paused']
  - Paused and .metadata.annotations['autoscaling.keda.sh/paused-replicas']
transient: [Ready=False]
refers: [{at: .spec.scaleTargetRef, kind: Deployment, apiVersion: apps/v1}]
examples:
  ready: {conditions: [Ready=True/ScaledObjectReady, Active=False, Fallback=False]}
  waiting: [{conditions: [Ready=False/ScaledObjectCheckFailed]}, {conditions: [Ready=Unknown, Paused=True]}]
  idle: {metadata: {annotations: {autoscaling.keda.sh/paused-replicas: "0"}}, conditions: [Paused=True/ScaledObjectPaused]}
---
groups: [keda.sh]
kinds: [TriggerAuthentication, ClusterTriggerAuthentication]
source: github.com/kedacore/keda, apis/keda/v1alpha1/triggerauthentication_types.go
ready: []
---
groups: [serving.knative.dev]
source:
  - github.com/knative/serving, pkg/apis/serving/v1/service_types.go
  - github.com/knative/specs, specs/common/error-signalling.md
ready: [Ready]
transient: [Ready=Unknown]
refers: [{at: .status.latestCreatedRevisionName, kind: Revision}]
examples:
  ready: {conditions: [Ready=True]}
  waiting: {conditions: [Ready=Unknown/RevisionMissing]}
  failing: {conditions: [Ready=False/RevisionFailed]}
---
groups: [eventing.knative.dev, messaging.knative.dev, sources.knative.dev, flows.knative.dev, operator.knative.dev]
source:
  - github.com/knative/specs, specs/common/error-signalling.md
  - github.com/knative/eventing, pkg/apis/eventing/v1/broker_lifecycle.go
  - github.com/knative/operator, pkg/apis/operator/v1beta1/knativeserving_lifecycle.go
ready: [Ready]
transient: [Ready=Unknown]
examples:
  ready: {conditions: [Ready=True]}
  waiting: {conditions: [Ready=Unknown]}
---
groups: [serving.kserve.io]
kinds: [InferenceService]
source: github.com/kserve/kserve, pkg/apis/serving/v1beta1/inference_service_status.go
ready: [Ready]
# Its observedGeneration is copied from a Deployment.
observed: []
unless:
  - .status.modelStatus.transitionStatus = BlockedByFailedLoad|InvalidSpec
  # One that has scaled to zero stays so.
  - .status.modelStatus.transitionStatus = InProgress and not .spec.predictor.minReplicas = 0
idle: ["Stopped and .metadata.annotations['serving.kserve.io/stop'] = true"]
transient: [Ready=Unknown]
examples:
  ready:
    - {conditions: [Ready=True], modelStatus: {transitionStatus: UpToDate}}
    - {spec: {predictor: {minReplicas: 0}}, conditions: [Ready=True], modelStatus: {transitionStatus: InProgress}}
  waiting: {conditions: [Ready=False/Stopped, Stopped=True]}
  idle: {metadata: {annotations: {serving.kserve.io/stop: "true"}}, conditions: [Ready=False/Stopped, Stopped=True]}
  failing: {conditions: [Ready=True], modelStatus: {transitionStatus: BlockedByFailedLoad}}
---
groups: [apps.kruise.io]
kinds: [CloneSet]
source: github.com/openkruise/kruise, apis/apps/v1alpha1/cloneset_types.go
ready: [.status.readyReplicas >= .spec.replicas, .status.updatedReadyReplicas >= .status.expectedUpdatedReplicas]
errors: [FailedScale, FailedUpdate]
idle:
  - .spec.updateStrategy.paused = true
  - .spec.updateStrategy.rollingUpdate.paused = true
  - .spec.updateStrategy.type = OnDelete
examples:
  failing: {spec: {replicas: 2}, replicas: 1, conditions: [FailedScale=True]}
  ready: {spec: {replicas: 2}, readyReplicas: 2, updatedReadyReplicas: 1, expectedUpdatedReplicas: 1}
  waiting:
    - {spec: {replicas: 2}, readyReplicas: 2, updatedReadyReplicas: 1, expectedUpdatedReplicas: 2}
    - {spec: {replicas: 2}, replicas: 2, readyReplicas: 0, expectedUpdatedReplicas: 0}
---
groups: [kubevirt.io]
kinds: [VirtualMachine, VirtualMachineInstance]
source: github.com/kubevirt/api, core/v1/types.go
ready: [Ready]
# Its observedGeneration is that with which the guest was started.
observed: [.status.desiredGeneration]
# A machine's condition only says that its guest is not running.
unless: [.status.printableStatus = CrashLoopBackOff|DataVolumeError|ErrImagePull|ErrorPvcNotFound|ErrorUnschedulable|ImagePullBackOff]
failed: [.status.phase = Failed]
idle: [.spec.running = false, .spec.runStrategy = Halted|Manual, .status.phase = Succeeded]
examples:
  failing: {printableStatus: ImagePullBackOff, conditions: [Ready=False/GuestNotRunning]}
  failed: {phase: Failed}
  ready: {conditions: [Ready=True]}
  waiting: {printableStatus: Starting}
  idle: {spec: {runStrategy: Halted}}
---
groups: [apps.kruise.io]
kinds: [BroadcastJob]
source: github.com/openkruise/kruise, apis/apps/v1alpha1/broadcastjob_types.go
ready: [.status.phase = completed]
failed: [.status.phase = failed]
idle: [.spec.paused = true, .spec.completionPolicy.type = Never]
examples:
  ready: {phase: completed}
  waiting: {phase: running}
  failed: {phase: failed}
