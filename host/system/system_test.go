package system

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host"
)

// The test binary also plays the commands that the tests run.
func TestMain(m *testing.M) {
	switch os.Args[min(1, len(os.Args)-1)] {
	case "echo":
		_, _ = io.Copy(os.Stdout, os.Stdin)
		fmt.Fprint(os.Stderr, os.Args[2])
		os.Exit(3)
	case "parent":
		child := exec.Command(os.Args[0], "child", os.Args[2])
		child.Stdout = os.Stdout
		_ = child.Run()
	case "child": // It lives until it is killed, or the test hangs up.
		if conn, err := net.Dial("tcp", os.Args[2]); err == nil {
			_, _ = io.Copy(io.Discard, conn)
		}
	default:
		os.Exit(m.Run())
	}
}

// run returns what a program prints. It has this binary's path as self.
func run(ctx context.Context, t *testing.T, stdin, source string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	program, err := host.Compile("main.gw", func(string) ([]byte, error) { return []byte("param self: str\n" + source), nil })
	if err != nil {
		return "", err
	}
	var out strings.Builder
	job, err := program.Start(host.Options{Stdout: &out, System: Local(strings.NewReader(stdin)), Params: map[string]string{"self": self}})
	if err != nil {
		return "", err
	}
	t.Cleanup(job.Close)
	err = job.Run(ctx)
	return out.String(), err
}

func expect(t *testing.T, stdin, source, want string) {
	t.Helper()
	if got, err := run(t.Context(), t, stdin, source); got != want || err != nil {
		t.Errorf("error %v, output:\n%s\nwant:\n%s", err, got, want)
	}
}

func TestEnvironmentInputAndCommands(t *testing.T) {
	t.Setenv("GODWIT_TEST_SET", "é")
	expect(t, "\ufeffone\r\ntwo", `
print(os.env("GODWIT_TEST_SET"), os.env("GODWIT_TEST_UNSET"), os.env("GODWIT_TEST_UNSET", "d"))
print(os.input("? "), os.input(), os.input())
print(os.run([self, "echo", "$HOME; *"], input="in"))
try { os.run(["godwit-test-absent -l"]) } catch e { print(e.kind, "no shell" in e.message) }
try { os.run([]) } catch e { print(e.kind) }
try { os.run([self], timeout=0) } catch e { print(e.kind) }
`, "é nil d\n? one two nil\ncompleted(code=3, stdout=\"in\", stderr=\"$HOME; *\")\nio true\nvalue\nvalue\n")
}

func TestAStoppedCommandTakesItsChildrenAlong(t *testing.T) {
	for name, source := range map[string]string{
		"timeout": `try { os.run([self, "parent", %q], timeout=2) } catch e { print(e.kind) }`,
		"cancel": `let t = spawn os.run([self, "parent", %q])
			sleep(2); task.cancel(t)
			try { await t } catch e { print(e.kind) }`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
			if err != nil {
				t.Fatal(err)
			}
			defer listener.Close() //nolint:errcheck // The test is over.
			expect(t, "", fmt.Sprintf(source, listener.Addr()), map[string]string{"timeout": "timeout\n", "cancel": "task\n"}[name])
			_ = listener.SetDeadline(time.Now().Add(10 * time.Second))
			conn, err := listener.Accept()
			if err != nil {
				t.Fatal("the child never started:", err)
			}
			defer conn.Close() //nolint:errcheck // The test is over.
			_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
			if _, err := conn.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
				t.Error("the child lives on")
			}
		})
	}
}

func TestHTTP(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			<-r.Context().Done()
			return
		}
		w.Header().Set("X-Seen", r.Method+" "+r.Header.Get("Content-Type")+r.Header.Get("X-Mine"))
		w.WriteHeader(http.StatusTeapot)
		_, _ = io.Copy(w, r.Body)
	}))
	defer server.Close()
	expect(t, "", fmt.Sprintf(`let url = %q
let got = http.get(url, headers={"x-mine": "m"})
print(got.status, got.headers["x-seen"])
got = http.post(url, "[1]")
print(got.body, got.headers["x-seen"], http.request("PUT", url, bytes([255])).data.hex())
try { http.get(url + "/slow", timeout=0.05) } catch e { print(e.kind) }
try { http.get("no-scheme") } catch e { print(e.kind) }
`, server.URL), "418 GET m\n[1] POST application/json ff\ntimeout\nvalue\n")
}

func TestHTTPSendsTheHostAndUnpacksTheBody(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text := r.Host + " " + r.Header.Get("Accept-Encoding")
		if !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
			_, _ = io.WriteString(w, text)
			return
		}
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		_, _ = io.WriteString(packed, text)
		_ = packed.Close()
	}))
	defer server.Close()
	expect(t, "", fmt.Sprintf(`for accepted in ["gzip", "br, deflate, gzip", "identity"] {
    print(http.get(%q, headers={"host": "lab.test", "accept-encoding": accepted}).body)
}
`, server.URL), "lab.test gzip\nlab.test gzip\nlab.test identity\n")
}
