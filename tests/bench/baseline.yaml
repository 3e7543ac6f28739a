# What speed is measured against: three members with a static list, tuned by hand, applied with
# kubectl. It has none of the product's safety. $IMAGE, $FLAGS and $CONNECTIONS are filled in.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Service, metadata: {name: zk}, spec: {clusterIP: None, selector: {app: zk}}}
  - {apiVersion: v1, kind: Service, metadata: {name: zk-client}, spec: {selector: {app: zk}, ports: [{port: 2181}]}}
  - apiVersion: v1
    kind: Service
    metadata: {name: zk-0}
    spec: &member
      publishNotReadyAddresses: true
      ports: [{name: quorum, port: 2888}, {name: election, port: 3888}]
      selector: {statefulset.kubernetes.io/pod-name: zk-0}
  - {apiVersion: v1, kind: Service, metadata: {name: zk-1}, spec: {<<: *member, selector: {statefulset.kubernetes.io/pod-name: zk-1}}}
  - {apiVersion: v1, kind: Service, metadata: {name: zk-2}, spec: {<<: *member, selector: {statefulset.kubernetes.io/pod-name: zk-2}}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: zk}
    spec:
      serviceName: zk
      replicas: 3
      podManagementPolicy: Parallel
      selector: {matchLabels: {app: zk}}
      volumeClaimTemplates:
        - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}
      template:
        metadata: {labels: {app: zk}}
        spec:
          securityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
          topologySpreadConstraints:
            - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: zk}}}
          containers:
            - name: zookeeper
              image: $IMAGE
              command:
                - bash
                - -c
                - |
                  printf '%s\n' networkaddress.cache.ttl=1 networkaddress.cache.negative.ttl=0 >/tmp/dns.security
                  ZOO_MY_ID=$((${HOSTNAME##*-} + 1)) exec /docker-entrypoint.sh zkServer.sh start-foreground
              env:
                - {name: SERVER_JVMFLAGS, value: $FLAGS -Djava.security.properties=/tmp/dns.security}
                - {name: ZK_SERVER_HEAP, value: "352"}
                - {name: JMXDISABLE, value: "true"}
                - {name: ZOO_DATA_LOG_DIR, value: /data/log}
                - {name: ZOO_4LW_COMMANDS_WHITELIST, value: "srvr,conf"}
                - name: ZOO_CFG_EXTRA
                  value: >-
                    quorumListenOnAllIPs=true admin.enableServer=false cnxTimeout=500
                    fastleader.maxNotificationInterval=1000 maxClientCnxns=$CONNECTIONS
                - {name: ZOO_SERVERS, value: "server.1=zk-0:2888:3888;2181 server.2=zk-1:2888:3888;2181 server.3=zk-2:2888:3888;2181"}
              resources: {limits: {memory: 512Mi}}
              readinessProbe:
                periodSeconds: 1
                exec: {command: [bash, -c, "exec 3<>/dev/tcp/127.0.0.1/2181 && printf srvr >&3 && grep -q Mode <&3"]}
              volumeMounts: [{name: data, mountPath: /data}]
