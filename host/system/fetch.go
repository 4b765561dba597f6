package system

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/stdlib"
)

// Fetch makes a request with Go's default client, which heeds HTTPS_PROXY and its like.
func Fetch(ctx context.Context, fetch stdlib.Fetch) (stdlib.Reply, error) {
	request, err := http.NewRequestWithContext(ctx, fetch.Method, fetch.URL, bytes.NewReader(fetch.Body))
	if err != nil || request.URL.Host == "" || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return stdlib.Reply{Kind: "value", Message: fetch.String() + ` cannot be made: it needs a URL like "https://example.org/path", and a method like "GET"`}, nil
	}
	request.Header.Set("User-Agent", "godwit")
	if json.Valid(fetch.Body) {
		request.Header.Set("Content-Type", "application/json")
	}
	for _, header := range fetch.Headers {
		request.Header.Set(header[0], header[1])
	}
	// Go's client sends the field Host, and not the header.
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	// It unpacks a body only if it has chosen the encoding itself, and it chooses gzip.
	if !strings.EqualFold(request.Header.Get("Accept-Encoding"), "identity") {
		request.Header.Del("Accept-Encoding")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return stdlib.Reply{}, errors.New(lastCause(err))
	}
	defer response.Body.Close() //nolint:errcheck // It was only read.
	body := &capture{full: func(error) {}}
	if _, err := io.Copy(body, response.Body); err != nil {
		return stdlib.Reply{}, err
	}
	reply := stdlib.Reply{Code: response.StatusCode, Body: body.data}
	for _, name := range slices.Sorted(maps.Keys(response.Header)) {
		reply.Headers = append(reply.Headers, [2]string{strings.ToLower(name), strings.Join(response.Header[name], ", ")})
	}
	return reply, nil
}
