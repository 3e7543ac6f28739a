# The decisions on the way to a proof. Each takes the members as ID:STATE:TEMPLATE:STORED-VOTERS:NOTE,
# where TEMPLATE is current, stale or unknown, and NOTE is full, no_log or empty.
# shellcheck shell=bash

# decide_broken ADOPT MEMBER...: a failure at an older template is being repaired, and a full claim
# may be growing.
decide_broken() {
	local member
	for member in "${@:2}"; do
		case $1:${member#*:} in
		*:failed:current:*:full) ;;
		*:failed:current:*) echo "stop @${member%%:*} cannot start." && return ;;
		*:foreign_files:* | no:bitnami:*) echo "stop @${member%%:*} will not touch its claim." && return ;;
		esac
	done
	echo "go_on"
}

# decide_bootstrap ADOPT RESTORE VOTER...: for an ensemble with no marker and no leader. It needs the
# word of every member, because silence never means empty.
decide_bootstrap() {
	local member chart='' logs=''
	for member in "${@:3}"; do
		case ${member#*:} in
		empty:current:*) continue ;;
		bitnami:current:*)
			chart+=,${member%%:*}
			[[ $member == *:no_log ]] || logs=yes
			continue
			;;
		unknown:*) echo "wait waiting for @${member%%:*} to answer" ;;
		*:stale:*) echo "wait waiting for @${member%%:*} to restart" ;;
		*) echo "wait waiting for a leader, since @${member%%:*} has started or has data" ;;
		esac
		return
	done
	case $1:$2:${chart:+chart}:$logs in
	no:*:chart:*) echo "stop The claims hold an earlier ZooKeeper's data, and adopt is not set." ;;
	yes:*:chart:yes) echo "adopt:${chart#,}" ;;
	yes:*:chart:) echo "stop The chart's claims hold snapshots but no log. If it had dataLogDir, set storage.logSize to the size of its data-log claims." ;;
	yes:*) echo "stop adopt is set, but no claim holds an earlier ZooKeeper's data. Use its namespace and name, or remove adopt." ;;
	no:yes:*) echo "restore" ;;
	*) echo "bootstrap" ;;
	esac
}

# decide_lost VOTER...: for an ensemble with a marker and no leader.
decide_lost() {
	local member stored size=0 lost=0 unheard='' empty=0
	for member; do
		case ${member#*:} in
		unknown:* | starting:*) unheard=yes ;;
		empty:*) empty=$((empty + 1)) ;;
		esac
		stored=${member%:*} stored=${stored##*:}
		[[ $stored == unknown ]] || ((stored < size)) || size=$stored
	done
	[[ $size != 0 || $unheard ]] || size=$#
	for member in "${@:1:size}"; do [[ $member != *:empty:* && $member != *:half_missing:* ]] || lost=$((lost + 1)); done
	local verdict="This ensemble has held data, and too few of its disks are left, so it serves nothing."
	if ((empty == $#)); then
		echo "lost:all $verdict"
	elif ((size > 0 && size - lost <= size / 2)); then
		echo "lost:majority $verdict"
	elif ((size > $#)); then
		echo "wait waiting for a leader. The members' config has $size voters, which is more than replicas"
	else
		echo "wait waiting for a leader"
	fi
}

# decide_rollout MEMBER...
decide_rollout() {
	local member
	for member; do
		case $member in
		*:current:*) ;;
		*:stale:*) echo "wait waiting for @${member%%:*} to restart" && return ;;
		*) echo "wait waiting for @${member%%:*} to answer" && return ;;
		esac
	done
	echo "go_on"
}
