config:
  stateful:ensembles:
    zk:
      clients: {kafka: sasl}
  stateful:apps:
    mysql:
      image: mysql:8.4
      replicas: 3
      ports: [{name: mysql, port: 3306}]
      storage: [{mountPath: /var/lib/mysql, subPath: mysql, size: 10Gi}]
      files:
        /etc/roles/primary.cnf: "[mysqld]\nlog-bin\n"
      secretEnv:
        MYSQL_ROOT_PASSWORD: {fromSecret: mysql, key: password}
      probes:
        liveness: {exec: {command: [mysqladmin, ping]}, initialDelaySeconds: 30}
      podPatch:
        spec:
          volumes: [{name: conf, emptyDir: {}}]
          initContainers:
            - name: init-mysql
              image: mysql:8.4
              command: [sh, -c, cp /files/etc/roles/primary.cnf /conf/]
              volumeMounts: [{name: conf, mountPath: /conf}, {name: files, mountPath: /files}]
            - name: clone-mysql
              image: percona/percona-xtrabackup:8.4
              volumeMounts: &data [{name: data, mountPath: /var/lib/mysql, subPath: mysql}]
          containers:
            - {name: xtrabackup, image: "percona/percona-xtrabackup:8.4", ports: [{containerPort: 3307}], volumeMounts: *data}
            - {name: mysql, volumeMounts: [{name: conf, mountPath: /etc/mysql/conf.d}]}
    cassandra:
      image: cassandra:5
      replicas: 3
      ports: [{name: cql, port: 9042}, {name: gossip, port: 7000}]
      service: {ports: [cql]}
      storage:
        - {name: data, mountPath: /var/lib/cassandra, size: 100Gi, class: fast}
        - {name: commitlog, mountPath: /var/lib/cassandra/commitlog, size: 10Gi}
      podPatch:
        spec:
          terminationGracePeriodSeconds: 1800
          containers:
            - name: cassandra
              env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
              securityContext: {capabilities: {add: [IPC_LOCK]}}
              lifecycle: {preStop: {exec: {command: [nodetool, drain]}}}
    redis:
      image: redis:7
      args: [/etc/redis/redis.conf, --port, 6379]
      ports: [6379]
      secretFiles:
        /etc/redis/redis.conf: {secure: "v1:example"}
      podPatch:
        spec:
          terminationGracePeriodSeconds: 0
          containers: [{name: sentinel, image: "redis:7", args: [--sentinel]}]
    patroni:
      image: patroni:4
      replicas: 0
      ports: [{name: postgres, port: 5432}, {name: api, port: 8008}]
      storage: [{mountPath: /home/postgres/pgdata}]
      probes:
        readiness: {httpGet: {path: /readiness, port: api}}
      podPatch:
        metadata: {labels: {cluster-name: demo}}
        spec: {serviceAccountName: patroni}
    etcd:
      image: etcd:3.6
      replicas: 3
      podManagementPolicy: Parallel
      publishNotReadyAddresses: true
      spread: {zone: required, node: required}
      ports: [{name: client, port: 2379}, {name: peer, port: 2380}]
      storage: [{mountPath: /data}]
      env:
        ETCD_ADVERTISE_CLIENT_URLS: http://$(HOST):2379
        ETCD_NAME: $(POD)
        HOST: $(POD).$(DOMAIN)
        DOMAIN: etcd.etcd.svc
      probes:
        startup: {grpc: {port: 2379}, failureThreshold: 60}
      podPatch:
        spec:
          containers: [{name: etcd, env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}]
    kafka:
      image: kafka:3.9
      replicas: 3
      serviceName: broker
      zookeeper: zk/kafka
      ports: [{name: inside, port: 9092}, {name: outside, port: 9094}]
      service: {type: LoadBalancer, ports: [outside], annotations: {example.com/internal: true}}
      storage: [{mountPath: /var/lib/kafka, size: 200Gi}]
      env:
        KAFKA_ZOOKEEPER_CONNECT: $(ZOOKEEPER_CONNECT)
        KAFKA_OPTS: -Djava.security.auth.login.config=/etc/zookeeper-client/jaas.conf
    nats:
      image: nats:2
      replicas: 3
      security: restricted
      ports: [{name: nats, port: 4222}, {name: monitor, port: 8222}]
      files:
        /etc/nats/nats.conf: "server_name: $POD_NAME\n"
      podPatch:
        spec:
          shareProcessNamespace: true
          containers:
            - {name: reloader, image: "nats-reloader:1", volumeMounts: [{name: files, mountPath: /files}]}
            - {name: nats, lifecycle: {preStop: {exec: {command: [nats-server, -sl=ldm]}}}}
