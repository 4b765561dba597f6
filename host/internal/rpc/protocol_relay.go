package rpc

// The requests that lead a connection through a third host. Each is answered by
// Done, after which the talk carries that connection's packets both ways.
const (
	Relay  Kind = "relay"  // To the third: lead this to the host whose ID is Host.
	Tunnel Kind = "tunnel" // From the third to that host.
)
