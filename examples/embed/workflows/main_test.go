package main

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestOrdersSurviveRestarts(t *testing.T) {
	dir := t.TempDir()
	for _, exchange := range [][2]string{
		{"/orders/a?item=tea&count=40", "Is 160 for 40 of tea all right?"},
		{"/orders/b?item=kettle&count=9", "Is 315 for 9 of kettle all right?"},
		{"/orders/a?item=tea&count=1", "that order is under way"},
		{"/orders/c?item=cake&count=1", `we do not sell "cake"`},
		{"/orders/a/yes", "Has the tea been sent?"},
		{"/orders/b/no", "refused"},
		{"/orders/a/no", "Has the tea been sent?"},
		{"/orders/a/yes", "sent, for 160"},
		{"/orders/a/yes", "no such order is waiting"},
	} {
		restarted, err := newService(dir)
		if err != nil {
			t.Fatal(err)
		}
		reply := httptest.NewRecorder()
		restarted.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, exchange[0], nil))
		if got := reply.Body.String(); got != exchange[1]+"\n" {
			t.Errorf("%s gives %q, want %q", exchange[0], got, exchange[1])
		}
	}
}
