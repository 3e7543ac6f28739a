# A member's two peer-only ports. One tells anyone its state. The other takes orders, signed with
# the admin password, from the Jobs and from rebuild.sh.
# shellcheck shell=bash disable=SC2154

LISTEN=(nc -l -N)
[[ $POD_IP != *:* ]] || LISTEN+=(-6)

# announce STATE [DETAIL]. The file is rewritten in place, because the listener holds it open.
announce() {
	local count
	count=$(stored_membership | grep -c :participant)
	echo "$1 $REVISION $count $PEER_TLS ${2:-}" >"$RUN/status"
}

serve_status() {
	while true; do "${LISTEN[@]}" -w 2 "$STATUS_PORT" <"$RUN/status" >/dev/null || sleep 1; done
}

serve_orders() {
	mkfifo "$RUN/orders"
	# shellcheck disable=SC2094
	while true; do take_order <"$RUN/orders" | "${LISTEN[@]}" -w 120 "$ORDER_PORT" >"$RUN/orders" || sleep 0.2; done
}

# Hands an order to the main loop, which alone changes the member's data, and only with the JVM
# stopped.
interrupt() {
	rm -f "$RUN/answer"
	echo "$1" >"$RUN/order.new" && mv "$RUN/order.new" "$RUN/order"
	[[ ! -e $RUN/jvm ]] || kill -KILL "$(<"$RUN/jvm")"
}

take_order() {
	local challenge signature verb bytes now
	challenge=$(</proc/sys/kernel/random/uuid)
	echo "$challenge"
	read -r -n 200 signature verb bytes && [[ $signature == "$(sign "$challenge" "$verb" "$bytes")" ]] || return 0
	read -r now _ <"$RUN/status"
	case $verb:$now in
	position:bitnami) position "$BITNAMI" "$(bitnami_logs)" ;;
	position:running) position "$HOME_DIR/version-2" "$LOG_DIR/version-2" ;;
	dump:running) dump | cipher -e ;;
	deliver:empty) receive "$bytes" 2>&1 && echo ok ;;
	found:empty | restore:empty | adopt:bitnami | release:bitnami | discard:running | lead:running)
		interrupt "$verb"
		while [[ -e $RUN/order ]]; do sleep 0.05; done
		cat "$RUN/answer"
		;;
	*) echo "cannot $verb while $now" ;;
	esac
}

# The logs are read after the snapshot, so they reach past its end.
dump() {
	local snapshot logs
	snapshot=$(complete_snapshots "$HOME_DIR/version-2" | tail -n 1)
	mapfile -t logs < <(logs_since "$LOG_DIR/version-2" "$snapshot")
	tar -c -C "$HOME_DIR/version-2" acceptedEpoch "${snapshot##*/}" -C "$LOG_DIR/version-2" "${logs[@]##*/}" 2>/dev/null | gzip -1
}

receive() {
	rm -rf "$INCOMING" && mkdir -p "$INCOMING/partial" &&
		head -c "$1" | cipher -d | tar -xzm --no-same-permissions --no-overwrite-dir -C "$INCOMING/partial" &&
		sync -f "$INCOMING" && mv "$INCOMING/partial" "$INCOMING/backup"
}
