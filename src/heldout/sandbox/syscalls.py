"""The seccomp filter, for what Landlock leaves open."""

import errno
import fcntl
import socket

from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, NE, Arg, SyscallFilter, resolve_syscall
from pyseccomp import Arch as Architecture

_REFUSED = """
    socket connect bind listen io_uring_setup
    ptrace process_vm_readv process_vm_writev process_madvise pidfd_getfd kcmp
    unshare setns mount chroot bpf perf_event_open userfaultfd syslog
    add_key keyctl request_key memfd_create memfd_secret mq_open mq_unlink
    shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl
    inotify_add_watch fanotify_init open_by_handle_at utime utimes futimesat
    setpriority ioprio_set migrate_pages move_pages
"""
# These report success and do nothing, because `shutil.copy` and `subprocess` stop when they fail.
_IGNORED = """
    chmod fchmod fchmodat chown fchown lchown fchownat setsid setpgid
    setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr
"""
# fchmodat2, setxattrat, removexattrat, file_setattr: an older libseccomp lacks their names.
_NEWER_NUMBERS = (452, 463, 466, 469)
_ON_ANOTHER_PROCESS = "prlimit64 sched_setaffinity sched_setscheduler sched_setparam sched_setattr"
_SIGNALS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal"
# Setting a file's flags, attributes, version or verity, and reserving disk space for it.
_FILE_IOCTLS = (0x40086602, 0x401C5820, 0x40087602, 0x40806685, 0x40305828, 0x4030582A, 0x40305839)
_OWNER_IOCTLS = (0x8901, 0x8902)
_F_SETOWN_EX = 15
_LOW_32_BITS = 0xFFFFFFFF


def build_filter(*, allow_signals: bool) -> SyscallFilter:
    """`allow_signals` is for kernels whose Landlock keeps signals inside the sandbox."""
    rules = SyscallFilter(ALLOW)

    def answer(code: int, names: str, *conditions: Arg) -> None:
        for name in names.split():
            if resolve_syscall(Architecture.NATIVE, name) >= 0:
                rules.add_rule(ERRNO(code), name, *conditions)

    def refuse_commands(name: str, *commands: int) -> None:
        for command in commands:
            answer(errno.EPERM, name, Arg(1, MASKED_EQ, _LOW_32_BITS, command))

    answer(errno.EPERM, _REFUSED)
    answer(0, _IGNORED)
    for number in _NEWER_NUMBERS:
        rules.add_rule(ERRNO(errno.ENOSYS), number)
    # By descriptor it is ignored. By path it fails, so that `touch` goes on to make the file.
    answer(0, "utimensat", Arg(1, EQ, 0))
    answer(errno.EPERM, "utimensat", Arg(1, NE, 0))
    answer(errno.EOPNOTSUPP, "fallocate")
    answer(errno.EPERM, _ON_ANOTHER_PROCESS, Arg(0, NE, 0))
    # asyncio needs a stream pair. A datagram pair could send to any named socket.
    answer(errno.EPERM, "socketpair", Arg(0, NE, socket.AF_UNIX))
    for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):
        answer(errno.EPERM, "socketpair", Arg(1, MASKED_EQ, 0xF, kind))
    refuse_commands("ioctl", *_FILE_IOCTLS)
    refuse_commands("fcntl", fcntl.F_SETLEASE, fcntl.F_NOTIFY)
    if not allow_signals:
        answer(errno.EPERM, _SIGNALS)
        refuse_commands("ioctl", *_OWNER_IOCTLS)
        refuse_commands("fcntl", fcntl.F_SETOWN, _F_SETOWN_EX)
    return rules
