package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pulumistateful/pulumi-stateful/tests/harness"
)

// A real ZooKeeper, as user 1001, in the Bitnami chart's layout and on claims with its names.
const chartLike = `
apiVersion: v1
kind: Service
metadata: {name: old}
spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {chart: zk}}
---
apiVersion: v1
kind: Service
metadata: {name: zk-client, labels: {chart: zk}}
spec: {selector: {chart: zk}, ports: [{port: 2181}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: zk, labels: {chart: zk}}
spec:
  serviceName: old
  replicas: %[1]d
  podManagementPolicy: Parallel
  selector: {matchLabels: {chart: zk}}
  template:
    metadata: {labels: {chart: zk}}
    spec:
      terminationGracePeriodSeconds: 1
      securityContext: {runAsUser: 1001, runAsGroup: 1001, fsGroup: 1001}
      containers:
      - name: zookeeper
        image: %[2]s
        env: [{name: ZOO_LOG_DIR, value: /tmp}, {name: SERVER_JVMFLAGS, value: -Dsun.net.inetaddr.negative.ttl=0}]
        command: [bash, -c, 'mkdir -p /bitnami/zookeeper/data; echo $((${HOSTNAME##*-} + 1)) >/bitnami/zookeeper/data/myid;
          printf "%%s\n" dataDir=/bitnami/zookeeper/data clientPort=2181 tickTime=2000 initLimit=10 syncLimit=5 cnxTimeout=500
          admin.enableServer=false quorumListenOnAllIPs=true electionPortBindRetry=0 fastleader.maxNotificationInterval=1000 %[3]s >/tmp/zoo.cfg;
          exec zkServer.sh start-foreground /tmp/zoo.cfg']
        volumeMounts: [{name: data, mountPath: /bitnami/zookeeper}%[4]s]
  volumeClaimTemplates:
  - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 8Gi}}}}
`

func TestTheBitnamiChartsClaimsAreAdopted(t *testing.T) {
	t.Parallel()
	for name, size := range map[string]int{"one member with a log claim": 1, "three members": 3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.NewEnsemble(t, fmt.Sprintf("createNamespace: false, replicas: %d, storage: {size: 8Gi}", size))
			e.Create("privileged")
			members := e.ZK.Members(size)
			if size == 1 {
				e.Set("storage: {size: 8Gi, logSize: 8Gi}")
				e.Apply(fmt.Sprintf(chartLike, 1, harness.Image, "dataLogDir=/bitnami/zookeeper/dataLog", ", {name: data-log, mountPath: /bitnami/zookeeper/dataLog}") +
					"  - {metadata: {name: data-log}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 8Gi}}}}")
			} else {
				var servers []string
				for i, pod := range members {
					servers = append(servers, fmt.Sprintf("server.%d=old-%s:2888:3888", i+1, pod))
					e.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: old-%s}, spec: {publishNotReadyAddresses: true,
 selector: {statefulset.kubernetes.io/pod-name: %[1]s}, ports: [{name: a, port: 2888}, {name: b, port: 3888}]}}`, pod))
				}
				e.Apply(fmt.Sprintf(chartLike, size, harness.Image, strings.Join(servers, " "), ""))
			}
			writer := e.ZK.Write("")
			writer.Verify(members...)
			if size > 1 && harness.InLab {
				t.Log("member 0 falls behind")
				e.Isolate("zk-0")
				e.ZK.AwaitLeaderAmong(members[1:])
				writer.AwaitProgress()
			}
			writer.Stop()
			e.Kubectl("delete", "statefulset,service", "-l", "chart=zk", "--cascade=foreground")

			e.UpFails("set adopt: bitnami")
			const digest = "cd /data/data && find . -type f | sort | xargs cksum"
			old := e.Exec("zk-0", digest)
			e.Change("adopt: bitnami")
			e.ZK.RequireQuorum(size)
			writer.Find(e.ZK, writer.Acked(), members...)

			e.Change("adopt: null, replicas: 2")
			e.DeletePods("zk-0")
			e.ZK.AwaitQuorum(2)
			writer.Find(e.ZK, writer.Acked(), "zk-0", "zk-1")
			assert.Equal(t, old, e.Exec("zk-0", digest), "the chart's files are the way back")
		})
	}
}
