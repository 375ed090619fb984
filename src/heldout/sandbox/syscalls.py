"""The seccomp filter, for what Landlock or a separate user leaves open."""

import errno
import os
import socket

import pyseccomp
from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, NE, NOTIFY, Arg, SyscallFilter, resolve_syscall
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
# These seem not to exist, so callers use older ones. A filter cannot read the flags of clone3 (435)
# or openat2 (437). The others are fchmodat2, setxattrat, removexattrat and file_setattr.
# They go by number, since an older libseccomp lacks their names.
_NEWER_NUMBERS = (435, 437, 452, 463, 466, 469)
_ON_ANOTHER_PROCESS = "prlimit64 sched_setaffinity sched_setscheduler sched_setparam sched_setattr"
_SIGNALS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo"
# Setting a file's flags, attributes, version or verity, and reserving disk space for it.
_FILE_IOCTLS = (0x40086602, 0x401C5820, 0x40087602, 0x40806685, 0x40305828, 0x4030582A, 0x40305839)
_OWNER_IOCTLS = (0x8901, 0x8902)
# F_SETLEASE and F_NOTIFY, then F_SETOWN and F_SETOWN_EX.
_WATCHING_FCNTLS, _OWNER_FCNTLS = (1024, 1026), (8, 15)
_NEW_USER_NAMESPACE = 0x10000000
_SET_DUMPABLE = 4
_ACCESS_MODE = 3
_LOW_32_BITS = 0xFFFFFFFF


def build_filter(*, asks_about_signals: bool, refuses_truncation: bool) -> SyscallFilter:
    """The options make up for what an older Landlock lacks."""
    rules = SyscallFilter(ALLOW)

    def answer(code: int, names: str, *conditions: Arg) -> None:
        for name in names.split():
            if resolve_syscall(Architecture.NATIVE, name) >= 0:
                rules.add_rule(ERRNO(code), name, *conditions)

    def refuse_commands(name: str, *commands: int) -> None:
        for command in commands:
            answer(errno.EPERM, name, Arg(1, MASKED_EQ, _LOW_32_BITS, command))

    def refuse_opening(mask: int, flags: int) -> None:
        answer(errno.EACCES, "open", Arg(1, MASKED_EQ, mask, flags))
        answer(errno.EACCES, "openat", Arg(2, MASKED_EQ, mask, flags))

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
    refuse_commands("fcntl", *_WATCHING_FCNTLS)
    # Every other kind of namespace needs a capability, which only a user namespace would give.
    answer(errno.EPERM, "clone", Arg(0, MASKED_EQ, _NEW_USER_NAMESPACE, _NEW_USER_NAMESPACE))
    # It would hide the worker's open files from its supervisor.
    answer(errno.EPERM, "prctl", Arg(0, MASKED_EQ, _LOW_32_BITS, _SET_DUMPABLE))
    # This mode is neither reading nor writing, so Landlock lets it open any file.
    refuse_opening(_ACCESS_MODE, _ACCESS_MODE)
    if refuses_truncation:
        answer(errno.EACCES, "truncate")
        refuse_opening(_ACCESS_MODE | os.O_TRUNC, os.O_RDONLY | os.O_TRUNC)
    if asks_about_signals:
        for name in _SIGNALS.split():
            rules.add_rule(NOTIFY, name)
        answer(errno.ENOSYS, "pidfd_send_signal")
        refuse_commands("ioctl", *_OWNER_IOCTLS)
        refuse_commands("fcntl", *_OWNER_FCNTLS)
    return rules


def listener_of(loaded: SyscallFilter) -> int:
    """The descriptor on which it asks about signals. pyseccomp has no public way to it."""
    listener: int = pyseccomp._libseccomp.seccomp_notify_fd(loaded._filter)
    return listener
