"""The seccomp filter that keeps sandboxed code to one process.

The kernel does not apply RLIMIT_NPROC to root, and the memory limit is per process. Refusing to fork holds for every
user, and makes the memory limit a total.
"""

import errno
import struct

_AUDIT_ARCH = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
MACHINES = tuple(_AUDIT_ARCH)

# Each call's number on the machines above, in order.
_CLONE = (56, 220)
_REFUSED = {
    # Starting a process, or slipping out of reach of the kill at the end.
    "fork": (57, None),
    "vfork": (58, None),
    "prctl": (157, 167),
    "setpgid": (109, 154),
    "setsid": (112, 157),
    # Memory that is not counted as address space.
    "memfd_create": (319, 279),
    "mq_open": (240, 180),
    "msgget": (68, 186),
    "semget": (64, 190),
    "sendmmsg": (307, 269),
    "sendmsg": (46, 211),
    "shmget": (29, 194),
    # Parts of the kernel that namespaces do not fence off, or that give back privileges.
    "add_key": (248, 217),
    "bpf": (321, 280),
    "keyctl": (250, 219),
    "mount": (165, 40),
    "perf_event_open": (298, 241),
    "ptrace": (101, 117),
    "request_key": (249, 218),
    "setns": (308, 268),
    "socket": (41, 198),
    "syslog": (103, 116),
    "unshare": (272, 97),
    "userfaultfd": (323, 282),
}
# clone3, io_uring and all that is newer are reported as absent, and the C library falls back on the older calls.
_FIRST_RECENT_CALL = 424
_CLONE_THREAD = 0x10000

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER_FIELD, _ARCH_FIELD, _FIRST_ARGUMENT_FIELD = 0, 4, 16
_ALLOW, _FAIL_WITH, _KILL = 0x7FFF0000, 0x00050000, 0x80000000


def seccomp_program(machine: str) -> bytes:
    """Classic BPF. An instruction is an opcode, how many to skip if true, how many if false, and an operand."""
    column = MACHINES.index(machine)
    refuse = (_RETURN, 0, 0, _FAIL_WITH | errno.EPERM)
    program = [
        (_LOAD, 0, 0, _ARCH_FIELD),
        (_IF_EQUAL, 1, 0, _AUDIT_ARCH[machine]),
        (_RETURN, 0, 0, _KILL),
        (_LOAD, 0, 0, _NUMBER_FIELD),
        (_IF_AT_LEAST, 0, 1, _FIRST_RECENT_CALL),
        (_RETURN, 0, 0, _FAIL_WITH | errno.ENOSYS),
    ]
    for numbers in _REFUSED.values():
        if (number := numbers[column]) is not None:
            program += [(_IF_EQUAL, 0, 1, number), refuse]
    program += [
        (_IF_EQUAL, 0, 3, _CLONE[column]),
        (_LOAD, 0, 0, _FIRST_ARGUMENT_FIELD),
        (_IF_ANY_BIT, 1, 0, _CLONE_THREAD),
        refuse,
        (_RETURN, 0, 0, _ALLOW),
    ]
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in program)
