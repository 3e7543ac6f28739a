package harness

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience bounds every wait in a test. It is no measure of speed.
const Patience = 4 * time.Minute

// Eventually polls until check passes.
func Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(200 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			require.FailNow(t, "gave up waiting until "+what, err)
		}
	}
}

// Throughout fails as soon as check does within the period.
func Throughout(t testing.TB, period time.Duration, what string, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(period); time.Now().Before(deadline); time.Sleep(500 * time.Millisecond) {
		require.NoError(t, check(), what)
	}
}

// Expect turns a condition into an error, for polling.
func Expect(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}
