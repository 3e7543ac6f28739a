# probe.sh ready|live. Only builtins run here, so a probe starts no process of its own.
# shellcheck shell=bash

answer=
ask() {
	exec 3<>/dev/tcp/127.0.0.1/2181 && printf %s "$1" >&3 && IFS= read -r -d '' -t 4 -u 3 answer
	[[ $answer ]]
} 2>/dev/null

case $1 in
ready)
	# A leader also syncs servers that it does not list, so serving is not enough.
	if ! ask conf || [[ ! $answer =~ serverId=([0-9]+) ]]; then
		echo "not serving: $(</stateful/run/status)" && exit 1
	fi
	[[ $answer == *"server.${BASH_REMATCH[1]}="* ]] || { echo "serving, but not yet a member" && exit 1; }
	;;
live)
	# The port answers only once the data is loaded. Until it first has, any wait is allowed.
	if ask ruok; then : >/stateful/run/answered; else [[ ! -s /stateful/run/jvm || ! -e /stateful/run/answered ]]; fi
	;;
esac
