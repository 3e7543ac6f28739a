package soak

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pulumistateful/pulumi-stateful/tests/harness"
)

// A register is a znode's version and value.
type register struct {
	version int32
	value   int64
}

// A request reads a register, or sets it provided that it is at a version.
type request struct {
	path  string
	write bool
	register
}

type outcome int

const (
	done outcome = iota
	refused
	// The connection was lost, so the write may take effect at any later time.
	unknown
)

type response struct {
	outcome
	register
}

var model = porcupine.Model{
	Partition: func(history []porcupine.Operation) (parts [][]porcupine.Operation) {
		byPath := map[string][]porcupine.Operation{}
		for _, op := range history {
			path := op.Input.(request).path
			byPath[path] = append(byPath[path], op)
		}
		for _, part := range byPath {
			parts = append(parts, part)
		}
		return parts
	},
	Init: func() any { return register{} },
	Step: func(state, input, output any) (bool, any) {
		now, asked, got := state.(register), input.(request), output.(response)
		switch {
		case !asked.write:
			return got.register == now, now
		case asked.version != now.version:
			return got.outcome != done, now
		default:
			return got.outcome != refused, register{now.version + 1, asked.value}
		}
	},
}

// A history is what several clients asked and were told.
type history struct {
	began  time.Time
	values atomic.Int64
	mutex  sync.Mutex
	ops    []porcupine.Operation
	// lost holds the writes of unknown outcome.
	lost []porcupine.Operation
}

func (h *history) now() int64 { return int64(time.Since(h.began)) }

func (h *history) add(to *[]porcupine.Operation, call int64, asked request, got response) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	*to = append(*to, porcupine.Operation{Input: asked, Call: call, Output: got, Return: h.now()})
}

// read first makes a write, because ZooKeeper's sync alone does not rule out a deposed leader.
func (h *history) read(session *zk.Conn, path string) (register, error) {
	call := h.now()
	if _, err := session.Set(path+"-barrier", nil, -1); err != nil {
		return register{}, err
	}
	data, stat, err := session.Get(path)
	if err != nil {
		return register{}, err
	}
	value, _ := strconv.ParseInt(string(data), 10, 64)
	h.add(&h.ops, call, request{path: path}, response{done, register{stat.Version, value}})
	return register{stat.Version, value}, nil
}

func (h *history) swap(session *zk.Conn, path string, version int32) error {
	asked, call := request{path, true, register{version, h.values.Add(1)}}, h.now()
	_, err := session.Set(path, fmt.Append(nil, asked.value), version)
	switch {
	case err == nil:
		h.add(&h.ops, call, asked, response{outcome: done})
	case errors.Is(err, zk.ErrBadVersion):
		h.add(&h.ops, call, asked, response{outcome: refused})
		return nil
	default:
		h.add(&h.lost, call, asked, response{outcome: unknown})
	}
	return err
}

// check leaves out each lost write that another is known to have beaten to its version. It can
// have had no effect, and would double the search.
func (h *history) check() porcupine.CheckResult {
	winners := map[request]int64{}
	for _, op := range h.ops {
		if asked, got := op.Input.(request), op.Output.(response); !asked.write {
			winners[request{path: asked.path, register: register{version: got.version - 1}}] = got.value
		} else if got.outcome == done {
			winners[request{path: asked.path, register: register{version: asked.version}}] = asked.value
		}
	}
	ops := h.ops
	for _, op := range h.lost {
		asked := op.Input.(request)
		if winner, known := winners[request{path: asked.path, register: register{version: asked.version}}]; !known || winner == asked.value {
			op.Return = math.MaxInt64
			ops = append(ops, op)
		}
	}
	return porcupine.CheckOperationsTimeout(model, ops, 10*time.Minute)
}

var registers = []string{"/app/a", "/app/b", "/app/c"}

// record runs clients that read and swap the registers, until the returned function is called.
func record(z harness.ZooKeeper, clients int, seed uint64) (stop func() *history) {
	for _, path := range registers {
		z.Put(path, "0")
		z.Put(path+"-barrier", "")
	}
	h := &history{began: time.Now()}
	var stopping atomic.Bool
	var running sync.WaitGroup
	for client := range clients {
		running.Go(func() {
			random := rand.New(rand.NewPCG(seed, uint64(client)))
			for ; !stopping.Load(); time.Sleep(200 * time.Millisecond) {
				session, err := z.Connect(z.Service())
				for ; err == nil && !stopping.Load(); time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond) {
					var seen register
					path := registers[random.IntN(len(registers))]
					if seen, err = h.read(session, path); err == nil {
						err = h.swap(session, path, seen.version)
					}
				}
				if session != nil {
					go session.Close()
				}
			}
		})
	}
	stop = sync.OnceValue(func() *history {
		stopping.Store(true)
		running.Wait()
		return h
	})
	z.T.Cleanup(func() { stop() })
	return stop
}

func TestTheCheckerCatchesALostWriteAndASplitBrain(t *testing.T) {
	check := func(steps ...func(*history)) porcupine.CheckResult {
		h := &history{began: time.Now()}
		for _, step := range steps {
			time.Sleep(time.Microsecond)
			step(h)
		}
		return h.check()
	}
	write := func(version int32, value int64, result outcome) func(*history) {
		return func(h *history) {
			list := map[bool]*[]porcupine.Operation{false: &h.ops, true: &h.lost}[result == unknown]
			h.add(list, h.now(), request{"/a", true, register{version, value}}, response{outcome: result})
		}
	}
	read := func(version int32, value int64) func(*history) {
		return func(h *history) {
			h.add(&h.ops, h.now(), request{path: "/a"}, response{done, register{version, value}})
		}
	}
	assert.Equal(t, porcupine.Ok, check(write(0, 7, done), write(0, 8, refused), read(1, 7)))
	assert.Equal(t, porcupine.Ok, check(write(0, 7, unknown), read(0, 0), read(1, 7)))
	assert.Equal(t, porcupine.Ok, check(write(0, 7, unknown), write(0, 8, done), read(1, 8)))
	assert.Equal(t, porcupine.Illegal, check(write(0, 7, done), read(0, 0)), "an acknowledged write is lost")
	assert.Equal(t, porcupine.Illegal, check(write(0, 7, done), write(0, 8, done)), "two leaders accept one version")
	assert.Equal(t, porcupine.Illegal, check(write(0, 7, unknown), read(1, 7), write(0, 8, done)), "a write that was seen is lost")
}

// The ensemble really loses writes here: a person puts an old copy of its only disk back.
func TestTheCheckerCatchesARealLoss(t *testing.T) {
	needSoak(t)
	e := harness.NewEnsemble(t, "replicas: 1, clients: {app: digest}")
	e.Up()
	app := e.As("app")
	stop := record(app, 2, 1)
	e.Exec("zk-0", "cp -a /data/stateful /data/old")
	settle := func() {
		before, err := app.Get(registers[0])
		require.NoError(t, err)
		harness.Eventually(t, "a register changes", func() error {
			now, _ := app.Get(registers[0])
			return harness.Expect(now != before, "not yet")
		})
	}
	settle()
	settle()
	e.Exec("zk-0", "kill -STOP $(cat /stateful/run/jvm) && rm -r /data/stateful && mv /data/old /data/stateful")
	e.DeletePods("zk-0")
	settle()
	assert.Equal(t, porcupine.Illegal, stop().check())
}
