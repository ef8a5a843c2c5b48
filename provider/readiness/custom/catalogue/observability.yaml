# Metrics, traces and dashboards. README.md describes the fields.
groups: [monitoring.coreos.com]
kinds: [Prometheus, PrometheusAgent, Alertmanager, ThanosRuler]
source: github.com/prometheus-operator/prometheus-operator, pkg/operator/statefulset_reporter.go
ready: [Available]
# Available counts the Pods of any revision.
unless:
  - Reconciled=False
  - not .status.updatedReplicas >= .status.replicas and .status.updatedReplicas and not .spec.updateStrategy.type = OnDelete
idle: [.spec.paused = true, .spec.replicas = 0]
transient: [Available=False/StatefulSetNotFound]
examples:
  ready: {conditions: [Available=True, Reconciled=True]}
  waiting:
    - {conditions: [Available=Degraded/SomePodsNotReady, Reconciled=True]}
    - {replicas: 2, updatedReplicas: 0, conditions: [Available=True, Reconciled=True]}
  failing: {conditions: [Available=True, Reconciled=False/ReconciliationFailed]}
---
groups: [monitoring.coreos.com]
kinds: [ServiceMonitor, PodMonitor, PrometheusRule, Probe, ScrapeConfig, AlertmanagerConfig]
source: github.com/prometheus-operator/prometheus-operator, Documentation/proposals/202409-status-subresource.md
ready: []
---
groups: [opentelemetry.io]
kinds: [Instrumentation]
source: github.com/open-telemetry/opentelemetry-operator, apis/v1alpha1/instrumentation_types.go
ready: []
---
groups: [grafana.integreatly.org]
kinds: [GrafanaDashboard, GrafanaDatasource, GrafanaFolder]
source:
  - github.com/grafana/grafana-operator, api/v1beta1/grafanadashboard_types.go
  - github.com/grafana/grafana-operator, api/v1beta1/grafanadatasource_types.go
unless: [.status.NoMatchingInstances = true, NoMatchingInstance, NoMatchingFolder, InvalidSpec]
# Its Grafana or its folder is often deployed along with it, and counts only once it is up.
transient: [NoMatchingInstance, NoMatchingFolder]
idle: [.spec.suspend = true]
examples:
  idle: {spec: {suspend: true}, NoMatchingInstances: true}
  ready: {conditions: [DashboardSynchronized=True/ApplySuccessful]}
  waiting: [{NoMatchingInstances: true}, {conditions: [NoMatchingInstance=True/EmptyAPIReply]}]
  failing: {conditions: [DashboardSynchronized=False/ApplyFailed]}
