# shellcheck shell=bash disable=SC2154
# etcd, the API server, the controller manager and the scheduler.

write_kubeconfig() { # USER SERVER CA-BASE64 TOKEN
  cat >"$dir/$1.kubeconfig" <<JSON
{"apiVersion": "v1", "kind": "Config", "current-context": "test",
 "clusters": [{"name": "test", "cluster": {"server": "$2", "certificate-authority-data": "$3"}}],
 "users": [{"name": "test", "user": {"token": "$4"}}],
 "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}
JSON
}

start_control_plane() {
  local user token
  openssl req -x509 -newkey rsa:2048 -nodes -keyout "$dir/accounts.key" -out "$dir/accounts.crt" -subj /CN=accounts 2>/dev/null
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout "$dir/ca.key" -out "$dir/ca.crt" \
    -subj /CN=test-ca 2>/dev/null
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout "$dir/server.key" -out "$dir/server.crt" \
    -subj /CN=apiserver -CA "$dir/ca.crt" -CAkey "$dir/ca.key" -addext basicConstraints=CA:FALSE \
    -addext "subjectAltName=IP:127.0.0.1,DNS:localhost,DNS:kubernetes.default.svc" 2>/dev/null
  for user in admin deployer; do
    token=$(openssl rand -hex 16)
    echo "$token,$user,$user,system:masters" >>"$dir/tokens.csv"
    write_kubeconfig "$user" https://127.0.0.1:6443 "$(openssl base64 -A <"$dir/ca.crt")" "$token"
  done
  cat >"$dir/audit.yaml" <<YAML
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete]
rules:
  - {level: Metadata, users: [deployer]}
  - {level: Metadata, userGroups: ["system:serviceaccounts"]}
  - {level: None}
YAML
  start etcd etcd --data-dir etcd --unsafe-no-fsync --quota-backend-bytes $((8 << 30))
  start_apiserver
  start_controllers
  start_scheduler
}

start_apiserver() {
  # SizeBasedListCostEstimate needs a newer etcd, and floods the log with timeouts without one.
  local gates=
  if "$dir/servers/kube-apiserver" --help | grep SizeBasedListCostEstimate >/dev/null; then gates=SizeBasedListCostEstimate=false; fi
  start apiserver servers/kube-apiserver --etcd-servers http://127.0.0.1:2379 --feature-gates "$gates" \
    --bind-address 127.0.0.1 --advertise-address "$node_ip" --service-cluster-ip-range 10.96.0.0/16 \
    --tls-cert-file server.crt --tls-private-key-file server.key --client-ca-file ca.crt \
    --token-auth-file tokens.csv --authorization-mode RBAC --allow-privileged \
    --service-account-key-file accounts.crt --service-account-signing-key-file accounts.key \
    --service-account-issuer https://kubernetes.default.svc --kubelet-preferred-address-types InternalIP \
    --audit-policy-file audit.yaml --audit-log-path audit.jsonl --audit-log-maxsize 100000
  await grep -qi ":$(printf %04x 6443) 00000000:0000 0A" "/proc/$(first_process)/net/tcp"
  await admin get --raw /readyz
}

start_controllers() {
  # One node has nowhere to move Pods to, so a heartbeat that a busy machine delays must not make them unready.
  start controllers servers/kube-controller-manager --kubeconfig admin.kubeconfig --leader-elect=false --secure-port 0 \
    --service-account-private-key-file accounts.key --root-ca-file ca.crt --kube-api-qps 500 --kube-api-burst 500 \
    --node-monitor-grace-period 24h
}

start_scheduler() {
  start scheduler servers/kube-scheduler --kubeconfig admin.kubeconfig --leader-elect=false --secure-port 0
}

restart() { # PART
  case $1 in apiserver | controllers | scheduler) ;; *) usage ;; esac
  signal "$1" KILL
  await has_ended signal "$1" 0
  "start_$1"
}
