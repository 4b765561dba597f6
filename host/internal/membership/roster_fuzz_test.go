package membership

import (
	"reflect"
	"testing"
)

func FuzzTicket(f *testing.F) {
	f.Add(Ticket{Addresses: []string{"desk:7700", "[::1]:1"}}.String(), "pi4:7700")
	f.Add(" godwit1\r\n", "")
	f.Fuzz(func(t *testing.T, text, address string) {
		// The second has a sound checksum, so that its address gets to the parser.
		for _, text := range []string{text, Ticket{Addresses: []string{address}}.String()} {
			ticket, err := ParseTicket(text)
			if err != nil {
				continue
			}
			if again, err := ParseTicket(ticket.String()); err != nil || !reflect.DeepEqual(again, ticket) {
				t.Errorf("%+v came back as %+v, error %v", ticket, again, err)
			}
		}
	})
}
