"""Ports that are chosen before their server starts, or that outlast its restart."""

import socket


def reserve_port():
    """A socket that holds a port on loopback, so that the kernel gives it to no other program.

    A server that sets SO_REUSEADDR can still listen there.
    """
    reservation = socket.socket()
    reservation.bind(("127.0.0.1", 0))
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    return reservation
