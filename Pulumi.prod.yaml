# yaml-language-server: $schema=stack.schema.json
config:
  # Without this, a change of kubectl's context would point the state at another cluster.
  kubernetes:context: prod
  stateful:ensembles:
    zookeeper:
      # An administrator made the namespace, the claim for backups and CI's Roles.
      createNamespace: false
      # Over three zones, five members outlive a zone, or any two members.
      replicas: 5
      spread: {zone: required, node: required}
      resources:
        requests: {cpu: 1}
        limits: {memory: 2Gi}
      storage: {size: 20Gi}
      tls: {}
      clients:
        kafka: {auth: sasl}
      backup: {claim: backups, schedule: "0 * * * *", keep: 48}
      metrics:
        serviceMonitor: {release: prometheus}
