package harness

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"
)

// OpenACL lets anyone do anything.
var OpenACL = zk.WorldACL(zk.PermAll)

// A ZooKeeper is a client's view of the StatefulSet NAME.
type ZooKeeper struct {
	*Namespace
	Set string
	// Digest is user:password, if the client logs in.
	Digest string
	// TLS, if set, has the client use port 2281.
	TLS *tls.Config
}

// Member returns a pod's name.
func (z ZooKeeper) Member(ordinal int) string { return fmt.Sprintf("%s-%d", z.Set, ordinal) }

// Members returns the names of the first n pods.
func (z ZooKeeper) Members(n int) (pods []string) {
	for ordinal := range n {
		pods = append(pods, z.Member(ordinal))
	}
	return pods
}

// Service is the target for the client Service.
func (z ZooKeeper) Service() string { return "service/" + z.Set + "-client" }

func (z ZooKeeper) dial(target string) (net.Conn, error) {
	if z.TLS == nil {
		return z.Dial(target, 2181)
	}
	conn, err := z.Dial(target, 2281)
	if err != nil {
		return nil, err
	}
	return tls.Client(conn, z.TLS), nil
}

// Ask sends a four-letter word to a pod. The answer is empty if there is none.
func (z ZooKeeper) Ask(pod, word string) string {
	conn, err := z.dial("pod/" + pod)
	if err != nil {
		return ""
	}
	answer, _ := Ask(conn, word)
	return answer
}

var (
	modeLine  = regexp.MustCompile(`Mode: (\w+)`)
	voterLine = regexp.MustCompile(`(?m)^server\.\d+=([^.]+)\..*:participant`)
)

// Mode is leader, follower or observer, or empty if the pod does not serve.
func (z ZooKeeper) Mode(pod string) string {
	if match := modeLine.FindStringSubmatch(z.Ask(pod, "srvr")); match != nil {
		return match[1]
	}
	return ""
}

// Quorum checks that n pods are one leader and its followers, and that each lists just those as
// voters. It returns the leader.
func (z ZooKeeper) Quorum(n int) (leader string, err error) {
	for _, pod := range z.Members(n) {
		var voters []string
		for _, match := range voterLine.FindAllStringSubmatch(z.Ask(pod, "conf"), -1) {
			voters = append(voters, match[1])
		}
		if slices.Sort(voters); !slices.Equal(voters, z.Members(n)) {
			return "", fmt.Errorf("%s lists the voters %v", pod, voters)
		}
		if mode := z.Mode(pod); mode == "leader" && leader == "" {
			leader = pod
		} else if mode != "follower" {
			return "", fmt.Errorf("%s has the mode %q, and the leader is %q", pod, mode, leader)
		}
	}
	return leader, Expect(leader != "", "no member leads")
}

// RequireQuorum is Quorum for right after an update, whose success promises it.
func (z ZooKeeper) RequireQuorum(n int) (leader string) {
	z.T.Helper()
	leader, err := z.Quorum(n)
	require.NoError(z.T, err)
	return leader
}

// AwaitQuorum waits until the ensemble is whole again.
func (z ZooKeeper) AwaitQuorum(n int) (leader string) {
	z.T.Helper()
	z.AwaitRollout(z.Set)
	Eventually(z.T, "the ensemble is whole", func() (err error) {
		leader, err = z.Quorum(n)
		return err
	})
	return leader
}

// AwaitLeaderAmong waits until one of the pods leads.
func (z ZooKeeper) AwaitLeaderAmong(pods []string) {
	z.T.Helper()
	Eventually(z.T, "one of the others leads", func() error {
		return Expect(slices.ContainsFunc(pods, func(pod string) bool { return z.Mode(pod) == "leader" }), "none does")
	})
}

// Others returns all pods but one.
func Others(all []string, one string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(pod string) bool { return pod == one })
}

type quiet struct{}

func (quiet) Printf(string, ...any) {}

// Connect makes one attempt at a session, which ends with its connection.
func (z ZooKeeper) Connect(target string) (*zk.Conn, error) {
	conn, err := z.dial(target)
	if err != nil {
		return nil, err
	}
	return z.Session(conn)
}

// Session starts a session on an open connection.
func (z ZooKeeper) Session(conn net.Conn) (*zk.Conn, error) {
	unused := make(chan net.Conn, 1)
	unused <- conn
	close(unused)
	dialer := func(string, string, time.Duration) (net.Conn, error) {
		if conn, ok := <-unused; ok {
			return conn, nil
		}
		return nil, net.ErrClosed
	}
	session, events, err := zk.Connect([]string{"127.0.0.1"}, 10*time.Second, zk.WithDialer(dialer), zk.WithLogger(quiet{}))
	if err != nil {
		return nil, err
	}
	for timeout := time.After(5 * time.Second); err == nil; {
		select {
		case event := <-events:
			if event.State == zk.StateDisconnected {
				err = errors.New("the server closed the connection")
			} else if event.State == zk.StateHasSession && z.Digest == "" {
				return session, nil
			} else if event.State == zk.StateHasSession {
				if err = session.AddAuth("digest", []byte(z.Digest)); err == nil {
					return session, nil
				}
			}
		case <-timeout:
			err = errors.New("the server gave no session")
		}
	}
	_ = conn.Close()
	go session.Close()
	return nil, err
}

// Client waits for a session, and closes it when the test ends.
func (z ZooKeeper) Client(target string) (session *zk.Conn) {
	z.T.Helper()
	Eventually(z.T, target+" gives a session", func() (err error) {
		session, err = z.Connect(target)
		return err
	})
	z.T.Cleanup(func() { go session.Close() })
	return session
}

// Put creates a znode through the client Service.
func (z ZooKeeper) Put(path, value string) {
	z.T.Helper()
	_, err := z.Client(z.Service()).Create(path, []byte(value), 0, z.acl())
	require.NoError(z.T, err)
}

// Get reads a znode through the client Service.
func (z ZooKeeper) Get(path string) (string, error) {
	z.T.Helper()
	session := z.Client(z.Service())
	_, err := session.Sync(path)
	require.NoError(z.T, err)
	value, _, err := session.Get(path)
	return string(value), err
}

// RequireValue checks a znode through the client Service.
func (z ZooKeeper) RequireValue(path, want string) {
	z.T.Helper()
	value, err := z.Get(path)
	require.NoError(z.T, err)
	require.Equal(z.T, want, value)
}

func (z ZooKeeper) acl() []zk.ACL {
	if z.Digest != "" {
		return zk.AuthACL(zk.PermAll)
	}
	return OpenACL
}

// Fill creates count znodes of the given size below a path, a thousand to a parent.
func (z ZooKeeper) Fill(path string, count, size int) {
	z.T.Helper()
	z.Put(path, "")
	session, value := z.Client(z.Service()), []byte(strings.Repeat("x", size))
	const batch = 1000
	for first := 0; first < count; first += batch {
		parent := fmt.Sprintf("%s/%d", path, first)
		requests := []any{&zk.CreateRequest{Path: parent, Acl: z.acl()}}
		for i := first + 1; i < min(first+batch, count); i++ {
			requests = append(requests, &zk.CreateRequest{Path: fmt.Sprintf("%s/%d", parent, i), Data: value, Acl: z.acl()})
		}
		_, err := session.Multi(requests...)
		require.NoError(z.T, err)
	}
}
