package membership

import (
	"errors"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-vm/godwit/internal/link"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func vouchedBy(sponsor *link.Identity) *link.Identity {
	id := must(link.NewIdentity())
	id.Voucher = sponsor.Vouch(id.Member())
	return id
}

func TestVouchersLeadBackToATrustedMember(t *testing.T) {
	r := OpenRoster(t.TempDir())
	own := must(r.Identity())
	child := vouchedBy(own)
	grandchild := vouchedBy(child)
	stranger := vouchedBy(must(link.NewIdentity()))
	trusts := r.Policy(own.Member()).Trusts
	if !trusts(grandchild.Member(), grandchild.Voucher) {
		t.Error("a member that joined through another was refused")
	}
	for name, voucher := range map[string]link.Voucher{
		"its own": stranger.Voucher, "none": nil, "a stolen": child.Voucher, "a cut": own.Vouch(stranger.Member())[:95],
	} {
		if trusts(stranger.Member(), voucher) {
			t.Errorf("a stranger got in with %s voucher", name)
		}
	}

	must(r.Merge(Member{Key: grandchild.Member()}, Member{Key: child.Member(), Revoked: true}))
	puppet := vouchedBy(child)
	if trusts(child.Member(), child.Voucher) || trusts(puppet.Member(), puppet.Voucher) {
		t.Error("a revoked member got in, or let another in")
	}
	if !trusts(grandchild.Member(), grandchild.Voucher) {
		t.Error("a member was lost with its sponsor")
	}
}

func TestMergingInAnyOrderKeepsARevocation(t *testing.T) {
	key := must(link.NewIdentity()).Member()
	in, out := Member{key, "pi", false}, Member{key, "pi", true}
	for _, order := range [][]Member{{in, out}, {out, in}} {
		r := OpenRoster(t.TempDir())
		if !must(r.Merge(order...)) || must(r.Merge(order...)) {
			t.Error("it should be news once")
		}
		if got := must(r.Records()); !reflect.DeepEqual(got, []Member{out}) {
			t.Errorf("%v gave %v", order, got)
		}
	}
}

func TestATicketWorksOnceAndForTenMinutes(t *testing.T) {
	r, now := OpenRoster(t.TempDir()), time.Now()
	secret := must(r.Issue(link.Member{1}, now))
	var redeemed atomic.Int32
	var group sync.WaitGroup
	for range 16 {
		group.Go(func() {
			if r.Redeem(secret, now.Add(TicketLife-time.Second)) == nil {
				redeemed.Add(1)
			}
		})
	}
	if group.Wait(); redeemed.Load() != 1 || r.hasTickets() {
		t.Errorf("it was redeemed %d times", redeemed.Load())
	}
	if err := r.Redeem(must(r.Issue(link.Member{1}, now)), now.Add(TicketLife+time.Second)); !errors.Is(err, ErrSpent) {
		t.Errorf("an old ticket gave %v", err)
	}
}

func TestTicketText(t *testing.T) {
	ticket := Ticket{Secret{1, 2}, link.Member{3}, []string{"desk.example.org:7700", "[2001:db8::1]:7700"}}
	text := ticket.String()
	if got, err := ParseTicket(` "` + strings.ToUpper(text[:30]) + "\n" + text[30:] + "\"\r\n"); err != nil || !reflect.DeepEqual(got, ticket) {
		t.Errorf("got %v, %v", got, err)
	}
	for cut := range len(text) - 1 {
		if _, err := ParseTicket(text[:cut]); err == nil {
			t.Errorf("the first %d characters were accepted", cut)
		}
	}
}
