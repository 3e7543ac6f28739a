package bench

import (
	_ "embed"
	"strconv"
	"strings"

	"github.com/pulumistateful/pulumi-stateful/tests/harness"
)

//go:embed baseline.yaml
var baseline string

const tunedFlags = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"

func applyBaseline(z harness.ZooKeeper, flags string, connections int) {
	z.Apply(strings.NewReplacer("$IMAGE", harness.Image, "$FLAGS", flags, "$CONNECTIONS", strconv.Itoa(connections)).Replace(baseline))
	z.AwaitRollout("zk")
}
