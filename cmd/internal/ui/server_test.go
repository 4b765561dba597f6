package ui

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyTheLinksOwnerGetsIn(t *testing.T) {
	s, err := Listen(cluster.Open(t.TempDir()), "localhost:0")
	must(t, err)
	go func() { _ = s.Serve(t.Context()) }()
	own, token := s.listener.Addr().String(), "?token="+s.token
	for _, c := range []struct {
		method, path, host, origin string
		want                       int
	}{
		{"GET", "/" + token, own, "", 200},
		{"GET", "/api/overview" + token, own, "http://" + own, 200},
		{"GET", "/" + token, "localhost:9000", "", 200}, // Through a tunnel.
		{"GET", "/page/app.js", own, "", 200},
		{"GET", "/", own, "", 401},
		{"GET", "/api/overview", own, "", 401},
		{"GET", "/api/overview?token=", own, "", 401},
		{"POST", "/api/kill?job=last&token=wrong", own, "", 401},
		{"GET", "/" + token, "other.invalid", "", 403},
		{"GET", "/page/app.js", "127.0.0.1.other.invalid:80", "", 403},
		{"POST", "/api/kill" + token, own, "http://other.invalid", 403},
		{"POST", "/api/kill" + token, own, "http://127.0.0.1:1", 403},
		{"POST", "/api/kill" + token, own, "null", 403},
		{"GET", "/api/kill" + token, own, "", 405},
		{"GET", "/page/..%2fserver.go", own, "", 404},
		{"POST", "/api/drain" + token + "&host=none", own, "", 422},
	} {
		request, err := http.NewRequestWithContext(t.Context(), c.method, "http://"+own+c.path, nil)
		must(t, err)
		request.Host = c.host
		request.Header.Set("Origin", c.origin)
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		must(t, response.Body.Close())
		if response.StatusCode != c.want || response.Header.Get("Content-Security-Policy") != policy {
			t.Errorf("%+v: got %s with %v", c, response.Status, response.Header)
		}
	}
}

func TestARefusalReachesThePageWithItsHint(t *testing.T) {
	refuse := func(*http.Request) (string, error) { return "", hint.Errorf("no such host").Suggest("start one") }
	answer := httptest.NewRecorder()
	answering(refuse).ServeHTTP(answer, nil)
	if got := answer.Body.String(); answer.Code != http.StatusUnprocessableEntity || got != `{"text":"no such host","hint":"start one"}` {
		t.Errorf("got %d with %s", answer.Code, got)
	}
}

func TestItListensOnlyOnLoopback(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "other.invalid:80", "7800"} {
		if _, err := Listen(nil, address); err == nil || !strings.Contains(err.Error(), "not an address on loopback") {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestThePageNamesNoOtherSite(t *testing.T) {
	names, err := fs.Glob(files, "page/*")
	must(t, err)
	for _, name := range names {
		data, err := files.ReadFile(name)
		must(t, err)
		for _, address := range regexp.MustCompile(`https?://[^"'\s]*`).FindAllString(string(data), -1) {
			if address != "http://www.w3.org/2000/svg" { // A namespace, which is never fetched.
				t.Errorf("%s names %s", name, address)
			}
		}
	}
}

func TestAHugeJobIsSentAPageAtATime(t *testing.T) {
	tasks := make([]taskLine, 100_000)
	for i := range tasks {
		tasks[i].TaskStatus = cluster.TaskStatus{ID: fmt.Sprint("sim/", i), Host: []string{"north", "South"}[i%2], State: "running"}
	}
	if p := pageOf("", 1<<30, "", tasks); p.Matched != len(tasks) || len(p.Tasks) != pageSize || p.Tasks[pageSize-1].ID != "sim/99999" {
		t.Errorf("past the end: %+v", p)
	}
	if p := pageOf("south SIM/9999", 0, "", tasks); p.Matched != 6 || p.Tasks[1].ID != "sim/99991" {
		t.Errorf("filtered: %+v", p)
	}
	if p := pageOf("none", 50, "", tasks); p.Matched+p.Offset+len(p.Tasks) != 0 {
		t.Errorf("no match: %+v", p)
	}
}

func TestTheTimelinePrefersTheChosenTaskAndThoseThatMoved(t *testing.T) {
	var history cluster.History
	for i := 1; i <= 12; i++ {
		history.Stays = append(history.Stays, cluster.Stay{Task: fmt.Sprint("sim/", i), Host: "home"})
	}
	history.Stays = append(history.Stays, cluster.Stay{Task: "sim/10", Host: "north"}, cluster.Stay{Task: "sim/10", Host: "south"})
	got := timelineOf(history, "sim/9", 3)
	var lanes []string
	for _, lane := range got.Lanes {
		lanes = append(lanes, lane[0].Task)
	}
	if !slices.Equal(lanes, []string{"sim/1", "sim/9", "sim/10"}) || got.Hidden != 9 || len(got.Moves) != 2 || got.Moves[0].Left != "north" {
		t.Errorf("got %+v", got)
	}
}

func TestOutputIsSentOnceAndItsTailIsKept(t *testing.T) {
	var out tail
	write := func(stderr bool, text string) {
		_, err := io.WriteString(stream{&out, stderr}, text)
		must(t, err)
	}
	write(false, "one")
	write(true, "two")
	if v := out.since(0, 2); len(v.Pieces) != 2 || string(v.Pieces[0].Bytes) != "e" || !v.Pieces[1].Stderr || v.End != 6 {
		t.Errorf("got %+v", v)
	}
	if v := out.since(0, 0); string(v.Pieces[0].Bytes) != "one" || len(out.since(0, 6).Pieces) != 0 {
		t.Errorf("got %+v", v)
	}
	write(false, strings.Repeat("x", tailSize-1))
	if v := out.since(0, 2); v.Start != 5 || string(v.Pieces[0].Bytes) != "o" || len(v.Pieces[1].Bytes) != tailSize-1 {
		t.Errorf("it starts at %d with %q", v.Start, v.Pieces[0].Bytes)
	}
}

func TestAReadingOutlastsSilenceAndErrors(t *testing.T) {
	answers, later := make(chan error, 1), time.Now().Add(time.Hour)
	r := reading[int]{read: func() (int, error) { return 7, <-answers }}
	r.begin()
	answers <- nil
	first := r.await(later)
	r.expire()
	r.begin()
	if s := r.await(time.Now()); s != first || s.value != 7 {
		t.Errorf("during silence: %+v", s)
	}
	answers <- io.EOF
	if s := r.await(later); s.value != 7 || !s.at.Equal(first.at) || !errors.Is(s.err, io.EOF) {
		t.Errorf("after an error: %+v", s)
	}
}
