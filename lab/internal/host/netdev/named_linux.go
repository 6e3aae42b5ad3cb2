package netdev

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// namedDir is where iproute2 keeps the names of namespaces.
const namedDir = "/run/netns"

// OpenNamed holds the namespace that 'ip netns' knows by this name, and reads
// the mark that Publish gave it, if any. Where a process died between the two
// steps of Publish there is a mark and no namespace.
func OpenNamed(name string) (ns *Namespace, mark Mark, err error) {
	file, err := os.OpenFile(filepath.Join(namedDir, name), os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, "", err
	}
	if kind, err := unix.IoctlRetInt(int(file.Fd()), unix.NS_GET_NSTYPE); err != nil || kind != unix.CLONE_NEWNET {
		defer file.Close()
		text, _ := io.ReadAll(io.LimitReader(file, maxMark))
		return nil, markIn(string(text)), nil
	}
	ns = &Namespace{file}
	err = ns.Do(func() error {
		lo, err := netlink.LinkByIndex(loopbackIndex)
		if err == nil {
			mark = markIn(lo.Attrs().Alias)
		}
		return err
	})
	if err != nil {
		ns.Close()
		return nil, "", err
	}
	return ns, mark, nil
}

const loopbackIndex = 1

func markIn(text string) Mark {
	if !strings.HasPrefix(text, markPrefix) {
		return ""
	}
	return Mark(text)
}

// Publish names a namespace for 'ip netns', and fails with fs.ErrExist if the
// name is taken. The name bears the mark from its first instant: as the text of
// its file, and once that is mounted over, as the alias of the loopback.
func (ns *Namespace) Publish(name string, mark Mark) error {
	err := ns.Do(func() error {
		return netlink.LinkSetAlias(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: loopbackIndex}}, string(mark))
	})
	if err == nil {
		err = shareNamedDir()
	}
	path, draft := filepath.Join(namedDir, name), mark.draft()
	if err == nil {
		err = os.WriteFile(draft, []byte(mark), 0o444)
	}
	if err == nil {
		err = os.Link(draft, path)
	}
	_ = os.Remove(draft)
	if err == nil {
		err = unix.Mount(fmt.Sprintf("/proc/self/fd/%d", ns.file.Fd()), path, "", unix.MS_BIND, "")
	}
	if err != nil {
		return explain(fmt.Errorf("name the namespace %s: %w", name, err), capSysAdmin, capNetAdmin, capOverride)
	}
	return nil
}

func (m Mark) draft() string { return filepath.Join(namedDir, ".rocelab-"+m.token()) }

// shareNamedDir makes the folder a shared mount, under the lock that iproute2
// takes. If 'ip netns add' did so later, it would cover the names already there.
func shareNamedDir() error {
	if err := os.MkdirAll(namedDir, 0o755); err != nil {
		return err
	}
	dir, err := os.Open(namedDir)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	share := func() error { return unix.Mount("", namedDir, "", unix.MS_SHARED|unix.MS_REC, "") }
	if err = share(); errors.Is(err, unix.EINVAL) {
		if err = unix.Mount(namedDir, namedDir, "", unix.MS_BIND|unix.MS_REC, ""); err == nil {
			err = share()
		}
	}
	return err
}

// Withdraw removes all that bears the mark under a name: the name itself, or
// in someone else's namespace, our interface. It reports whether the name went.
func Withdraw(name string, mark Mark) (removed bool, err error) {
	defer func() {
		if err != nil {
			err = explain(fmt.Errorf("clear the namespace %s: %w", name, err), capSysAdmin, capNetAdmin, capOverride)
		}
	}()
	_ = os.Remove(mark.draft())
	ns, found, err := OpenNamed(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer ns.Close()
	if found == mark {
		path := filepath.Join(namedDir, name)
		if ns != nil {
			err = unix.Unmount(path, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
		}
		return true, errors.Join(err, os.Remove(path))
	}
	if ns == nil {
		return false, nil
	}
	// The kernel would remove the veth along with its peer, but in its own time.
	return false, ns.Do(func() error {
		links, err := netlink.LinkList()
		for _, link := range links {
			if link.Attrs().Alias == string(mark) {
				if err := netlink.LinkDel(link); err != nil && !errors.Is(err, unix.ENODEV) {
					return err
				}
			}
		}
		return complete(err)
	})
}

// complete accepts a listing during which the kernel's table changed.
func complete(err error) error {
	if errors.Is(err, netlink.ErrDumpInterrupted) {
		return nil
	}
	return err
}
