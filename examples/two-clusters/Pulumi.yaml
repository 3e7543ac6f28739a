name: two-clusters
runtime: go
