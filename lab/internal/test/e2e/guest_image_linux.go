package e2e

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
)

var (
	//go:embed guest/image.sh
	imageScript string
	//go:embed guest/init
	guestInit string
	//go:embed guest/rig
	rigScript string
)

// Kernel is a series of Linux that Debian 12 ships.
type Kernel string

// The kernels that a guest can boot.
const (
	Linux61  Kernel = "6.1"
	Linux612 Kernel = "6.12"
)

// guestImages gives the folder with a kernel and its initramfs.
var guestImages = map[Kernel]func() (string, error){
	Linux61:  sync.OnceValues(func() (string, error) { return guestImage("linux-image-amd64") }),
	Linux612: sync.OnceValues(func() (string, error) { return guestImage("linux-image-6.12-amd64") }),
}

// guestImage builds an image on first use, and again when its recipe changes or the metapackage names another kernel.
func guestImage(metapackage string) (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	depends, _ := exec.Command("apt-cache", "depends", metapackage).Output()
	kernel := string(regexp.MustCompile(`linux-image-\d+\.\d+\.\S+`).Find(depends))
	if kernel == "" {
		return "", fmt.Errorf("apt knows no %s; run 'apt-get update' on Debian 12, with its security updates among the sources", metapackage)
	}
	recipe := sha256.Sum256([]byte(kernel + imageScript + guestInit))
	image := filepath.Join(root, ".cache", fmt.Sprintf("guest-%x", recipe[:4]))
	if _, err := os.Stat(image); err == nil {
		return image, nil
	}
	if err := os.MkdirAll(filepath.Dir(image), 0o755); err != nil {
		return "", err
	}
	work, err := os.MkdirTemp(filepath.Dir(image), "building-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	if err := os.WriteFile(filepath.Join(work, "init"), []byte(guestInit), 0o755); err != nil {
		return "", err
	}
	cmd := exec.Command("sh", "-c", imageScript, "image.sh", kernel)
	cmd.Dir = work
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the guest image of %s: %w\n%s", kernel, err, out)
	}
	// If another package's test got there first, its image is as good.
	if err := os.Rename(work, image); err != nil && !os.IsExist(err) {
		return "", err
	}
	return image, nil
}

// rigInitrd is an image's initramfs with rocelab and rig added. Linux unpacks archives that follow one another.
func rigInitrd(t testing.TB, image, binary string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", `mkdir bin; install rig bin/; install "$1" bin/rocelab
		{ cat "$0/initrd.cpio"; find bin | "$0/busybox" cpio -o -H newc; } >initrd.cpio`, image, binary)
	cmd.Dir = t.TempDir()
	Check(t, os.WriteFile(filepath.Join(cmd.Dir, "rig"), []byte(rigScript), 0o644))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("add %s to the guest image: %v\n%s", binary, err, out)
	}
	return filepath.Join(cmd.Dir, "initrd.cpio")
}

// rigTaps lead from a rig's two ends to hosts outside the guest. QEMU makes them.
var rigTaps = []string{"west", "east"}

// rigCables is QEMU's arguments for the taps, and for four NICs of each model. A hub with two of them is a cable.
// rig finds them by the last two bytes of their MACs, which are the model and the end.
func rigCables() (args []string) {
	for model, device := range []string{"virtio-net-pci", "e1000"} {
		for end := range 4 {
			args = append(args,
				"-netdev", fmt.Sprintf("hubport,id=n%d%d,hubid=%d", model, end, 2*model+end/2),
				"-device", fmt.Sprintf("%s,netdev=n%d%d,romfile=,mac=02:00:00:00:%02[2]x:%02[3]x", device, model, end))
		}
	}
	for i, tap := range rigTaps {
		args = append(args,
			"-netdev", fmt.Sprintf("tap,id=%s,ifname=%[1]s,script=no,downscript=no,vhost=off,vnet_hdr=off", tap),
			"-device", fmt.Sprintf("virtio-net-pci,netdev=%s,romfile=,mac=02:00:00:00:ff:%02x", tap, i+1))
	}
	return args
}
