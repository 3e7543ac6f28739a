# Builds the lab's images from Debian's packages, as archives that each node imports.
# shellcheck shell=bash

archive() { echo "$LAB/images/${1//[\/:]/-}.tar"; }

# pack ROOTFS NAME CONFIG [NAME CONFIG]...: writes ROOTFS as one-layer images, in the first's archive.
pack() {
	local work digest target n=0
	work=$(mktemp -d "$LAB/src/pack.XXXXXX") target=$(archive "$2")
	tar -C "$1" --numeric-owner -cf "$work/layer.tar" .
	digest=$(sha256sum "$work/layer.tar" | cut -d' ' -f1)
	for ((n = 2; n < $#; n += 2)); do
		jq -n --argjson config "${*:n+1:1}" --arg layer "sha256:$digest" --arg arch "$(dpkg --print-architecture)" \
			'{architecture: $arch, os: "linux", config: $config, rootfs: {type: "layers", diff_ids: [$layer]}}' \
			>"$work/$n.json"
		jq -n --arg name "${!n}" --arg config $n.json '{Config: $config, RepoTags: [$name], Layers: ["layer.tar"]}'
	done | jq -s . >"$work/manifest.json"
	(cd "$work" && tar -cf image -- *.json layer.tar)
	mv "$work/image" "$target"
	rm -rf "$work"
}

# debian ROOTFS SUITE PACKAGES [OPTION...]
debian() {
	rm -rf "$1"
	mmdebstrap --quiet --variant=apt --dpkgopt='path-exclude=/usr/share/doc/*' --include="$3" "${@:4}" "$2" "$1"
}

busybox_images() {
	local root=$LAB/src/busybox
	rm -rf "$root" && mkdir -p "$root/bin" "$root/tmp" && chmod 1777 "$root/tmp"
	cp /bin/busybox "$root/bin/" && chroot "$root" /bin/busybox --install -s /bin
	pack "$root" lab/busybox:1 '{"Env": ["PATH=/bin"], "Cmd": ["sh"]}'
	pack "$root" lab/pause:1 '{"Entrypoint": ["/bin/sh", "-c", "trap exit TERM; sleep 2147483647 & wait"]}'
}

# zookeeper_image SUITE VERSION: Debian's ZooKeeper, laid out like the official image.
zookeeper_image() {
	local root=$LAB/src/zookeeper-$2 home=/apache-zookeeper-$2-bin
	# shellcheck disable=SC2016
	debian "$root" "$1" libzookeeper-java,libjline2-java,default-jre-headless,netcat-openbsd,wget,curl,procps,mawk \
		--customize-hook='chroot "$1" sh -c "cd /tmp && apt-get -qq download zookeeper && dpkg-deb -x zookeeper_*.deb /opt/zk"'
	mkdir -p "$root$home"/{bin,lib} "$root"/{conf,data,datalog,logs}
	cp "$root"/opt/zk/usr/share/zookeeper/bin/zk{Server,Cli}.sh "$root$home/bin/"
	ln -s /usr/share/java/zookeeper.jar "$root$home/lib/zookeeper-$2.jar"
	# Debian's manifest omits what logging, the shell, the admin server and TLS need.
	ln -s /usr/share/java/{slf4j-simple,jline2,servlet-api,netty-codec,netty-resolver,netty-transport-native-unix-common}.jar \
		"$root$home/lib/"
	cp "$HERE/image/zkEnv.sh" "$root$home/bin/"
	cp "$HERE/image/entrypoint.sh" "$root/docker-entrypoint.sh"
	echo 'zookeeper:x:1000:1000::/home/zookeeper:/bin/sh' >>"$root/etc/passwd"
	echo 'zookeeper:x:1000:' >>"$root/etc/group"
	chown 1000:1000 "$root"/{conf,data,datalog,logs}
	pack "$root" "lab/zookeeper:$2" "$(jq -n --arg home "$home" '{
		WorkingDir: $home, Entrypoint: ["/docker-entrypoint.sh"], Cmd: ["zkServer.sh", "start-foreground"],
		Volumes: {"/data": {}, "/datalog": {}, "/logs": {}},
		Env: ["PATH=/usr/sbin:/usr/bin:/sbin:/bin:\($home)/bin", "ZOOCFGDIR=/conf", "ZOO_CONF_DIR=/conf",
		  "ZOO_DATA_DIR=/data", "ZOO_DATA_LOG_DIR=/datalog", "ZOO_LOG_DIR=/logs"]}')"
	rm -rf "$root"
}

# Stand-ins for the images that the examples name. They share one layer, which loads faster.
example_images() {
	local root=$LAB/src/examples env='"Env": ["PATH=/usr/sbin:/usr/bin:/sbin:/bin:/usr/lib/postgresql/15/bin"]'
	debian "$root" bookworm nginx-light,mariadb-server,patroni,python3-kazoo,postgresql-15
	rm "$root/etc/nginx/sites-enabled/default"
	cp "$HERE/image/mariadb.sh" "$root/"
	chroot "$root" useradd --uid 1000 patroni
	pack "$root" lab/nginx:1 "{$env, \"Cmd\": [\"nginx\", \"-g\", \"daemon off;\"]}" \
		lab/mariadb:1 "{$env, \"Cmd\": [\"sh\", \"/mariadb.sh\"]}" lab/patroni:1 "{$env}"
	rm -rf "$root"
}

# It is packed again whenever its source has changed.
controller_image() {
	local root=$LAB/src/controller
	mkdir -p "$root"
	go build -C "$HERE/../../examples/platform/controller" -ldflags '-s -w' -o "$LAB/src/controller.new" .
	[ ! -e "$(archive lab/controller:1)" ] || ! cmp -s "$LAB/src/controller.new" "$root/controller" || return 0
	cp "$LAB/src/controller.new" "$root/controller"
	{ ldd "$root/controller" || true; } | grep -o '/[^ ]*' | xargs -r cp --parents -t "$root"
	pack "$root" lab/controller:1 '{"Entrypoint": ["/controller"]}'
}

# image NAME BUILDER...
image() { [ -e "$(archive "$1")" ] || step "the image $1" "${@:2}"; }

images() {
	need_root
	image lab/pause:1 busybox_images
	image lab/zookeeper:3.9.3 zookeeper_image trixie 3.9.3
	image lab/zookeeper:3.8.0 zookeeper_image bookworm 3.8.0
	[ "${LAB_IMAGES:-}" = all ] || return 0
	image lab/nginx:1 example_images
	step "the image lab/controller:1" controller_image
}
