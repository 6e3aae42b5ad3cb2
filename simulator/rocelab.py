"""Connects a simulation to 'rocelab check-nic --simulator'; see docs/simulator.md.

Times are whole picoseconds of simulated time, and never go back. The calls block,
which is what a cocotb test wants: simulated time stands still until rocelab grants more.
"""

import collections
import socket
import struct
import time

_HELLO, _FRAME, _GRANT, _DONE, _BYE = range(1, 6)
_HEADER = struct.Struct("<IIQ")
_GREETING = b"RLAB" + struct.pack("<I", 1)


class Error(Exception):
    """The test broke off."""


class Link:
    """The cable to rocelab, with its rate_bps and delay_ps."""

    def __init__(self, socket_path, wait=30):
        """Waits that many seconds for rocelab to listen."""
        self._socket = _dial(str(socket_path), time.monotonic() + wait)
        self._in = self._socket.makefile("rb", 1 << 16)
        self._out = bytearray()
        self._frames = collections.deque()
        self._now = self._grant = 0
        self._over = False
        self._say(_HELLO, 0, _GREETING)
        kind, _, body = self._hear()
        if kind != _HELLO or len(body) != 24 or not body.startswith(_GREETING):
            raise Error(f"{socket_path}: the answer is not rocelab's HELLO of version 1")
        self.rate_bps, self.delay_ps = struct.unpack("<QQ", body[8:])

    def advance(self, now):
        """Call this whenever time has moved, before receive and send.

        It blocks until the design may run at that time, and returns False when the test is over.
        """
        if now < self._now:
            raise Error(f"the time went back from {self._now} to {now} ps")
        self._now = round(now)
        # A frame that begins exactly at a grant's time comes with the next grant.
        while not self._over and self._now >= self._grant:
            if self._grant:
                self._say(_DONE, self._grant)
            self._await_grant()
        return not self._over

    def receive(self):
        """Returns the next frame that has begun to arrive, or None."""
        if self._frames and self._frames[0][0] <= self._now:
            return self._frames.popleft()[1]
        return None

    def send(self, frame):
        """Sends a frame whose last bit has just left the design, from its destination MAC on, without the FCS."""
        self._say(_FRAME, self._now, bytes(frame))

    def close(self):
        self._in.close()
        self._socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _await_grant(self):
        kind, at, body = self._hear()
        while kind == _FRAME:
            self._frames.append((at, body))
            kind, at, body = self._hear()
        if kind not in (_GRANT, _BYE):
            raise Error(f"rocelab sent a message of type {kind}, which version 1 does not have")
        self._grant, self._over = at, kind == _BYE

    def _say(self, kind, at, body=b""):
        self._out += _HEADER.pack(kind, len(body), at) + body
        if kind != _FRAME:
            try:
                self._socket.sendall(self._out)
            except ConnectionError:
                pass  # the next read learns why
            self._out.clear()

    def _hear(self):
        kind, size, at = _HEADER.unpack(self._read(_HEADER.size))
        body = self._read(size)
        if kind == _BYE and body:
            raise Error("rocelab broke off: " + body.decode(errors="replace"))
        return kind, at, body

    def _read(self, size):
        try:
            data = self._in.read(size)
        except ConnectionError:
            data = b""
        if len(data) < size:
            raise Error("the connection ended without a BYE: see what rocelab printed")
        return data


def _dial(path, deadline):
    while True:
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(path)
            return connection
        except OSError as error:
            connection.close()
            if not isinstance(error, (FileNotFoundError, ConnectionRefusedError)) or time.monotonic() > deadline:
                raise Error(f"{path}: {error}") from error
        time.sleep(0.01)
