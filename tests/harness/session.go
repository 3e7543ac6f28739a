package harness

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"
)

// OpenACL lets anyone do anything.
var OpenACL = zk.WorldACL(zk.PermAll)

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

// Fill creates count znodes of the given size below a path, a thousand to a parent if they fit one request.
// They hold random hex digits, which a snapshot can compress to half and no further. It returns the last one's.
func (z ZooKeeper) Fill(path string, count, size int) (last string) {
	z.T.Helper()
	z.Put(path, "")
	session, noise, source := z.Client(z.Service()), make([]byte, size/2), rand.NewChaCha8([32]byte{})
	batch := min(1000, 500_000/max(size, 1))
	for first := 0; first < count; first += batch {
		parent := fmt.Sprintf("%s/%d", path, first)
		requests := []any{&zk.CreateRequest{Path: parent, Acl: z.acl()}}
		for i := first + 1; i < min(first+batch, count); i++ {
			_, _ = source.Read(noise)
			requests = append(requests, &zk.CreateRequest{Path: fmt.Sprintf("%s/%d", parent, i), Data: hex.AppendEncode(nil, noise), Acl: z.acl()})
		}
		_, err := session.Multi(requests...)
		require.NoError(z.T, err)
	}
	return hex.EncodeToString(noise)
}
