# The lab's storage classes and their provisioner.
#
#   standard   a directory on the pod's node; the default; may grow; the size is not enforced
#   fixed      the same, but may not grow
#   sized      a tmpfs of the claim's size, so it can fill up and really grows; lost with the node's power
#   rejecting  every claim fails to provision
# shellcheck shell=bash

create_classes() {
	local class
	for class in standard fixed sized rejecting; do
		jq -n --arg name $class '{apiVersion: "storage.k8s.io/v1", kind: "StorageClass",
			metadata: {name: $name, annotations: {"storageclass.kubernetes.io/is-default-class": "\($name == "standard")"}},
			provisioner: "lab/directory", volumeBindingMode: "WaitForFirstConsumer",
			allowVolumeExpansion: ($name != "fixed")}'
	done | kubectl create -f -
}

# Each action reads: NODE NAMESPACE CLAIM UID CLASS SIZE
provision_volume() {
	local dir=$RUN/volumes/pv-$4
	[ ! -e "$dir" ] || return 0
	mkdir -p "$dir"
	[ "$5" != sized ] || mount -t tmpfs -o "size=${6%i},mode=755" tmpfs "$dir"
	mkdir "$dir/lost+found"
	kubectl create -f - <<-CONF
		apiVersion: v1
		kind: PersistentVolume
		metadata: {name: pv-$4}
		spec:
		  storageClassName: $5
		  accessModes: [ReadWriteOnce]
		  capacity: {storage: "$6"}
		  claimRef: {namespace: "$2", name: "$3", uid: "$4"}
		  local: {path: "$dir"}
		  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [
		    {key: kubernetes.io/hostname, operator: In, values: [$1]}]}]}}
	CONF
}

grow_volume() {
	[ "$5" != sized ] || mount -o "remount,size=${6%i}" "$RUN/volumes/pv-$4"
	kubectl -n "$2" patch pvc "$3" --subresource status --type merge -p "{\"status\": {\"capacity\": {\"storage\": \"$6\"}}}"
}

reject_volume() {
	kubectl create -f - <<-CONF
		apiVersion: v1
		kind: Event
		metadata: {generateName: "$3.", namespace: "$2"}
		involvedObject: {kind: PersistentVolumeClaim, namespace: "$2", name: "$3", uid: "$4"}
		type: Warning
		reason: ProvisioningFailed
		message: "failed to provision volume with StorageClass $5: the pool is exhausted"
		lastTimestamp: "$(date -u +%FT%TZ)"
	CONF
}

provide_volumes() {
	local action claim
	kubectl get pvc -A --watch -o json | jq --unbuffered -r --arg node "$1" '
		select(.metadata.annotations["volume.kubernetes.io/selected-node"] == $node and .metadata.deletionTimestamp == null)
		| .spec.resources.requests.storage as $size
		| (if .spec.storageClassName == "rejecting" then "reject" elif .spec.volumeName == null then "provision"
		   elif .status.phase == "Bound" and .status.capacity.storage != $size then "grow" else empty end)
		+ " \(.metadata.namespace) \(.metadata.name) \(.metadata.uid) \(.spec.storageClassName) \($size)"' |
		while read -r action claim; do
			# shellcheck disable=SC2086
			"${action}_volume" "$1" $claim || true
		done
}
