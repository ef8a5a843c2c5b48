# GitOps and progressive delivery. README.md describes the fields.
groups: ["*.toolkit.fluxcd.io"]
source:
  - github.com/fluxcd/pkg, apis/meta/conditions.go
  - github.com/fluxcd/source-controller, api/v1/helmrepository_types.go
ready: [Ready]
# An OCI HelmRepository is only an address, and gets no status.
idle: [.spec.suspend = true, .spec.type = oci]
refers:
  - {at: .spec.sourceRef, kind: GitRepository, apiVersion: source.toolkit.fluxcd.io/v1}
  - {at: .spec.chart.spec.sourceRef, kind: HelmRepository, apiVersion: source.toolkit.fluxcd.io/v1}
  - {at: .spec.chartRef, kind: OCIRepository, apiVersion: source.toolkit.fluxcd.io/v1}
  - {at: .spec.secretRef, kind: Secret, apiVersion: v1}
examples:
  ready: {conditions: [Ready=True/Succeeded]}
  waiting: {observedGeneration: -1}
  failing: {conditions: [Reconciling=True/ProgressingWithRetry, Ready=False/AuthenticationFailed]}
  failed: {conditions: [Stalled=True/URLInvalid, Ready=False/URLInvalid]}
  idle: {spec: {suspend: true}}
---
groups: [notification.toolkit.fluxcd.io]
kinds: [Alert, Provider]
source:
  - github.com/fluxcd/notification-controller, api/v1beta3/alert_types.go
  - github.com/fluxcd/notification-controller, api/v1beta3/provider_types.go
ready: []
---
groups: [argoproj.io]
kinds: [Application]
source:
  - github.com/argoproj/argo-cd, pkg/apis/application/v1alpha1/types.go
  - github.com/argoproj/argo-cd, docs/operator-manual/notifications/triggers.md
ready: [.status.health.status = Healthy|Suspended]
# It has no observedGeneration. Health is that of what runs, so it stays Healthy until a sync has changed something.
stale:
  - .status.sync.comparedTo.source differs from .spec.source and not .status.conditions[*].type = InvalidSpecError
  - .status.sync.comparedTo.sources differs from .spec.sources and not .status.conditions[*].type = InvalidSpecError
unless:
  - .status.conditions[*].type = ComparisonError|InvalidSpecError|SyncError|UnknownError
  - .status.operationState.phase = Running|Terminating
  - .operation
  - .status.operationState.phase = Failed|Error and .status.sync.status = OutOfSync
  # An automatic sync is due, or its result has not been compared yet. Some stay OutOfSync after one, and Argo starts
  # none only to prune.
  - .status.sync.status = OutOfSync and .spec[?@.automated && @.automated.enabled != false]
    and not .status.operationState.phase = Succeeded and not .status.resources[*].requiresPruning = true
  - .status.sync.status = OutOfSync and .spec[?@.automated && @.automated.enabled != false]
    and not .status.operationState.phase = Succeeded
    and .status.resources[?@.status == 'OutOfSync' && @.requiresPruning != true]
  - .status.sync.status = OutOfSync and .spec[?@.automated.prune == true && @.automated.enabled != false]
    and not .status.operationState.phase = Succeeded
  - .status.sync.status = OutOfSync and not .status.reconciledAt >= .status.operationState.finishedAt
    and .status.operationState.finishedAt
  - .status.sync.status = OutOfSync and .spec[?@.automated && @.automated.enabled != false]
    and .status.operationState.syncResult.source differs from .spec.source
    and not .status.resources[*].requiresPruning = true
  - .status.sync.status = OutOfSync and .spec[?@.automated && @.automated.enabled != false]
    and .status.operationState.syncResult.sources differs from .spec.sources
    and not .status.resources[*].requiresPruning = true
message:
  - .status[?@.phase == 'Failed' || @.phase == 'Error'].message
  - .status.conditions[*].message
  - .status.health.message
examples:
  ready:
    - {health: {status: Healthy}, sync: {status: Synced}, operationState: {phase: Failed}}
    - {health: {status: Healthy}, sync: {status: OutOfSync}}
    - {spec: {syncPolicy: {automated: {enabled: false}}}, health: {status: Healthy}, sync: {status: OutOfSync}}
    - {spec: {syncPolicy: {automated: {}}}, health: {status: Healthy}, sync: {status: OutOfSync},
      reconciledAt: "2030-01-01T12:00:05Z", operationState: {phase: Succeeded, finishedAt: "2030-01-01T12:00:04Z"}}
    - {spec: {source: {path: a, directory: {recurse: false}}}, health: {status: Healthy},
      sync: {comparedTo: {source: {path: a, repoURL: ""}}}}
    - {spec: {syncPolicy: {automated: {}}}, health: {status: Healthy}, sync: {status: OutOfSync},
      resources: [{status: OutOfSync, requiresPruning: true}]}
  waiting:
    - {spec: {syncPolicy: {automated: {prune: true}}}, health: {status: Healthy}, sync: {status: OutOfSync},
      resources: [{status: OutOfSync, requiresPruning: true}]}
    - {health: {status: Progressing}}
    - {operation: {sync: {}}, health: {status: Healthy}, sync: {status: Synced}}
    - {spec: {syncPolicy: {automated: {}}}, health: {status: Healthy}, sync: {status: OutOfSync}}
    - {spec: {sources: [{path: b}]}, health: {status: Healthy}, sync: {comparedTo: {sources: [{path: a}]}}}
    - {spec: {source: {path: b}, syncPolicy: {automated: {}}}, health: {status: Healthy}, sync: {status: OutOfSync},
      operationState: {phase: Succeeded, syncResult: {source: {path: a}}}}
  failing:
    - {health: {status: Degraded}}
    - {health: {status: Healthy}, sync: {status: OutOfSync}, operationState: {phase: Failed}}
---
groups: [argoproj.io]
kinds: [ApplicationSet]
source: github.com/argoproj/argo-cd, pkg/apis/application/v1alpha1/applicationset_types.go
ready: [ResourcesUpToDate]
unless: [ErrorOccurred, RolloutProgressing]
examples:
  waiting: {conditions: [ResourcesUpToDate=True, RolloutProgressing=True]}
  ready: {conditions: [ErrorOccurred=False, ResourcesUpToDate=True]}
  failing: {conditions: [ErrorOccurred=True, ResourcesUpToDate=False]}
---
groups: [argoproj.io]
kinds: [Rollout]
source: github.com/argoproj/argo-rollouts, utils/rollout/rolloututil.go
# Before version 1.0 there is no phase, and the conventions read the conditions and the counts.
unless: [.status.phase = Progressing|Paused|Degraded, ".status.pauseConditions[*].reason"]
stale:
  - .status.workloadObservedGeneration differs from .metadata.annotations['rollout.argoproj.io/workload-generation']
    and .spec.workloadRef
failed: [Progressing=False/RolloutAborted]
refers: [{at: .spec.workloadRef, kind: Deployment, apiVersion: apps/v1}]
idle: [.spec.paused = true]
owns: [apps/v1 ReplicaSet]
examples:
  ready: {phase: Healthy, observedGeneration: "1"}
  waiting: {phase: Paused, message: CanaryPauseStep}
  failed: {phase: Degraded, conditions: [Progressing=False/RolloutAborted]}
---
groups: [argoproj.io]
kinds: [AnalysisRun, Experiment, Workflow]
source:
  - github.com/argoproj/argo-rollouts, pkg/apis/rollouts/v1alpha1/analysis_types.go
  - github.com/argoproj/argo-rollouts, pkg/apis/rollouts/v1alpha1/experiment_types.go
  - github.com/argoproj/argo-workflows, pkg/apis/workflow/v1alpha1/workflow_phase.go
ready: [.status.phase = Successful|Succeeded]
failed: [.status.phase = Failed|Error|Inconclusive]
# An Experiment with neither runs until it is stopped.
idle:
  - .spec.suspend = true
  - .status.phase = Running and .kind = Experiment and not .spec.duration
    and not .spec.analyses[*].requiredForCompletion = true
examples:
  ready: {phase: Successful}
  waiting: {spec: {duration: 1h}, phase: Running}
  idle: {spec: {suspend: true}, phase: Running}
  failed: {phase: Failed}
---
groups: [argoproj.io]
kinds: [AppProject, CronWorkflow, "*Template"]
source:
  - github.com/argoproj/argo-cd, pkg/apis/application/v1alpha1/app_project_types.go
  - github.com/argoproj/argo-workflows, pkg/apis/workflow/v1alpha1/cron_workflow_types.go
  - github.com/argoproj/argo-workflows, pkg/apis/workflow/v1alpha1/workflow_template_types.go
ready: []
---
groups: [flagger.app]
kinds: [Canary]
source: github.com/fluxcd/flagger, pkg/apis/flagger/v1beta1/status.go
ready: [.status.phase = Initialized|Succeeded]
idle: [.spec.suspend = true]
message: [".status.conditions[*].message"]
examples:
  idle: {spec: {suspend: true}}
  ready: {phase: Initialized}
  waiting: {phase: Promoting}
  failing: {phase: Failed}
---
groups: [pulumi.com]
kinds: [Stack]
source: github.com/pulumi/pulumi-kubernetes-operator, operator/api/pulumi/v1/stack_types.go
ready: [Ready]
# UpdateFailed comes only once the controller has given up.
retried: [Stalled=True/SourceUnavailable]
# A Flux source or a Program is usually deployed along with it.
transient: [Stalled=True/SourceUnavailable and not .spec.projectRepo]
refers:
  - {at: .spec.fluxSource.sourceRef, kind: GitRepository, apiVersion: source.toolkit.fluxcd.io/v1}
  - {at: .spec.programRef, kind: Program}
examples:
  ready: {conditions: [Ready=True/ProcessingCompleted]}
  waiting:
    - {conditions: [Ready=False/NotReadyInProgress, Reconciling=True/StackProcessing]}
    - {spec: {programRef: {name: web}}, conditions: [Ready=False/NotReadyStalled, Stalled=True/SourceUnavailable]}
  failing:
    - {spec: {projectRepo: git.example}, conditions: [Ready=False/NotReadyStalled, Stalled=True/SourceUnavailable]}
  failed:
    - {conditions: [Ready=False/NotReadyStalled, Stalled=True/SpecInvalid]}
    - {conditions: [Ready=False/NotReadyStalled, Stalled=True/UpdateFailed]}
---
groups: [pulumi.com]
kinds: [Program]
source: github.com/pulumi/pulumi-kubernetes-operator, operator/api/pulumi/v1/program_types.go
ready: []
---
groups: [operators.coreos.com]
kinds: [Subscription]
source: github.com/operator-framework/api, pkg/operators/v1alpha1/subscription_types.go
ready: [.status.installedCSV]
unless:
  - ResolutionFailed
  - InstallPlanFailed
  - BundleUnpacking
  - BundleUnpackFailed
  - .status.state = UpgradeFailed
  - .status.state = UpgradeAvailable|UpgradePending and not .spec.installPlanApproval = Manual
examples:
  ready:
    - {state: AtLatestKnown, installedCSV: etcd.v1}
    - {spec: {installPlanApproval: Manual}, state: UpgradePending, installedCSV: etcd.v1}
  waiting: {state: UpgradePending, installedCSV: etcd.v1}
  failing: [{conditions: [ResolutionFailed=True/ConstraintsNotSatisfiable]}, {state: UpgradeFailed, installedCSV: etcd.v1}]
---
groups: [work.karmada.io]
kinds: [ResourceBinding, ClusterResourceBinding]
source: github.com/karmada-io/karmada, pkg/apis/work/v1alpha2/binding_types.go
ready: [FullyApplied]
unless: [Scheduled=False, ".status.aggregatedStatus[*].health = Unhealthy"]
# Its reason says "failed" from the start.
transient:
  - FullyApplied=False and not Scheduled=False and not .status.aggregatedStatus[*].appliedMessage
    and not .status.aggregatedStatus[*].health = Unhealthy
examples:
  waiting: {conditions: [Scheduled=True, FullyApplied=False/FullyAppliedFailed]}
  ready: {conditions: [Scheduled=True, FullyApplied=True], aggregatedStatus: [{health: Healthy}]}
  failing: {conditions: [Scheduled=True, FullyApplied=True], aggregatedStatus: [{health: Unhealthy}]}
