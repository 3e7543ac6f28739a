package harness

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Dial connects to "pod/NAME" or "service/NAME". It asks the API for the address, so that no test
// waits out a DNS cache.
func (n *Namespace) Dial(target string, port int) (net.Conn, error) {
	if !InLab {
		return n.forward(target, port)
	}
	address, err := n.Address(target)
	if err != nil {
		return nil, err
	}
	return net.DialTimeout("tcp", net.JoinHostPort(address, strconv.Itoa(port)), time.Second)
}

// Address returns the IP of "pod/NAME" or "service/NAME".
func (n *Namespace) Address(target string) (string, error) {
	if name, ok := strings.CutPrefix(target, "service/"); ok {
		service, err := Kube().CoreV1().Services(n.Name).Get(context.Background(), name, metav1.GetOptions{})
		if err != nil {
			return "", err
		}
		return service.Spec.ClusterIP, nil
	}
	pod, err := Kube().CoreV1().Pods(n.Name).Get(context.Background(), strings.TrimPrefix(target, "pod/"), metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return pod.Status.PodIP, Expect(pod.Status.PodIP != "", "%s has no address yet", target)
}

// forward reaches a cluster whose pods are not routed from here, such as kind's.
func (n *Namespace) forward(target string, port int) (net.Conn, error) {
	command := exec.Command("kubectl", "--kubeconfig", Kubeconfig, "-n", n.Name, "port-forward",
		"--address=127.0.0.1", "--pod-running-timeout=2s", target, fmt.Sprintf(":%d", port))
	stdout, err := command.StdoutPipe()
	if err = errors.Join(err, command.Start()); err != nil {
		return nil, err
	}
	forwarded := tunnel{command: command}
	var local int
	if _, err = fmt.Fscanf(bufio.NewReader(stdout), "Forwarding from 127.0.0.1:%d", &local); err == nil {
		go func() { _, _ = io.Copy(io.Discard, stdout) }()
		forwarded.Conn, err = net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", local))
	}
	if err != nil {
		forwarded.stop()
		return nil, fmt.Errorf("forwarding to %s: %w", target, err)
	}
	return forwarded, nil
}

type tunnel struct {
	net.Conn
	command *exec.Cmd
}

func (t tunnel) stop() {
	_ = t.command.Process.Kill()
	_ = t.command.Wait()
}

func (t tunnel) Close() error {
	defer t.stop()
	return t.Conn.Close()
}

// Ask sends text and returns all that comes back.
func Ask(conn net.Conn, text string) (string, error) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(3 * time.Second))
	if _, err := io.WriteString(conn, text); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(conn)
	return string(answer), err
}
