# shellcheck shell=bash
# For real-pod-test.sh: a one-node cluster with a real kubelet. It lives in namespaces of its own
# that have no route out, and writes only to the folder $work.

real_node=real
node_ip=10.99.0.1
pod_range=10.244.0.0/24
service_range=10.96.0.0/16
work=
cgroups=()
sandbox=

fail() {
  echo "$*" >&2
  exit 1
}

# Repeats a command until it succeeds.
wait_for() {
  local deadline=$((SECONDS + 180))
  until "${@:2}" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || fail "gave up waiting until $1"
    sleep 0.5
  done
}

# Prints "CONTROLLERS FOLDER PATH" for each cgroup v1 hierarchy: its mount point, and our place in it.
hierarchies() {
  local controllers path
  while IFS=: read -r _ controllers path; do
    [[ -z $controllers ]] || echo "$controllers /sys/fs/cgroup/${controllers#name=} $path"
  done </proc/self/cgroup
}

## Outside the namespaces

check_machine() {
  ((EUID == 0)) || fail "this needs root"
  [[ -d /sys/fs/cgroup/memory ]] || fail "this needs cgroup v1"
  # kubelet and kube-proxy are installed beside kube-apiserver, without links of their own.
  PATH=$PATH:/usr/sbin:${repo:?}/.tools/bin:$repo/.tools/envs/test/bin
  local program
  for program in etcd kube-{apiserver,controller-manager,scheduler,proxy} kubelet kubectl helm \
    apt-get curl ip jq openssl rustc unshare; do
    command -v "$program" >/dev/null || fail "$program is neither on PATH nor in .tools"
  done
}

unpack_programs() {
  mkdir "$work"/{bin,debs,debian,logs}
  (cd "$work/debs" && apt-get download -qq -o APT::Sandbox::User=root containerd runc libseccomp2 \
    containernetworking-plugins iptables libip4tc2 libip6tc2 libxtables12)
  local package program
  for package in "$work"/debs/*.deb; do
    dpkg -x "$package" "$work/debian"
  done
  for program in iptables{,-save,-restore} ip6tables{,-save,-restore}; do
    ln -s "$work/debian/usr/sbin/xtables-legacy-multi" "$work/bin/$program"
  done
}

make_images() {
  echo 'fn main() { loop { std::thread::park() } }' |
    rustc -C target-feature=+crt-static -o "$work/pause" -
  make_image "$work/pause" localhost/pause:1 pause
  make_image "$1" "$2" kwatt
}

# Writes the OCI archive $work/$3.tar of the image $2, which runs the program $1 as the Dockerfile's does.
make_image() {
  local folder=$work/image-$3 layer config
  mkdir -p "$folder/blobs/sha256" "$folder.root"
  install "$1" "$folder.root/$3"
  layer=$(tar -C "$folder.root" -c "$3" | blob "$folder" layer.v1.tar)
  config=$(jq -n --arg arch "$(dpkg --print-architecture)" --arg program "/$3" --argjson layer "$layer" \
    '{architecture: $arch, os: "linux", config: {Entrypoint: [$program], User: "65532:65532"},
      rootfs: {type: "layers", diff_ids: [$layer.digest]}}' | blob "$folder" config.v1+json)
  echo "{\"schemaVersion\": 2, \"config\": $config, \"layers\": [$layer]}" |
    blob "$folder" manifest.v1+json |
    jq --arg name "$2" '{schemaVersion: 2, manifests: [.annotations."io.containerd.image.name" = $name]}' \
      >"$folder/index.json"
  echo '{"imageLayoutVersion": "1.0.0"}' >"$folder/oci-layout"
  tar -C "$folder" -cf "$work/$3.tar" blobs index.json oci-layout
}

# Stores its input in the image folder $1, and prints a descriptor of the media type $2.
blob() {
  local sum
  sum=$(tee "$1/next" | sha256sum | cut -d ' ' -f 1)
  printf '{"mediaType": "application/vnd.oci.image.%s", "digest": "sha256:%s", "size": %d}\n' \
    "$2" "$sum" "$(stat -c %s "$1/next")"
  mv "$1/next" "$1/blobs/sha256/$sum"
}

# Runs a command in new namespaces, and in new cgroups below ours, so that our limits still hold.
run_isolated() {
  local controllers folder path child libraries
  while read -r controllers folder path; do
    child=$folder${path%/}/${work##*/}
    mkdir "$child"
    cgroups+=("$child")
    if [[ $controllers == cpuset ]]; then
      cat "$child/../cpuset.cpus" >"$child/cpuset.cpus"
      cat "$child/../cpuset.mems" >"$child/cpuset.mems"
    fi
  done < <(hierarchies)

  libraries=$work/debian/usr/lib/$(uname -m)-linux-gnu
  (
    for child in "${cgroups[@]}"; do
      echo "$BASHPID" >"$child/cgroup.procs"
    done
    cd "$work" || exit
    exec env -i HOME="$work" PATH="$work/bin:$work/debian/usr/bin:$work/debian/usr/sbin:$PATH" \
      LD_LIBRARY_PATH="$libraries" XTABLES_LIBDIR="$libraries/xtables" \
      unshare --net --mount --pid --uts --ipc --cgroup --fork --kill-child --mount-proc "$@"
  ) &
  sandbox=$!
  local status=0
  wait "$sandbox" || status=$?
  sandbox=
  ((status == 0)) || tail -n 15 "$work"/logs/* >&2
  return "$status"
}

# When the first process of a PID namespace dies, the others go too, and the mounts with them.
clean_up() {
  [[ -z $sandbox ]] || kill -KILL "$sandbox"
  local child
  for child in "${cgroups[@]}"; do
    wait_for "$child is empty" find "$child" -depth -type d -delete
  done
  rm -rf --one-file-system "$work"
}

## Inside

start_cluster() {
  (($$ == 1)) || fail "--isolated is for the script's own use"
  isolate_files
  make_network
  start_control_plane
  start_containerd
  start_kubelet
  start kube-proxy --kubeconfig admin.conf --proxy-mode iptables --cluster-cidr "$pod_range" \
    --oom-score-adj 0 --conntrack-max-per-core 0 \
    --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
  wait_for "the node is Ready" kubectl wait node "$real_node" --for condition=Ready --timeout 0
  wait_for "pods can be made" kubectl get serviceaccount default
}

start() {
  "$@" >"logs/$1.log" 2>&1 &
}

isolate_files() {
  local known controllers folder setting
  known=$(hierarchies)
  mount -t sysfs -o ro sysfs /sys
  for folder in /sys/fs/cgroup /run /var/lib /var/log; do
    mount -t tmpfs tmpfs "$folder"
  done
  while read -r controllers folder _; do
    mkdir "$folder"
    [[ $controllers != name=* ]] || controllers=none,$controllers
    mount -t cgroup -o "$controllers" cgroup "$folder"
  done <<<"$known"

  # Of the kernel's settings, only those of our own network can be written.
  mount --bind /proc/sys/net /proc/sys/net
  mount --rbind /proc/sys /proc/sys
  mount -o remount,bind,ro /proc/sys
  # kubelet insists on these values, so it is shown files that have them.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    echo "${setting#*=}" >"/run/${setting##*/}"
    mount --bind "/run/${setting##*/}" "/proc/sys/${setting%=*}"
  done
  # The machine's kernel log is none of its business.
  mount --bind /dev/null /dev/kmsg
  mount --make-rshared /
}

make_network() {
  hostname "$real_node"
  ip link set lo up
  ip address add "$node_ip/32" dev lo
  ip link add cni0 type bridge
  ip address add "${pod_range%0/24}1/24" dev cni0
  ip link set cni0 up
  ip route add "$service_range" dev cni0
}

# Gives the user $2 of the group $3 a token, and the kubeconfig $1.conf.
add_user() {
  local token
  token=$(openssl rand -hex 16)
  echo "$token,$2,$2,$3" >>tokens.csv
  cat >"$1.conf" <<YAML
apiVersion: v1
kind: Config
current-context: it
contexts: [{name: it, context: {cluster: it, user: it}}]
clusters:
  - name: it
    cluster: {server: "https://$node_ip:6443", certificate-authority: $work/pki/apiserver.crt}
users: [{name: it, user: {token: "$token"}}]
YAML
  chmod 600 "$1.conf"
}

start_control_plane() {
  add_user admin admin system:masters
  add_user kubelet "system:node:$real_node" system:nodes
  export KUBECONFIG=$work/admin.conf
  openssl genrsa -out accounts.key 2048

  start etcd --data-dir /run/etcd
  start kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir pki \
    --bind-address "$node_ip" --advertise-address "$node_ip" \
    --service-cluster-ip-range "$service_range" --kubelet-preferred-address-types InternalIP \
    --token-auth-file tokens.csv --authorization-mode Node,RBAC \
    --enable-admission-plugins OwnerReferencesPermissionEnforcement \
    --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file accounts.key --service-account-signing-key-file accounts.key
  wait_for "the API server is ready" kubectl get --raw /readyz
  start kube-controller-manager --kubeconfig admin.conf --secure-port 0 --leader-elect=false \
    --root-ca-file pki/apiserver.crt --flex-volume-plugin-dir /run/flex
  start kube-scheduler --kubeconfig admin.conf --secure-port 0 --leader-elect=false
}

start_containerd() {
  mkdir cni
  cat >cni/pods.conflist <<JSON
{"cniVersion": "0.4.0", "name": "pods", "plugins": [
  {"type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true,
   "ipam": {"type": "host-local", "subnet": "$pod_range"}}]}
JSON
  cat >containerd.toml <<TOML
version = 2
root = "$work/containerd"
[plugins."io.containerd.internal.v1.opt"]
path = "/run/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
# Lowering the score would take CAP_SYS_RESOURCE.
restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "$work/debian/usr/lib/cni"
conf_dir = "$work/cni"
TOML
  start containerd --config containerd.toml
  wait_for "containerd answers" ctr version
  ctr --namespace k8s.io images import pause.tar
  ctr --namespace k8s.io images import kwatt.tar
}

start_kubelet() {
  cat >kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
protectKernelDefaults: true
oomScoreAdj: 0
makeIPTablesUtilChains: false
resolvConf: ""
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
volumePluginDir: /run/flex
# Nothing outside these namespaces can reach it.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
YAML
  start kubelet --config kubelet.yaml --kubeconfig kubelet.conf --node-ip "$node_ip" \
    --root-dir "$work/kubelet" --cert-dir "$work/kubelet/pki"
}
