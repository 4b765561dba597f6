package membership

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/internal/hint"
)

// mostAddresses keeps a card and a ticket short on a machine with many interfaces.
const mostAddresses = 4

// CheckAddress says what is wrong with an address that is meant to be dialled.
func CheckAddress(address string) error {
	name, port, err := net.SplitHostPort(address)
	number, _ := strconv.ParseUint(port, 10, 32)
	ip, _ := netip.ParseAddr(name)
	if err != nil || name == "" || len(address) > 120 || strings.ContainsAny(name, " \t\r\n") || number == 0 || number > 65535 || ip.IsUnspecified() {
		return hint.Errorf("%q is not an address that can be dialled", address).
			Suggest("write a machine and a port, such as desk.example.org:7700 or 192.168.1.20:7700")
	}
	return nil
}

// IsLoopback reports whether an address leads only to the machine that dials it.
func IsLoopback(address string) bool {
	name, _, _ := net.SplitHostPort(address)
	ip, _ := netip.ParseAddr(name)
	return ip.IsLoopback() || name == "localhost"
}

// Reachable returns the addresses that lead to a port bound at an address.
func Reachable(bound string) []string {
	port, err := netip.ParseAddrPort(bound)
	if err != nil || !port.Addr().IsUnspecified() {
		return []string{bound}
	}
	var ips []netip.Addr
	interfaces, _ := net.InterfaceAddrs() // Then only loopback is left.
	for _, address := range interfaces {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			ips = append(ips, prefix.Addr())
		}
	}
	slices.SortStableFunc(ips, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	// Loopback is first because only the same machine is offered it.
	ips = slices.Insert(ips[:min(len(ips), mostAddresses)], 0, netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	addresses := make([]string, len(ips))
	for i, ip := range ips {
		addresses[i] = netip.AddrPortFrom(ip, port.Port()).String()
	}
	return addresses
}
