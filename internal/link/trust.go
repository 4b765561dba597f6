package link

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"iter"
	"math/big"
	"slices"
	"time"
)

// A Policy says with whom an endpoint talks. Its functions are called from
// many goroutines, and again and again while a connection lasts.
type Policy struct {
	Trusts func(Member, Voucher) bool
	// ExpectsNewcomers, if not nil, says whether a stranger may show a ticket now.
	ExpectsNewcomers func() bool
}

// A Voucher shows who let a member in, who let that one in, and so on. With it
// a newcomer is recognised by members that were away when it joined.
//
// Each link is a sponsor's key, then its signature of the key before it.
type Voucher []byte

const (
	linkSize     = ed25519.PublicKeySize + ed25519.SignatureSize
	longestChain = 16
	// vouchContext keeps a voucher's signature from being taken for any other.
	vouchContext = "godwit member\x00"
)

// Vouch returns the voucher for a member that this one lets in.
func (id *Identity) Vouch(newcomer Member) Voucher {
	sponsor := id.Member()
	chain := slices.Concat(sponsor[:], ed25519.Sign(id.key, append([]byte(vouchContext), newcomer[:]...)), id.Voucher)
	return chain[:min(len(chain), longestChain*linkSize)]
}

// Sponsors yields the members that vouch for holder, nearest first, for as long
// as the signatures are good.
func (v Voucher) Sponsors(holder Member) iter.Seq[Member] {
	return func(yield func(Member) bool) {
		vouched := holder
		for link := range slices.Chunk(v[:min(len(v)/linkSize, longestChain)*linkSize], linkSize) {
			sponsor, signature := Member(link), link[ed25519.PublicKeySize:]
			if !ed25519.Verify(sponsor[:], append([]byte(vouchContext), vouched[:]...), signature) || !yield(sponsor) {
				return
			}
			vouched = sponsor
		}
	}
}

// tlsConfig serves both sides of a connection. The certificate only carries the
// key and the voucher: names and dates are not looked at, so a wrong clock does no harm.
func (id *Identity) tlsConfig(policy Policy) (*tls.Config, error) {
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		NotBefore:    time.Unix(0, 0),
		NotAfter:     time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
		SubjectKeyId: id.Voucher, // The one standard field for free-form bytes.
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, id.key.Public(), id.key)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		Certificates:           []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: id.key}},
		MinVersion:             tls.VersionTLS13,
		SessionTicketsDisabled: true,
		ClientAuth:             tls.RequireAnyClientCert,
		// There is no authority to ask. TLS still proves that the peer holds
		// the key it shows, and VerifyConnection decides about that key.
		InsecureSkipVerify: true,
		VerifyConnection:   verifier(policy.Trusts),
	}, nil
}

func verifier(trusts func(Member, Voucher) bool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		if member, voucher, ok := credentials(state); ok && trusts(member, voucher) {
			return nil
		}
		return ErrStranger
	}
}

func credentials(state tls.ConnectionState) (Member, Voucher, bool) {
	if len(state.PeerCertificates) > 0 {
		certificate := state.PeerCertificates[0]
		if key, ok := certificate.PublicKey.(ed25519.PublicKey); ok {
			return Member(key), certificate.SubjectKeyId, true
		}
	}
	return Member{}, nil, false
}

// listening is the configuration for taking connections, from newcomers too.
func (e *Endpoint) listening() *tls.Config {
	config := e.tls.Clone()
	config.NextProtos = []string{e.named(memberProtocol), e.named(joinProtocol)}
	config.GetConfigForClient = e.answerOtherRelease
	newcomers := verifier(func(Member, Voucher) bool { return e.policy.ExpectsNewcomers != nil && e.policy.ExpectsNewcomers() })
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if state.NegotiatedProtocol == e.named(joinProtocol) {
			return newcomers(state)
		}
		return e.tls.VerifyConnection(state)
	}
	return config
}

// visiting is the configuration of a newcomer, who knows only its host's key.
func (e *Endpoint) visiting(host Member) *tls.Config {
	config := e.tls.Clone()
	config.NextProtos = []string{e.named(joinProtocol)}
	config.VerifyConnection = verifier(func(m Member, _ Voucher) bool { return m == host })
	return config
}

// calling is the configuration with which a member dials.
func (e *Endpoint) calling() *tls.Config {
	config := e.tls.Clone()
	config.NextProtos = []string{e.named(memberProtocol)}
	return config
}
