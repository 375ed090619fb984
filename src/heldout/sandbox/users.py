"""Confining without Landlock, as root: each worker becomes a user that nobody else is."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

import psutil

from heldout.sandbox import libc
from heldout.sandbox.scratch import entries_in

# Below 65536, which is all that a rootless container has.
_USERS = range(50_000, 60_000)
# Workers that start together have ids that are close, and must not step onto each other's user.
_STRIDE = 3_571
_NEW_MOUNTS = 0x20000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 1, 1 << 5, 1 << 12, 1 << 14, 1 << 18
_SET_DUMPABLE = 4
_SHARED_PLACES = ("*", "dev/*", "run/*", "tmp/*", "var/*", "var/*/*")


def enter_view(readable: list[Path], links: set[Path], scratch: Path) -> None:
    """Leaves the process only these paths. It takes the right to mount, which containers lack."""
    folder, view = Path.cwd(), scratch / "view"
    libc.call("unshare", _NEW_MOUNTS)
    _mount("none", Path("/"), _RECURSIVE | _PRIVATE)
    view.mkdir()
    libc.call("mount", b"tmpfs", bytes(view), b"tmpfs", 0, b"mode=711")
    # The folders above a path can be passed through, but not listed.
    mask = os.umask(0o066)

    def place_of(path: Path) -> Path:
        place = view / path.relative_to("/")
        place.parent.mkdir(parents=True, exist_ok=True)
        return place

    def show(path: Path, flags: int) -> Path:
        if not (place := place_of(path)).exists():
            place.mkdir() if path.is_dir() else place.touch()
        _mount(path, place, _BIND | flags)
        return place

    # Without what is mounted below it, so without /dev/shm.
    _mount("none", show(Path("/dev"), 0), _REMOUNT | _BIND | _READ_ONLY)
    for path in filter(Path.exists, [Path("/proc"), *readable]):
        _mount("none", show(path, _RECURSIVE), _REMOUNT | _BIND | _READ_ONLY)
    show(scratch, 0)
    for link in links:
        with contextlib.suppress(FileExistsError):
            place_of(link).symlink_to(link.resolve())
    os.umask(mask)
    os.chroot(view)
    os.chdir(folder)


def become_own_user(scratch: Path) -> None:
    user = _free_user()
    for path in (str(scratch), *dict(entries_in(scratch))):
        os.chown(path, user, user, follow_symlinks=False)
    os.setgroups([])
    os.setresgid(user, user, user)
    os.setresuid(user, user, user)
    # Changing user has closed its own /proc folder to it.
    libc.call("prctl", _SET_DUMPABLE, 1, 0, 0, 0)


@contextlib.contextmanager
def as_user_of(pid: int) -> Iterator[None]:
    """In a container, even root may look into a process only as that process's user."""
    user = _user_of(pid) if psutil.LINUX and os.geteuid() == 0 else 0
    calls = ("setfsgid", "setfsuid") if user else ()
    before = {name: libc.call(name, user) for name in calls}
    try:
        yield
    finally:
        for name, own in before.items():
            libc.call(name, own)


def shared_folders() -> list[Path]:
    """Those, in the usual places, in which every user may write."""
    found = []
    for path in (path for pattern in _SHARED_PLACES for path in Path("/").glob(pattern)):
        with contextlib.suppress(OSError):
            if stat.S_ISDIR(mode := path.lstat().st_mode) and mode & stat.S_IWOTH:
                found.append(path.resolve())
    return sorted(set(found))


def _free_user() -> int:
    import pwd

    running = set(map(_user_of, psutil.pids()))
    for step in range(len(_USERS)):
        user = _USERS[(os.getpid() + step * _STRIDE) % len(_USERS)]
        try:
            pwd.getpwuid(user)
        except KeyError:
            if user not in running:
                return user
    raise OSError(f"every user id from {_USERS[0]} to {_USERS[-1]} is taken")


def _user_of(pid: int) -> int:
    try:
        return Path(f"/proc/{pid}").stat().st_uid
    except OSError:
        return 0


def _mount(source: Path | str, place: Path, flags: int) -> None:
    libc.call("mount", os.fsencode(source), bytes(place), None, flags, None)
