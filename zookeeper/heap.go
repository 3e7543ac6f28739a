package zookeeper

import (
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	mebibyte = 1 << 20
	// What the JVM, the scripts and the probes need beside the heap.
	overheadMB     = 160
	smallestHeapMB = 32
)

var maxHeapFlag = regexp.MustCompile(`-Xmx(\d{1,12})([kKmMgG]?)`)

func heapMB(limit resource.Quantity) int64 {
	total := limit.Value() / mebibyte
	return total - max(overheadMB, total/4)
}

func (b *blueprint) checkMemory(limit resource.Quantity) {
	if heapMB(limit) < smallestHeapMB && !b.problems.Covers("resources.limits.memory") {
		b.problems.Add("resources.limits.memory", "%s leaves no room for a heap; write %dMi or more", &limit, overheadMB+smallestHeapMB)
	}
}

// sizeHeap also checks a heap that podPatch sets for itself.
func (b *blueprint) sizeHeap() {
	main := b.voters.Pod.Spec.Containers[0]
	limit := *main.Resources.Limits.Memory()
	if limit.IsZero() {
		b.heapMB = heapMB(*b.Resources.Limits.Memory())
		return
	}
	b.checkMemory(limit)
	b.heapMB = heapMB(limit)
	for _, variable := range main.Env {
		var asked int64
		if variable.Name == "ZK_SERVER_HEAP" {
			asked, _ = strconv.ParseInt(variable.Value, 10, 64)
		}
		for _, flag := range maxHeapFlag.FindAllStringSubmatch(variable.Value, -1) {
			number, _ := strconv.ParseInt(flag[1], 10, 64)
			asked = map[string]int64{"": number >> 20, "k": number >> 10, "m": number, "g": number << 10}[strings.ToLower(flag[2])]
		}
		if asked > 0 && asked > limit.Value()/mebibyte-overheadMB/2 {
			b.problems.Add("podPatch", "%s asks for a heap of %dMi, which cannot fit the memory limit of %s; remove it, or raise the limit",
				variable.Name, asked, &limit)
		}
	}
}
