# Databases, queues and object stores. README.md describes the fields.
groups: [postgresql.cnpg.io]
kinds: [Cluster]
source:
  - github.com/cloudnative-pg/cloudnative-pg, api/v1/cluster_types.go
  - github.com/cloudnative-pg/cloudnative-pg, docs/src/declarative_hibernation.md
ready: [Ready]
# The condition never says why. The phase does.
unless: [.status.phase and not .status.phase = Cluster in healthy state]
transient: [.status.phase = Failing over]
idle: [".metadata.annotations['cnpg.io/hibernation'] = on"]
makes:
  - {at: .metadata.name, suffix: -app, kind: Secret, apiVersion: v1}
  - {at: .metadata.name, suffix: -superuser, kind: Secret, apiVersion: v1}
  - {at: .metadata.name, suffix: -ca, kind: Secret, apiVersion: v1}
  - {at: .metadata.name, suffix: -rw, kind: Service, apiVersion: v1}
  - {at: .metadata.name, suffix: -ro, kind: Service, apiVersion: v1}
  - {at: .metadata.name, suffix: -r, kind: Service, apiVersion: v1}
  - {at: ".spec.managed.services.additional[*].serviceTemplate.metadata.name", kind: Service, apiVersion: v1}
refers: [{at: .spec.bootstrap.initdb.secret, kind: Secret, apiVersion: v1}]
examples:
  ready: {conditions: [Ready=True/ClusterIsReady]}
  waiting:
    - {phase: Setting up primary, conditions: [Ready=False/ClusterIsNotReady]}
    - {phase: Failing over, conditions: [Ready=False/ClusterIsNotReady]}
  failing:
    - {phase: Unable to create required cluster objects, conditions: [Ready=False/ClusterIsNotReady]}
    - {phase: Cluster has incomplete or invalid image catalog, conditions: [Ready=False/ClusterIsNotReady]}
---
groups: [acid.zalan.do]
kinds: [postgresql]
source: github.com/zalando/postgres-operator, pkg/apis/acid.zalan.do/v1/const.go
ready: [.status.PostgresClusterStatus = Running]
failed: [.status.PostgresClusterStatus = Invalid]
examples:
  ready: {PostgresClusterStatus: Running}
  waiting: {PostgresClusterStatus: Creating}
  failing: {PostgresClusterStatus: SyncFailed}
  failed: {PostgresClusterStatus: Invalid}
---
groups: [kafka.strimzi.io]
kinds: [Kafka, KafkaBridge, KafkaConnect, KafkaMirrorMaker, KafkaMirrorMaker2]
source: github.com/strimzi/strimzi-kafka-operator, documentation/modules/managing/con-custom-resources-status.adoc
ready: [Ready]
unless: [NotReady]
idle: [".metadata.annotations['strimzi.io/pause-reconciliation'] = true"]
# Strimzi serves all of its kinds in the same versions. A node pool stands between a Kafka and its Pod sets.
owns: [core.strimzi.io/* StrimziPodSet]
ownerLabel: strimzi.io/cluster
examples:
  ready: {conditions: [Ready=True]}
  waiting: [{conditions: [NotReady=True/Creating]}, {conditions: [ReconciliationPaused=True]}]
  failing: {conditions: [NotReady=True/InvalidConfigurationException]}
  idle: {metadata: {annotations: {strimzi.io/pause-reconciliation: "true"}}, conditions: [ReconciliationPaused=True]}
---
groups: [kafka.strimzi.io]
kinds: [KafkaConnector, KafkaTopic]
source: github.com/strimzi/strimzi-kafka-operator, documentation/modules/managing/con-custom-resources-status.adoc
ready: [Ready]
unless: [NotReady]
idle:
  - ".metadata.annotations['strimzi.io/pause-reconciliation'] = true"
  - ".metadata.annotations['strimzi.io/managed'] = false and .kind = KafkaTopic"
examples:
  ready: {conditions: [Ready=True]}
  failing: {conditions: [NotReady=True/InvalidResourceException]}
---
groups: [kafka.strimzi.io]
kinds: [KafkaNodePool]
source: github.com/strimzi/strimzi-kafka-operator, documentation/modules/managing/con-custom-resources-status.adoc
# Its status is written by the reconciliation of its Kafka, which usually depends on it. It has no Ready.
ready: []
unless: [NotReady]
examples:
  ready: [{}, {conditions: [], replicas: 3}]
  failing: {conditions: [NotReady=True/InvalidResourceException]}
---
groups: [kafka.strimzi.io]
kinds: [KafkaUser]
source: github.com/strimzi/strimzi-kafka-operator, documentation/modules/managing/con-custom-resources-status.adoc
ready: [Ready]
unless: [NotReady]
idle: [".metadata.annotations['strimzi.io/pause-reconciliation'] = true"]
makes: [{at: .metadata.name, kind: Secret, apiVersion: v1}]
examples:
  ready: {conditions: [Ready=True]}
  idle: {metadata: {annotations: {strimzi.io/pause-reconciliation: "true"}}, conditions: [ReconciliationPaused=True]}
  waiting: {}
---
groups: [core.strimzi.io]
kinds: [StrimziPodSet]
source: github.com/strimzi/strimzi-kafka-operator, api/src/main/java/io/strimzi/api/kafka/model/podset/StrimziPodSetStatus.java
ready: [.status.readyPods >= .status.pods]
unless: [not .status.currentPods >= .status.pods and .status.currentPods]
examples:
  ready: {pods: 3, readyPods: 3, currentPods: 3}
  waiting: [{pods: 3, readyPods: 1}, {pods: 3, readyPods: 3, currentPods: 1}]
---
groups: [elasticsearch.k8s.elastic.co]
kinds: [Elasticsearch]
source: github.com/elastic/cloud-on-k8s, pkg/apis/elasticsearch/v1/status.go
# Yellow serves, and a cluster of one node stays yellow once an index has a replica.
ready: [.status.phase = Ready, .status.health = green|yellow]
failed: [.status.phase = Invalid]
idle:
  - ".metadata.annotations['eck.k8s.elastic.co/managed'] = false"
  - ".metadata.annotations['eck.k8s.elastic.co/pause-orchestration'] = true"
makes:
  - {at: .metadata.name, suffix: -es-elastic-user, kind: Secret, apiVersion: v1}
  - {at: .metadata.name, suffix: -es-http-certs-public, kind: Secret, apiVersion: v1}
  - {at: .metadata.name, suffix: -es-http, kind: Service, apiVersion: v1}
examples:
  ready: {phase: Ready, health: green}
  waiting: {phase: ApplyingChanges, health: green}
  failed: {phase: Invalid}
  idle: {metadata: {annotations: {eck.k8s.elastic.co/managed: "false"}}}
---
groups: [kibana.k8s.elastic.co, apm.k8s.elastic.co, beat.k8s.elastic.co, agent.k8s.elastic.co, logstash.k8s.elastic.co]
source:
  - github.com/elastic/cloud-on-k8s, pkg/apis/kibana/v1/kibana_types.go
  - github.com/elastic/cloud-on-k8s, pkg/apis/agent/v1alpha1/agent_types.go
  - github.com/elastic/cloud-on-k8s, pkg/apis/logstash/v1alpha1/logstash_types.go
ready: [.status.health = green]
# Old Pods keep them green, and the version is the lowest that runs.
unless: [.status.version differs from .spec.version]
idle:
  - .spec.count = 0
  - ".metadata.annotations['eck.k8s.elastic.co/managed'] = false"
  - ".metadata.annotations['eck.k8s.elastic.co/pause-orchestration'] = true"
# They are red until their Pods have started.
transient: [.status.health = red]
examples:
  ready: {health: green}
  waiting: [{health: red}, {spec: {version: 9.1.0}, version: 9.0.0, health: green}]
  idle: {spec: {count: 0}, health: red}
---
groups: [rabbitmq.com]
kinds: [RabbitmqCluster]
source:
  - github.com/rabbitmq/cluster-operator, internal/status/all_replicas_ready.go
  - github.com/rabbitmq/cluster-operator, internal/status/cluster_available.go
ready: [AllReplicasReady, ClusterAvailable]
unless: [ReconcileSuccess=False]
idle: [.spec.replicas = 0, ".metadata.labels['rabbitmq.com/pauseReconciliation'] = true"]
transient: [AllReplicasReady=Unknown/MissingStatefulSet and not ReconcileSuccess=False]
makes:
  - {at: .metadata.name, suffix: -default-user, kind: Secret, apiVersion: v1}
  - {at: .metadata.name, kind: Service, apiVersion: v1}
examples:
  ready: {conditions: [AllReplicasReady=True, ClusterAvailable=True]}
  waiting:
    - {conditions: [AllReplicasReady=False/NotAllPodsReady, ClusterAvailable=True]}
    - {conditions: [AllReplicasReady=Unknown/MissingStatefulSet]}
  failing: {conditions: [AllReplicasReady=Unknown/MissingStatefulSet, ReconcileSuccess=False/Error]}
  idle: {metadata: {labels: {rabbitmq.com/pauseReconciliation: "true"}}}
---
groups: [rabbitmq.com]
source:
  - github.com/rabbitmq/messaging-topology-operator, api/v1beta1/conditions.go
  - github.com/rabbitmq/messaging-topology-operator, api/v1beta1/queue_types.go
ready: [Ready]
refers: [{at: .spec.rabbitmqClusterReference, kind: RabbitmqCluster, apiVersion: rabbitmq.com/v1beta1}]
examples:
  ready: {conditions: [Ready=True/SuccessfulCreateOrUpdate]}
  failing: {conditions: [Ready=False/FailedCreateOrUpdate]}
---
groups: [k8s.mariadb.com]
kinds: [MariaDB, Database, User, Grant, Connection, MaxScale]
source:
  - github.com/mariadb-operator/mariadb-operator, api/v1alpha1/condition_types.go
  - github.com/mariadb-operator/mariadb-operator, api/v1alpha1/database_types.go
  - github.com/mariadb-operator/mariadb-operator, api/v1alpha1/connection_types.go
ready: [Ready]
# It stays Ready until a Pod has the new revision.
unless: [Updated=False and not .spec.updateStrategy.type = OnDelete|Never]
idle: [.spec.suspend = true, .spec.replicas = 0]
refers: [{at: .spec.mariaDbRef, kind: MariaDB}]
examples:
  idle: {spec: {suspend: true}, conditions: [Ready=False/Suspended]}
  ready: {conditions: [Ready=True]}
  waiting:
    - {conditions: [Ready=False/StatefulSetNotReady]}
    - {conditions: [Ready=True/PendingUpdate, Updated=False/PendingUpdate]}
---
groups: [psmdb.percona.com, pxc.percona.com]
kinds: [PerconaServerMongoDB, PerconaXtraDBCluster]
source:
  - github.com/percona/percona-server-mongodb-operator, pkg/apis/psmdb/v1/psmdb_types.go
  - github.com/percona/percona-xtradb-cluster-operator, pkg/apis/pxc/v1/pxc_types.go
ready: [.status.state = ready]
idle: [.status.state = paused and .spec.pause = true]
examples:
  ready: {state: ready}
  waiting: [{state: initializing}, {spec: {pause: false}, state: paused}]
  idle: {spec: {pause: true}, state: paused}
  failing: {state: error}
---
groups: [minio.min.io]
kinds: [Tenant]
source: github.com/minio/operator, pkg/controller/main-controller.go
# It has no health until a server answers, and is red until they have a quorum.
ready: [.status.currentState = Initialized, .status.healthStatus = green|yellow]
transient: [.status.healthStatus = red]
examples:
  ready: {currentState: Initialized, healthStatus: green}
  waiting:
    - {currentState: Waiting for MinIO TLS Certificate}
    - {currentState: Initialized}
    - {currentState: Initialized, healthStatus: red}
---
groups: [flink.apache.org]
kinds: [FlinkDeployment]
source: github.com/apache/flink-kubernetes-operator, docs/content/docs/custom-resource/reference.md
# The reference calls ERROR terminal, but the operator takes it back once the JobManager's Pod recovers.
ready: [.status.jobManagerDeploymentStatus = READY]
unless:
  - .status.lifecycleState = UPGRADING|ROLLING_BACK|ROLLED_BACK|FAILED
  - .status.jobStatus.state = CREATED|INITIALIZING|RECONCILING|RESTARTING|FAILING|FAILED|CANCELLING|CANCELED and .spec.job
transient: [.status.jobManagerDeploymentStatus = MISSING and not .status.error]
# A job that was suspended with a savepoint has FINISHED too, and still says so when it is resumed.
idle:
  - .spec.job.state = suspended
  - .status.jobStatus.state = SUSPENDED|FINISHED and not .status.lifecycleState = SUSPENDED|UPGRADING
examples:
  ready: {jobManagerDeploymentStatus: READY, jobStatus: {state: RUNNING}}
  waiting:
    - {jobManagerDeploymentStatus: DEPLOYING}
    - {jobManagerDeploymentStatus: MISSING, lifecycleState: CREATED}
    - {spec: {job: {state: running}}, jobManagerDeploymentStatus: READY, jobStatus: {state: RESTARTING}}
    - {spec: {job: {state: running}}, lifecycleState: SUSPENDED, jobStatus: {state: FINISHED}}
    - {spec: {job: {state: running}}, jobManagerDeploymentStatus: READY, jobStatus: {state: CANCELED}}
  failing: {spec: {job: {state: running}}, jobManagerDeploymentStatus: READY, jobStatus: {state: FAILED}}
  idle: {spec: {job: {state: suspended}}, jobManagerDeploymentStatus: MISSING}
---
groups: [astra.netapp.io, protect.trident.netapp.io]
kinds: [ExecHook, Schedule]
source:
  - github.com/NetApp/astra-connector-operator, deploy/neptune/crd/bases/astra.netapp.io_exechooks.yaml
  - github.com/NetApp/astra-connector-operator, deploy/neptune/crd/bases/astra.netapp.io_schedules.yaml
ready: []
