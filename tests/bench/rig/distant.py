"""A PostgreSQL that nodes reach through relay.py."""

import contextlib
import sys

from rig import relay
from rig.node import Node
from rig.postgres import Postgres
from rig.process import environment, free_port, is_listening, require


class DistantPostgres(Postgres):
    """A round trip to it takes `milliseconds` more, but only within `far_away`.

    Outside that it answers at once, so that setting a scenario up takes little time.
    """

    def __init__(self, stage, milliseconds):
        super().__init__(stage)
        self.stage, self.milliseconds = stage, milliseconds
        folder, self.relay_port = stage.folder("relay"), free_port()
        self.panel = relay.Panel.open(folder / "panel")
        command = [sys.executable, relay.__file__, self.relay_port, self.port, "panel"]
        self.relay = stage.start(
            command, folder, environment(), lambda: is_listening(self.relay_port)
        )

    def node(self, upstream, database, **options):
        return Node(self.stage, upstream, ledger=self.url(database, self.relay_port), **options)

    @contextlib.contextmanager
    def far_away(self):
        """Gives figures, which at the end have the round trips and their real mean delay, in ms."""
        panel, figures = self.panel, {}
        panel.delay = self.milliseconds / 1000
        panel.round_trips = panel.replies = panel.held = 0
        try:
            yield figures
            require(panel.replies > 0, "nothing went through the relay")
            figures.update(trips=panel.round_trips, delay=panel.held / panel.replies * 1000)
        finally:
            panel.delay = 0


class FarAway:
    """A contestant that is measured with its database at a distance."""

    def __init__(self, server, contestant):
        self.server, self.contestant = server, contestant

    def warm_up(self):
        self.contestant.warm_up()

    def measure(self, seconds):
        with self.server.far_away() as figures:
            figures.update(self.contestant.measure(seconds))
        return figures
