"""Tests a switch from outside, with raw sockets and Python's standard library alone.

Interfaces a, b and c are cabled to its ports. Every step waits for a frame that
proves the one before has been dealt with, so nothing depends on timing.

    tester.py queue KMIN KMAX PMAX PAUSE_AT RESUME_AT    (depths in frames of 1000 bytes)
    tester.py relay
"""
import math
import random
import socket
import struct
import sys

ETH_P_ALL, SOL_PACKET, PACKET_AUXDATA, VLAN_VALID, SO_RCVBUFFORCE = 3, 263, 8, 16, 33
PAUSE_MAC = bytes.fromhex("0180c2000001")
LENGTH = 996  # 1000 with the FCS
ECT0, CE = 2, 3
random.seed(1)


def check(ok, *why):
    if not ok:
        sys.exit(" ".join(map(str, why)))


class Port:
    def __init__(self, name):
        self.mac = b"\x02\0\0\0\0" + name.encode()
        self.socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
        self.socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 26)
        self.socket.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
        self.socket.bind((name, ETH_P_ALL))
        self.socket.settimeout(30)
        self.send = self.socket.send

    def receive(self):
        frame, control, _, _ = self.socket.recvmsg(2000, 64)
        status, tag = struct.unpack_from("I12xH", control[0][2])
        if status & VLAN_VALID:  # the kernel has taken the tag out
            frame = frame[:12] + struct.pack("!HH", 0x8100, tag) + frame[12:]
        return frame

    def pfc(self, quanta):
        return PAUSE_MAC + self.mac + struct.pack("!HHH8H", 0x8808, 0x0101, 1 << 3, 0, 0, 0, quanta, 0, 0, 0, 0) + bytes(26)

    def sync(self, other):
        """Sends other a frame on priority 0, and returns what it got before that."""
        token = other.mac + self.mac + b"\x88\xb5" + random.randbytes(46)
        self.send(token)
        return list(iter(other.receive, token))


def checksum(header):
    total = sum(struct.unpack("!10H", header))
    while total >> 16:
        total = (total & 0xFFFF) + (total >> 16)
    return struct.pack("!H", ~total & 0xFFFF)


def roce(source, to):
    """A random RDMA WRITE Middle on DSCP 26: as sent, and as it must look with CE."""
    six, tagged = random.random() < 0.3, random.random() < 0.3
    ether = to.mac + source.mac + (b"\x81\x00\x60\x07" if tagged else b"") + (b"\x86\xdd" if six else b"\x08\x00")
    size = LENGTH - len(ether) - (40 if six else 20)
    udp = struct.pack("!HHH", random.randrange(49152, 65536), 4791, size) + random.randbytes(2) + b"\x07\x00"
    udp += random.randbytes(size - len(udp))
    addresses, label, ttl = random.randbytes(32), random.getrandbits(16), random.randrange(1, 256)

    def ip(ecn):
        if six:
            return struct.pack("!IHBB", 6 << 28 | (26 << 2 | ecn) << 20 | label, size, 17, ttl) + addresses
        start = struct.pack("!BBHHHBB", 0x45, 26 << 2 | ecn, 20 + size, label, 0x4000, ttl, 17)
        return start + checksum(start + bytes(2) + addresses[:8]) + addresses[:8]

    return ether + ip(ECT0) + udp, ether + ip(CE) + udp


def pause_times(frames):
    """The quanta for priority 3 in frames that must all be PFC for it alone."""
    for f in frames:
        check(f[:6] == PAUSE_MAC and f[12:18] == bytes.fromhex("880801010008") and len(f) == 60, "not PFC for priority 3:", f.hex())
    return [struct.unpack_from("!H", f, 24)[0] for f in frames]


def queue(kmin, kmax, pmax, pause_at, resume_at):
    a, b, c = Port("a"), Port("b"), Port("c")
    for source, to in (a, b), (b, a), (c, a), (a, c), (a, b):
        source.sync(to)  # the switch learns the addresses, and floods no more
    marks = []

    def heard_by_a(*paused):
        """Renews the pauses, lets the switch finish with all that was sent, and returns what it told a."""
        for port in paused:
            port.send(port.pfc(0xFFFF))
        for port in b, c:
            check(not a.sync(port), "a paused port sent data")
        return pause_times(b.sync(a) + c.sync(a))

    def drain(port, frames):
        port.send(port.pfc(0))
        for i, (plain, marked) in enumerate(frames):
            got = port.receive()
            check(got in (plain, marked), "frame", i, "was changed or lost:\n", plain.hex(), "\n", got.hex())
            marks.append((len(frames) - 1 - i, got == marked))

    # The frames for c stay behind, so that the ingress holds an exact amount once b's have gone.
    for behind in resume_at + 1, resume_at, 0, 0, 0:
        frames = [roce(a, c if i < behind else b) for i in range(pause_at + 100)]
        heard_by_a(b, c)
        for plain, _ in frames[:pause_at]:
            a.send(plain)
        check(heard_by_a(b, c) == [], "paused at or below pause_at")
        a.send(frames[pause_at][0])
        check(set(heard_by_a(b, c)) == {0xFFFF}, "no pause one frame above pause_at")
        for plain, _ in frames[pause_at + 1:]:
            a.send(plain)
        check(0 not in heard_by_a(b, c), "resumed while full")
        drain(b, frames[behind:])
        resumed = 0 in heard_by_a(c)
        check(resumed == (behind <= resume_at), "with", behind, "frames left, resumed is", resumed)
        drain(c, frames[:behind])
        check(resumed or 0 in heard_by_a(), "never resumed")

    check(not any(m for depth, m in marks if depth <= kmin), "a mark at or below kmin")
    check(all(m for depth, m in marks if depth > kmax), "no mark above kmax")
    step = int(kmax - kmin) // 4
    for low in range(int(kmin), int(kmax), step):
        seen = [(pmax * (depth - kmin) / (kmax - kmin), m) for depth, m in marks if low < depth <= low + step]
        wanted, got = sum(p for p, _ in seen), sum(m for _, m in seen)
        deviation = math.sqrt(sum(p * (1 - p) for p, _ in seen))
        print(f"{low}-{low + step} KB: {got} of {len(seen)} marked, {wanted:.0f} +- {deviation:.0f} expected")
        check(abs(got - wanted) <= 4 * deviation, "that is off the curve")
    print("marks", sum(m for _, m in marks))


def relay():
    a, b = Port("a"), Port("b")
    for source, to in (a, b), (b, a):
        pause = source.pfc(0xFFFF)[:-26] + random.randbytes(26)
        source.send(pause)
        check(to.receive() == pause, "the pause was changed")
        data, _ = roce(to, source)
        to.send(data)
        check(to.sync(source) == [data], "the switch obeyed the pause")


if sys.argv[1] == "relay":
    relay()
else:
    queue(*(float(x) if "." in x else int(x) for x in sys.argv[2:]))
