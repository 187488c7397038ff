"""How a run tells whoever started it what it is doing."""


class Watcher:
    """Hears everything, and shows nothing. Any thread may call it."""

    def stage(self, name: str) -> None:
        """A stage begins."""

    def progress(self, done: int, total: int) -> None:
        """The stage has finished some of its current batch of jobs."""

    def say(self, message: str) -> None:
        """Something about this run that is not part of its results, such as why it is waiting."""
