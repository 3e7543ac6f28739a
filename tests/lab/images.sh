# Builds the lab's images from Debian's packages, as archives that each node imports.
# shellcheck shell=bash

archive() { echo "$LAB/images/${1//[\/:]/-}.tar"; }

# pack ROOTFS NAME CONFIG: writes ROOTFS as a one-layer image.
pack() {
	local work digest
	work=$(mktemp -d "$LAB/src/pack.XXXXXX")
	tar -C "$1" --numeric-owner -cf "$work/layer.tar" .
	digest=$(sha256sum "$work/layer.tar" | cut -d' ' -f1)
	jq -n --argjson config "$3" --arg layer "sha256:$digest" --arg arch "$(dpkg --print-architecture)" \
		'{architecture: $arch, os: "linux", config: $config, rootfs: {type: "layers", diff_ids: [$layer]}}' \
		>"$work/config.json"
	jq -n --arg name "$2" '[{Config: "config.json", RepoTags: [$name], Layers: ["layer.tar"]}]' \
		>"$work/manifest.json"
	tar -C "$work" -cf "$work/image" manifest.json config.json layer.tar
	mv "$work/image" "$(archive "$2")"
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

# image NAME BUILDER...
image() { [ -e "$(archive "$1")" ] || step "the image $1" "${@:2}"; }

images() {
	need_root
	image lab/pause:1 busybox_images
	image lab/zookeeper:3.9.3 zookeeper_image trixie 3.9.3
	image lab/zookeeper:3.8.0 zookeeper_image bookworm 3.8.0
}
