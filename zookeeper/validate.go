package zookeeper

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
	"github.com/pulumistateful/pulumi-stateful/internal/problem"
	"github.com/pulumistateful/pulumi-stateful/statefulapp"
)

// checkArgs checks the ensemble's own keys. statefulapp checks the common ones.
func (b *blueprint) checkArgs() {
	p := &b.problems
	longest := statefulapp.MaxNameLength
	if b.Observers > 0 {
		longest -= len(observerSuffix)
	} else if b.Backup != nil {
		longest -= len(backupSuffix)
	}
	p.Name("name", b.Name, longest)
	p.Between("replicas", *b.Replicas, 1, MaxReplicas)
	if n := *b.Replicas; n > 0 && n%2 == 0 {
		b.warnings.Add("replicas", "%d members survive no more failures than %d; choose an odd number", n, n-1)
	}
	p.Between("observers", b.Observers, 0, MaxObservers)
	p.OneOf("adopt", b.Adopt, "bitnami")
	b.checkClaimSize("storage.size", b.Storage.Size)
	b.checkClaimSize("storage.logSize", b.Storage.LogSize)
	b.checkImage()
	b.checkSettings()
	b.checkClients()
	b.checkTLS()
	b.checkService()
	b.checkBackup()
	b.checkRestore()
	if b.Metrics != nil {
		for _, key := range sortedKeys(b.Metrics.ServiceMonitor) {
			value := b.Metrics.ServiceMonitor[key]
			p.Reasons("metrics.serviceMonitor", key, validation.IsQualifiedName(key))
			p.Reasons(problem.Join("metrics.serviceMonitor", key), value, validation.IsValidLabelValue(value))
		}
	}
}

func (b *blueprint) checkClaimSize(at, text string) {
	if size, _ := new(problem.List).Quantity(at, text); size.CmpInt64(1_000_000) >= 0 && size.Cmp(resource.MustParse("64Mi")) < 0 {
		b.problems.Add(at, "%q leaves no room for snapshots and logs; write 64Mi or more", text)
	}
}

// Only the repository named zookeeper is taken to tag by ZooKeeper's version.
var versionTag = regexp.MustCompile(`(?:^|/)zookeeper:v?(3)\.(\d{1,3})(?:\.(\d{1,3}))?(?:[-_][^@]*)?(?:@.*)?$`)

// imageVersion is nil if the tag does not tell. A tag with no patch level follows the newest.
func imageVersion(image string) *version.Version {
	parts := versionTag.FindStringSubmatch(image)
	if parts == nil {
		return nil
	}
	minor, _ := strconv.Atoi(parts[2])
	patch, err := strconv.Atoi(parts[3])
	if err != nil {
		patch = 999
	}
	return version.MajorMinor(3, uint(minor)).WithPatch(uint(patch))
}

func (b *blueprint) checkImage() {
	image, _ := kube.Known(b.Image)
	switch v := imageVersion(image); {
	case strings.Contains(image, "bitnami/") || strings.Contains(image, "bitnamilegacy/"):
		b.problems.Add("image", "%q is not laid out like the official image; remove it, and set adopt: bitnami to keep the chart's data", image)
	case v == nil:
	case v.LessThan(version.MustParse("3.8.0")):
		b.problems.Add("image", "%q is older than 3.8, and lacks fixes that the data depends on; use %s", image, DefaultImage)
	case b.TLS != nil && v.LessThan(version.MustParse("3.8.5")):
		b.problems.Add("tls", "%q cannot reload a renewed certificate; use 3.8.5, 3.9 or later", image)
	}
}

func (b *blueprint) checkService() {
	exposed := b.servicePorts()
	for _, port := range b.discoveryPorts() {
		if !slices.Contains(exposed, port) {
			b.problems.Add("service.ports", "lacks %q, through which the members find each other; add it", port)
		}
	}
	if (b.Service.Type == "NodePort" || b.Service.Type == "LoadBalancer") && !b.rootIsLocked() {
		b.warnings.Add("service.type", "a %s lets anyone who reaches it read and change every znode; give each user an entry in clients", b.Service.Type)
	}
}

func (b *blueprint) checkClaimName(at, claim string) {
	if claim == "" {
		b.problems.Add(at, "is missing; name an existing claim in the namespace")
	} else {
		b.problems.Subdomain(at, claim)
	}
}

func (b *blueprint) checkRestore() {
	if b.Restore == nil {
		return
	}
	b.checkClaimName("restore.claim", b.Restore.Claim)
	if file := b.Restore.File; path.IsAbs(file) || slices.Contains(strings.Split(file, "/"), "..") || strings.ContainsAny(file, "\n\r\x00") {
		b.problems.Add("restore.file", "%q is not a path on the claim; write latest, or a file's name", file)
	}
	if b.Adopt != "" {
		b.problems.Add("restore", "is set together with adopt, and an ensemble is founded once; keep one of them")
	}
}
