// Package capture writes pcapng files, and reads pcap and pcapng files down to
// the frame that matters, through whatever link header or tunnel wraps it.
package capture

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"

	"rocelab/dataplane/units"
)

// InjectedSuffix ends the names of the interfaces on which check-nic records its
// own frames. A file that has one holds only a sample of the hosts' data.
const InjectedSuffix = " injected"

// Writer writes Ethernet frames as pcapng. The same frames give the same bytes
// on any host.
type Writer struct {
	ng *pcapgo.NgWriter
}

// NewWriter starts a file with one interface for each name.
func NewWriter(w io.Writer, interfaces []string) (*Writer, error) {
	if len(interfaces) == 0 {
		return nil, errors.New("a capture needs at least one interface")
	}
	describe := func(name string) pcapgo.NgInterface {
		return pcapgo.NgInterface{Name: name, LinkType: layers.LinkTypeEthernet, TimestampResolution: 9}
	}
	ng, err := pcapgo.NewNgWriterInterface(w, describe(interfaces[0]),
		pcapgo.NgWriterOptions{SectionInfo: pcapgo.NgSectionInfo{Application: "rocelab"}})
	if err != nil {
		return nil, err
	}
	for _, name := range interfaces[1:] {
		if _, err := ng.AddInterface(describe(name)); err != nil {
			return nil, err
		}
	}
	return &Writer{ng}, nil
}

// Write adds a frame, without FCS, on the interface with that index. The time
// is rounded down to a nanosecond, and time zero is the Unix epoch.
func (w *Writer) Write(iface int, at units.Time, frame []byte) error {
	return w.WriteFirst(iface, at, frame, len(frame))
}

// WriteFirst adds the first bytes of a frame of that length.
func (w *Writer) WriteFirst(iface int, at units.Time, frame []byte, length int) error {
	if at < 0 {
		return fmt.Errorf("a capture cannot hold a frame at %v, before time zero", at)
	}
	return w.WriteAt(iface, Stamp(at.Duration()), frame, length)
}

// WriteAt is WriteFirst for a time that units.Time could not hold.
func (w *Writer) WriteAt(iface int, at Stamp, frame []byte, length int) error {
	return w.ng.WritePacket(gopacket.CaptureInfo{
		Timestamp:      time.Unix(0, int64(at)),
		CaptureLength:  len(frame),
		Length:         length,
		InterfaceIndex: iface,
	}, frame)
}

// Flush writes out what is buffered. The file is whole after any Flush.
func (w *Writer) Flush() error { return w.ng.Flush() }
