// Package family lets a child process be killed together with all that it has started.
package family
