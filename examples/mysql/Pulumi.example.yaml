config:
  stateful:apps:
    mysql:
      image: mariadb:11
      namespace: mysql
      createNamespace: false
      resources: {requests: {cpu: 250m}}
      ports: [{name: mysql, port: 3306}]
      storage: [{mountPath: /var/lib/mysql, subPath: mysql, existingClaim: mysql-data}]
      secretEnv:
        MARIADB_ROOT_PASSWORD: {fromSecret: mysql, key: password}
      files:
        /etc/mysql/conf.d/tuning.cnf: "[mysqld]\nmax_connections = 100\n"
      probes:
        readiness: {exec: {command: [mariadb-admin, ping, -h, 127.0.0.1]}, periodSeconds: 3, timeoutSeconds: 3}
      podPatch:
        metadata:
          annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
        spec:
          terminationGracePeriodSeconds: 120
