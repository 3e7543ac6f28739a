// Package zookeeper runs a ZooKeeper ensemble with Pulumi, from the official image and with no
// operator.
//
// [New] with nil Args gives three members. Change any of the [Args] and run `pulumi up`: the
// ensemble is resized one voter at a time and restarted with its quorum held, and the update
// succeeds only once a write has been read back from every member. An edit that would cost the
// quorum is refused before any pod is touched.
//
// [Ensemble.Wire] hands a connection string and credentials to a statefulapp. The package reads no
// config and makes no provider: pass pulumi.Provider to choose a cluster.
package zookeeper
