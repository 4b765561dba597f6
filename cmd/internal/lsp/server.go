// Package lsp is the language server: it answers an editor's questions about Godwit files.
//
// Checking a program takes milliseconds, so each request checks it afresh, and
// requests are answered one at a time, in the order in which they came.
package lsp

import (
	"context"
	"errors"
	"fmt"
	"io"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
)

// Options say where the server runs.
type Options struct {
	Version string
	// Cache is a folder for a copy of the library's source, so that an editor can open a built-in's definition.
	Cache string
	// Log gets a line for each message that cannot be handled.
	Log io.Writer
}

// ErrNoShutdown says that the editor told the server to exit without shutting it down first.
var ErrNoShutdown = errors.New("the editor sent exit before shutdown")

type server struct {
	protocol.UnimplementedServer
	options   Options
	client    protocol.Client
	documents map[uri.URI]*document
	library   string // The folder in Cache for this build's library.

	started, stopped bool
	exit             chan error
}

// Serve speaks the protocol until the editor sends exit, or closes the connection.
func Serve(ctx context.Context, editor io.ReadWriteCloser, options Options) error {
	conn := jsonrpc2.NewConn(jsonrpc2.NewHeaderStream(editor), jsonrpc2.WithCodec(codec{}))
	s := &server{options: options, client: protocol.ClientDispatcher(conn), documents: map[uri.URI]*document{},
		library: libraryFolder(options.Cache), exit: make(chan error, 1)}
	conn.Go(ctx, s.guard(protocol.ServerHandler(s, jsonrpc2.MethodNotFoundHandler)))
	select {
	case err := <-s.exit:
		return err
	case <-conn.Done():
		if len(s.exit) > 0 {
			return <-s.exit
		}
		return conn.Err()
	}
}

// codec is the protocol's own, which NewServer would pair with handlers that run in no set order.
type codec struct{}

func (codec) Marshal(v any) ([]byte, error)      { return protocol.Marshal(v) }
func (codec) Unmarshal(data []byte, v any) error { return protocol.Unmarshal(data, v) }

// guard keeps the order of the life cycle, and keeps one bad message from ending the session.
func (s *server) guard(next jsonrpc2.Handler) jsonrpc2.Handler {
	return func(ctx context.Context, req *jsonrpc2.Request) (result any, err error) {
		defer func() {
			if fault := recover(); fault != nil {
				err = jsonrpc2.Errorf(jsonrpc2.InternalError, "internal error: %v", fault)
			}
			if err != nil && !req.IsCall() {
				_, _ = fmt.Fprintf(s.options.Log, "godwit: ignored %q: %v\n", req.Method(), err)
				err = nil
			}
		}()
		switch method := req.Method(); {
		case method == protocol.MethodCancelRequest: // It has been answered already.
			return nil, nil
		case method == protocol.MethodExit:
		case !s.started && method != protocol.MethodInitialize:
			return nil, jsonrpc2.NewError(jsonrpc2.Code(protocol.ErrorCodesServerNotInitialized), "initialize must come first")
		case s.stopped:
			return nil, jsonrpc2.NewError(jsonrpc2.InvalidRequest, "the server has been shut down")
		}
		return next(ctx, req)
	}
}

func (s *server) Initialize(context.Context, *protocol.InitializeParams) (*protocol.InitializeResult, error) {
	s.started = true
	yes := protocol.Boolean(true)
	return &protocol.InitializeResult{
		ServerInfo: protocol.ServerInfo{Name: "godwit", Version: protocol.NewOptional(s.options.Version)},
		Capabilities: protocol.ServerCapabilities{
			TextDocumentSync:           &protocol.TextDocumentSyncOptions{OpenClose: new(true), Change: new(protocol.TextDocumentSyncKindFull), Save: yes},
			CompletionProvider:         &protocol.CompletionOptions{TriggerCharacters: []string{"."}},
			SignatureHelpProvider:      &protocol.SignatureHelpOptions{TriggerCharacters: []string{"(", ","}},
			HoverProvider:              yes,
			DefinitionProvider:         yes,
			ReferencesProvider:         yes,
			DocumentSymbolProvider:     yes,
			DocumentFormattingProvider: yes,
		},
	}, nil
}

func (s *server) Shutdown(context.Context) error {
	s.stopped = true
	return nil
}

func (s *server) Exit(context.Context) error {
	outcome := ErrNoShutdown
	if s.stopped {
		outcome = nil
	}
	select {
	case s.exit <- outcome:
	default:
	}
	return nil
}

func (s *server) DidOpen(ctx context.Context, p *protocol.DidOpenTextDocumentParams) error {
	d := &document{uri: p.TextDocument.URI, version: p.TextDocument.Version}
	d.setText(p.TextDocument.Text)
	s.documents[d.uri] = d
	return s.diagnoseAll(ctx, d)
}

func (s *server) DidChange(ctx context.Context, p *protocol.DidChangeTextDocumentParams) error {
	d, err := s.document(p.TextDocument.URI)
	if err != nil {
		return err
	}
	d.version = p.TextDocument.Version
	for _, change := range p.ContentChanges {
		switch change := change.(type) {
		case *protocol.TextDocumentContentChangeWholeDocument:
			d.setText(change.Text)
		case *protocol.TextDocumentContentChangePartial:
			text := d.file.Text
			d.setText(text[:offsetOf(text, change.Range.Start)] + change.Text + text[offsetOf(text, change.Range.End):])
		}
	}
	return s.diagnoseAll(ctx, d)
}

func (s *server) DidSave(ctx context.Context, _ *protocol.DidSaveTextDocumentParams) error {
	return s.diagnoseAll(ctx, nil)
}

func (s *server) DidChangeWatchedFiles(ctx context.Context, _ *protocol.DidChangeWatchedFilesParams) error {
	return s.diagnoseAll(ctx, nil)
}

func (s *server) DidClose(ctx context.Context, p *protocol.DidCloseTextDocumentParams) error {
	delete(s.documents, p.TextDocument.URI)
	cleared := &protocol.PublishDiagnosticsParams{URI: p.TextDocument.URI, Diagnostics: []protocol.Diagnostic{}}
	return errors.Join(s.client.PublishDiagnostics(ctx, cleared), s.diagnoseAll(ctx, nil))
}
