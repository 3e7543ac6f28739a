# yaml-language-server: $schema=stack.schema.json
config:
  stateful:ensembles:
    zookeeper:
      replicas: 3
      deletionProtection: false
