"""Keeping a worker's signals among its own processes, where Landlock cannot.

A seccomp filter cannot tell whose process a number is. So it holds each such call, and asks here.
"""

import contextlib
import ctypes
import errno
import os
import select
import socket
import struct

from heldout.sandbox import libc

# From linux/seccomp.h. A question is: its id, who asks, and the call's first argument.
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_QUESTION, _ANSWER = struct.Struct("=QI20xi44x"), struct.Struct("=QqiI")


class SignalReferee:
    """It lives in the workers' parent, which calls `answer` whenever it is ready to be read."""

    def __init__(self) -> None:
        self._inbox, self._outbox = socket.socketpair()
        self._listeners: set[int] = set()
        self._events = select.epoll()
        self._events.register(self._inbox, select.EPOLLIN)

    def fileno(self) -> int:
        return self._events.fileno()

    def hand_over(self, listener: int) -> None:
        """In a worker, with the descriptor on which its filter asks."""
        socket.send_fds(self._outbox, [b"."], [listener])
        os.close(listener)

    def close(self) -> None:
        """A worker must do this too, or it could answer for the others."""
        for own in (self._events, self._inbox, self._outbox):
            own.close()
        while self._listeners:
            os.close(self._listeners.pop())

    def answer(self) -> None:
        for descriptor, event in self._events.poll(0):
            if descriptor == self._inbox.fileno():
                for listener in socket.recv_fds(self._inbox, 1, 1)[1]:
                    self._listeners.add(listener)
                    self._events.register(listener, select.EPOLLIN)
            elif event & select.EPOLLIN:
                # Whoever asked may have been killed since.
                with contextlib.suppress(OSError):
                    _judge(descriptor)
            elif event & select.EPOLLHUP:
                self._events.unregister(descriptor)
                self._listeners.remove(descriptor)
                os.close(descriptor)


def _judge(listener: int) -> None:
    question = ctypes.create_string_buffer(_QUESTION.size)
    libc.call("ioctl", listener, _RECEIVE, question)
    name, sender, target = _QUESTION.unpack(question)
    try:
        # No process of a worker can leave its group. Zero and below name groups.
        group = os.getpgid(sender)
        is_own = target in (0, -group) or (target > 0 and os.getpgid(target) == group)
        refusal = 0 if is_own else errno.EPERM
    except ProcessLookupError:
        refusal = errno.ESRCH
    libc.call(
        "ioctl", listener, _SEND, _ANSWER.pack(name, 0, -refusal, 0 if refusal else _CONTINUE)
    )
