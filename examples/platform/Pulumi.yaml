name: platform
runtime: go
