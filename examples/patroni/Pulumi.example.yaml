config:
  stateful:ensembles:
    zookeeper:
      namespace: postgres
  stateful:apps:
    postgres:
      image: registry.example.com/patroni:15
      replicas: 2
      zookeeper: zookeeper
      security: restricted
      resources: {requests: {cpu: 250m}}
      command: [patroni, /etc/patroni.yaml]
      ports: [{name: postgres, port: 5432}, {name: patroni, port: 8008}]
      storage: [{mountPath: /data}]
      env:
        PATRONI_ZOOKEEPER_HOSTS: "'$(ZOOKEEPER_CONNECT)'"
        PATRONI_RESTAPI_CONNECT_ADDRESS: $(POD_IP):8008
        PATRONI_POSTGRESQL_CONNECT_ADDRESS: $(POD_IP):5432
      secretEnv:
        PATRONI_SUPERUSER_PASSWORD: {fromSecret: postgres, key: password}
        PATRONI_REPLICATION_PASSWORD: {fromSecret: postgres, key: password}
      files:
        /etc/patroni.yaml: |
          scope: postgres
          restapi: {listen: "0.0.0.0:8008"}
          bootstrap:
            dcs: {ttl: 20, loop_wait: 2, retry_timeout: 8, synchronous_mode: true}
          postgresql:
            listen: 0.0.0.0:5432
            data_dir: /data/postgres
            pgpass: /tmp/pgpass
            parameters: {unix_socket_directories: /tmp}
            pg_hba: [host all all all scram-sha-256, host replication replicator all scram-sha-256]
            authentication:
              superuser: {username: postgres}
              replication: {username: replicator}
      probes:
        readiness: {httpGet: {path: /readiness, port: patroni}, periodSeconds: 2}
      podPatch:
        spec:
          containers:
            - name: postgres
              env:
                - {name: PATRONI_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
                - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
