package link

import (
	"crypto/tls"
	"fmt"
	"strconv"
	"strings"
)

// Protocol changes when two releases can no longer talk to each other.
const Protocol = 2

// The names that TLS negotiates. A dialer offers a member's or a newcomer's, with its
// number, and the last two, of which a listener with another number picks one and
// then ends the handshake. Every release must keep that much.
const (
	memberProtocol = "godwit/"
	joinProtocol   = "godwit-join/"
	dialerIsOlder  = "godwit-upgrade-dialer"
	dialerIsNewer  = "godwit-upgrade-listener"
)

func (e *Endpoint) named(protocol string) string { return protocol + strconv.Itoa(e.protocol) }

// answerOtherRelease returns how to answer a dialer of another release, and nil for any other.
func (e *Endpoint) answerOtherRelease(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	verdict := ""
	for _, name := range hello.SupportedProtos {
		_, number, _ := strings.Cut(name, "/")
		switch theirs, err := strconv.Atoi(number); {
		case err != nil:
		case theirs == e.protocol:
			return nil, nil
		case theirs < e.protocol:
			verdict = dialerIsOlder
		default:
			verdict = dialerIsNewer
		}
	}
	if verdict == "" {
		return nil, nil
	}
	config := e.tls.Clone()
	config.NextProtos, config.VerifyConnection = []string{verdict}, func(tls.ConnectionState) error { return ErrIncompatible }
	return config, nil
}

// askingRelease returns a dialer's configuration that puts in mismatch which side is too old.
func askingRelease(config *tls.Config, mismatch chan<- error) *tls.Config {
	asking := config.Clone()
	asking.NextProtos = []string{config.NextProtos[0], dialerIsOlder, dialerIsNewer}
	asking.VerifyConnection = func(state tls.ConnectionState) error {
		switch state.NegotiatedProtocol {
		case dialerIsOlder:
			mismatch <- fmt.Errorf("%w: it is newer, so upgrade godwit on this machine", ErrIncompatible)
		case dialerIsNewer:
			mismatch <- fmt.Errorf("%w: it is older, so upgrade godwit on that machine", ErrIncompatible)
		default:
			return config.VerifyConnection(state)
		}
		return ErrIncompatible
	}
	return asking
}
