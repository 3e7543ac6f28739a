// Package cluster holds the tests that run the real Pulumi CLI against real pods. They share one
// cluster, each in a namespace of its own. Those that harm a node or the whole cluster are not
// parallel, and so run first and alone.
package cluster
