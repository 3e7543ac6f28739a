package harness

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"
)

// A Writer keeps creating znodes through the client Service, and remembers which were acknowledged.
type Writer struct {
	// Stop ends the writing.
	Stop func()

	path    string
	mutex   sync.Mutex
	through ZooKeeper
	acked   []int
	last    time.Time
	stall   time.Duration
}

// Write starts a Writer below a parent, which is "" for the root.
func (z ZooKeeper) Write(parent string) *Writer {
	z.T.Helper()
	w := &Writer{path: parent + "/writes-" + rand.Text()[:6], through: z}
	z.Put(w.path, "")
	stop, stopped := make(chan struct{}), make(chan struct{})
	w.Stop = sync.OnceFunc(func() {
		close(stop)
		<-stopped
	})
	z.T.Cleanup(w.Stop)
	go w.run(stop, stopped)
	w.AwaitProgress()
	return w
}

func (w *Writer) run(stop <-chan struct{}, stopped chan<- struct{}) {
	defer close(stopped)
	var session *zk.Conn
	for n := 0; ; n++ {
		select {
		case <-stop:
			if session != nil {
				go session.Close()
			}
			return
		case <-time.After(40 * time.Millisecond):
		}
		// The library would hold a request for a second before it tried to connect again.
		if session != nil && session.State() != zk.StateHasSession {
			go session.Close()
			session = nil
		}
		if session == nil {
			if session, _ = w.through.Connect(w.through.Service()); session == nil {
				continue
			}
		}
		if _, err := session.Create(fmt.Sprintf("%s/%d", w.path, n), nil, 0, w.through.acl()); err != nil {
			go session.Close()
			session = nil
			continue
		}
		w.mutex.Lock()
		if !w.last.IsZero() {
			w.stall = max(w.stall, time.Since(w.last))
		}
		w.acked, w.last = append(w.acked, n), time.Now()
		w.mutex.Unlock()
	}
}

// Acked returns the writes that were acknowledged so far.
func (w *Writer) Acked() []int {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.acked
}

// TakeStall returns the longest gap between acknowledged writes since the last call.
func (w *Writer) TakeStall() (stall time.Duration) {
	w.AwaitProgress()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	stall, w.stall = w.stall, 0
	return stall
}

// AwaitProgress waits until a few more writes are acknowledged.
func (w *Writer) AwaitProgress() {
	w.through.T.Helper()
	goal := len(w.Acked()) + 3
	Eventually(w.through.T, "writes are acknowledged", func() error { return Expect(len(w.Acked()) >= goal, "none is") })
}

// Verify checks that the ensemble takes writes, and that each pod has every one acknowledged so far.
func (w *Writer) Verify(pods ...string) {
	w.through.T.Helper()
	w.AwaitProgress()
	w.Find(w.through, w.Acked(), pods...)
}

// Find checks that each pod of any ensemble has the given writes.
func (w *Writer) Find(z ZooKeeper, writes []int, pods ...string) {
	z.T.Helper()
	require.NotEmpty(z.T, writes)
	require.NotEmpty(z.T, pods)
	for _, pod := range pods {
		session := z.Client("pod/" + pod)
		_, err := session.Sync(w.path)
		require.NoError(z.T, err, pod)
		children, _, err := session.Children(w.path)
		require.NoError(z.T, err, pod)
		session.Close()
		present := map[string]bool{}
		for _, child := range children {
			present[child] = true
		}
		for _, n := range writes {
			require.True(z.T, present[strconv.Itoa(n)], "%s has lost write %d of %d", pod, n, len(writes))
		}
	}
}
