package netdev

import (
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// lingering is how long the XDP program of a process that has died may stay on.
// The kernel drops a process's locks first, and then frees what it held, in turn.
const lingering = 2 * time.Second

// ReadOriginal looks at an interface of the calling thread's namespace.
func ReadOriginal(name string) (Original, error) {
	link, err := findLink(name)
	if err != nil {
		return Original{}, err
	}
	attrs := link.Attrs()
	o := Original{Name: name, Namespace: inodeOf(threadNamespace), Index: attrs.Index, MAC: attrs.HardwareAddr.String(), Down: attrs.Flags&net.FlagUp == 0}
	active, err := activeFeatures(attrs.Index)
	for _, feature := range harmfulFeatures {
		if active[feature] {
			o.Offloads = append(o.Offloads, feature)
		}
	}
	return o, err
}

// inodeOf is zero for a namespace that cannot be seen.
func inodeOf(path string) uint64 {
	var info unix.Stat_t
	if unix.Stat(path, &info) != nil {
		return 0
	}
	return info.Ino
}

// Restore puts the interface back, in whichever namespace, if it is the same one
// and no XDP program has it since. It reports whether that changed anything.
func (o Original) Restore() (changed bool, err error) {
	var ns *Namespace
	if inodeOf(threadNamespace) != o.Namespace {
		if ns, _ = searchNamespaces(func(path string, _ *os.File) bool { return inodeOf(path) == o.Namespace }); ns == nil {
			return false, nil
		}
		defer ns.Close()
	}
	err = ns.Do(func() (err error) {
		changed, err = o.restore()
		return err
	})
	if err != nil {
		return false, explain(fmt.Errorf("%s: put back as it was: %w", o.Name, err), capNetAdmin)
	}
	return changed, nil
}

func (o Original) restore() (changed bool, err error) {
	for deadline := time.Now().Add(lingering); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		link, err := netlink.LinkByIndex(o.Index)
		if err != nil || link.Attrs().HardwareAddr.String() != o.MAC {
			return false, nil
		}
		active, err := activeFeatures(o.Index)
		if err != nil {
			return false, err
		}
		on := map[string]bool{}
		for _, feature := range o.Offloads {
			if !active[feature] {
				on[feature] = true
			}
		}
		lower := o.Down && link.Attrs().Flags&net.FlagUp != 0
		switch {
		case len(on) == 0 && !lower:
			return false, nil
		case hasProgram(link):
			continue
		case len(on) > 0:
			err = setFeatures(o.Index, on)
		}
		if lower {
			err = errors.Join(err, netlink.LinkSetDown(link))
		}
		return true, err
	}
	return false, nil
}
