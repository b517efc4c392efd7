"""Run a command with no network but a loopback of its own: `offline.py COMMAND...`. It needs no root."""

import ctypes
import errno
import fcntl
import os
import platform
import socket
import struct
import sys
from pathlib import Path

_NEW_USER, _NEW_NETWORK = 0x10000000, 0x40000000
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_NO_NEW_PRIVILEGES, _SET_SECCOMP, _FILTER = 38, 22, 2
_SOCKET_CALLS = {"x86_64": 41, "aarch64": 198}
_LOAD, _IF_EQUAL, _RETURN, _ALLOW, _FAIL = 0x20, 0x15, 0x06, 0x7FFF0000, 0x50000


def leave_network(libc: ctypes.CDLL) -> None:
    """Enter a namespace. Where the machine allows one and no rights in it, its loopback stays down."""
    user, group = os.getuid(), os.getgid()
    if libc.unshare(_NEW_NETWORK):
        if libc.unshare(_NEW_USER | _NEW_NETWORK):
            raise OSError("no namespace")
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            Path("/proc/self", name).write_text(text)
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def forbid_sockets(libc: ctypes.CDLL) -> None:
    """Have the kernel refuse all but Unix sockets. Containers and Ubuntu allow this, and no namespace."""
    program = [
        (_LOAD, 0, 0, 0),  # the call's number
        (_IF_EQUAL, 0, 3, _SOCKET_CALLS[platform.machine()]),
        (_LOAD, 0, 0, 16),  # its first argument
        (_IF_EQUAL, 1, 0, socket.AF_UNIX),
        (_RETURN, 0, 0, _FAIL | errno.ENETDOWN),
        (_RETURN, 0, 0, _ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
    head, zero = struct.pack("HP", len(program), ctypes.addressof(code)), ctypes.c_ulong(0)
    if libc.prctl(_NO_NEW_PRIVILEGES, 1, zero, zero, zero) or libc.prctl(_SET_SECCOMP, _FILTER, head):
        sys.exit("error: This machine allows neither a network namespace nor seccomp. Use another.")


if __name__ == "__main__":
    try:
        leave_network(ctypes.CDLL(None))
    except OSError:
        forbid_sockets(ctypes.CDLL(None))
    os.execv(sys.argv[1], sys.argv[1:])
