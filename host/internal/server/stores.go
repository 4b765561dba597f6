package server

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/custody"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/store"
)

func storePath(c *rpc.Cluster, host string) string {
	return filepath.Join(c.Folder, "hosts", strings.ReplaceAll(host, ".", "%2E"))
}

// openStore opens that of one of this folder's hosts.
func openStore(c *rpc.Cluster, host string, damaged func(string)) (*store.Store, []store.Record, error) {
	return store.Open(storePath(c, host), store.Owner{Host: host, MemberOf: func(other string) string {
		for _, contact := range c.Known() {
			if contact.Name == other && other != host {
				return contact.Member.String()
			}
		}
		return c.Self()
	}}, damaged)
}

// hostsWithStores names the hosts that have ever run with this folder.
func hostsWithStores(c *rpc.Cluster) (hosts []string) {
	stores, _ := os.ReadDir(storePath(c, "")) // With no folder to read there are none.
	for _, s := range stores {
		hosts = append(hosts, strings.ReplaceAll(s.Name(), "%2E", "."))
	}
	return hosts
}

// StoreWith names one of this folder's hosts whose store has a job, or gives "".
func StoreWith(c *rpc.Cluster, job string) string {
	for _, host := range hostsWithStores(c) {
		if store.Has(storePath(c, host), job) {
			return host
		}
	}
	return ""
}

// Forget does the work of cluster.Cluster.Forget.
func Forget(c *rpc.Cluster, host string) (kept []string, err error) {
	identity, err := c.Identity()
	if err != nil {
		return nil, err
	}
	path := storePath(c, host)
	if _, err := os.Stat(path); err == nil && host != "" {
		held, records, err := openStore(c, host, func(string) {})
		if err != nil { // Above all, if the host is running after all.
			return nil, err
		}
		for _, record := range records {
			if record.Role == custody.Leader { // Another host has the rest.
				kept = append(kept, record.Name)
			}
		}
		err = held.Close()
		if err == nil && len(kept) == 0 {
			err = os.RemoveAll(path)
		}
		if err != nil {
			return kept, err
		}
	}
	c.Directory.ForgetHost(host)
	c.Book.Forget(identity.Member(), host)
	return kept, nil
}
