# shellcheck shell=bash disable=SC2154
# The real node: containerd and a kubelet.

cni_plugins=/usr/lib/cni

check_kubelet() {
  [ "$(id -u)" = 0 ] || fail "A real kubelet needs root."
  need containerd "install the package containerd"
  need iptables "install the package iptables"
  need "$cni_plugins/bridge" "install the package containernetworking-plugins"
  "$here/images" --check
}

# The kubelet and containerd have fixed paths under /var and /run, and the kubelet sets kernel parameters unless they
# have the values it wants. In the cluster's mount namespace both find stand-ins, and the host's stay as they are.
shield_host() {
  local path setting
  for path in /run/containerd /run/mount /var/lib/cni /var/lib/kubelet /var/log/{containers,pods}; do
    mkdir -p "$path"
    inside mount --no-mtab -t tmpfs tmpfs "$path"
  done
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    path=$(mktemp "$dir/sysctl.XXXXXX")
    echo "${setting#*=}" >"$path"
    inside mount --bind "$path" "/proc/sys/${setting%=*}"
  done
  inside mount --make-rshared /
}

start_containerd() {
  mkdir "$dir/cni"
  cat >"$dir/cni/10-pods.conflist" <<JSON
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods0", "isGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.244.0.0/16", "dataDir": "$dir/ipam"}}]}
JSON
  cat >"$dir/containerd.toml" <<TOML
version = 2
root = "$dir/containerd"
state = "$dir/containerd-state"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[grpc]
address = "$dir/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
restrict_oom_score_adj = true
netns_mounts_under_state_dir = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "$cni_plugins"
conf_dir = "$dir/cni"
TOML
  start containerd containerd --config containerd.toml
  await test -S "$dir/containerd.sock"
  "$here/images" | inside ctr --address containerd.sock --namespace k8s.io images import - >/dev/null
}

start_kubelet() {
  shield_host
  start_containerd
  cat >"$dir/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$dir/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: "0%", imagefs.available: "0%"}
podLogsDir: $dir/pod-logs
resolvConf: ""
clusterDNS: [10.96.0.10]
maxPods: 250
registryPullQPS: 0
eventRecordQPS: 500
YAML
  # Without a minimum age, its sweep takes a crashed container, and so its last state, while the next is being started.
  start kubelet servers/kubelet --config kubelet.yaml --kubeconfig admin.kubeconfig --root-dir "$dir/kubelet" \
    --cert-dir "$dir/kubelet-certs" --hostname-override node --node-ip "$node_ip" \
    --minimum-container-ttl-duration 30s
}

# Control groups belong to no namespace, so those of the containers that were still running outlive the cluster.
remove_container_cgroups() {
  local task
  for task in "$dir"/containerd-state/io.containerd.runtime.v2.task/k8s.io/*/; do
    [ -d "$task" ] || continue
    rmdir /sys/fs/cgroup/{,*/}k8s.io/"$(basename "$task")" 2>/dev/null || true
  done
}
