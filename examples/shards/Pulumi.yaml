name: shards
runtime: go
