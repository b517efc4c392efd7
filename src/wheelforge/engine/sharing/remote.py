"""One build's dealings with the remote cache. Whatever goes wrong there is a note, never a failure."""

import contextlib
import tempfile
import time
from collections.abc import Iterator, Sequence
from typing import IO

from wheelforge.engine.context import Context, Event
from wheelforge.engine.schedule import is_sound, pending
from wheelforge.engine.sharing import entries, is_compiled, tie_to_this_machine
from wheelforge.engine.sharing.server import Server, ServerError, TooLarge
from wheelforge.engine.step import Step, in_order


class RemoteCache:
    def __init__(self, context: Context) -> None:
        assert context.settings.remote_cache
        self._server = Server(context.settings.remote_cache)
        self._cache, self._observer, self._outcome = context.cache, context.observer, context.outcome
        self._reachable = True
        self._served: dict[str, bool] = {}  # by key, for those that were asked for

    def close(self) -> None:
        self._server.close()

    def pull(self, goals: Sequence[Step]) -> None:
        """Download what the cache lacks, goals first, so that a step that arrives spares its needs."""
        pending(goals, self._cache, self._outcome.notes, self._obtain)

    def push(self, proved: Sequence[Step]) -> None:
        """Upload what the server lacks of all that led to these steps."""
        for step in filter(is_compiled, in_order(proved)):
            try:
                if self._reachable and self._cache.has(step.key) and not self._is_there(step):
                    self._upload(step)
            except TooLarge as error:
                self._note(f"did not take {step.title}: {error}. Check the server's size limits.")
            except (ServerError, OSError) as error:
                self._note(f"took no more uploads: {error}. Other machines will compile those steps again.")
                return

    def _obtain(self, step: Step) -> bool:
        if not (self._reachable and is_compiled(step)):
            return False
        self._served[step.key] = False
        try:
            self._served[step.key] = self._download(step)
        except (entries.BadEntries, OSError) as error:
            self._note(f"has a copy of {step.title} that was not used: {error}.")
        except ServerError as error:
            self._reachable = False  # so that it costs one wait, and not one for each step
            self._note(f"was left out of this build: {error}. Check the server and `remote-cache`.")
        return self._served[step.key]

    def _download(self, step: Step) -> bool:
        if not (blob := self._server.find(step.key)):
            return False
        with self._transfer(step, "from") as file:
            if not self._server.get(blob, file):
                raise entries.BadEntries("the server has dropped its files")
            with self._cache.lock(step.key):
                if not self._cache.has(step.key):  # another build may have made it meanwhile
                    entries.EntryFile(file).add_to(self._cache, step.key)
        return True

    def _is_there(self, step: Step) -> bool:
        if step.key in self._served:
            return self._served[step.key]
        with contextlib.suppress(entries.BadEntries):
            return bool(self._server.find(step.key))
        return False

    def _upload(self, step: Step) -> None:
        if not is_sound(step, self._cache, self._outcome.notes):
            return
        if tie := tie_to_this_machine(step, self._cache):
            self._outcome.notes.append(tie)
            return
        with self._transfer(step, "to") as file:
            entries.write(file, self._cache, [step.key])
            self._server.put(step.key, file)

    @contextlib.contextmanager
    def _transfer(self, step: Step, way: str) -> Iterator[IO[bytes]]:
        title, started = f"{step.title} {way} the remote cache", time.monotonic()
        self._observer(Event(step.phase, title, "running"))
        try:
            with tempfile.TemporaryFile(dir=self._cache.work) as file:
                yield file
        except Exception:
            self._observer(Event(step.phase, title, "failed"))
            raise
        finally:
            self._outcome.spend("remote", time.monotonic() - started)
        self._observer(Event(step.phase, title, "done"))

    def _note(self, text: str) -> None:
        self._outcome.notes.append(f"The remote cache {self._server.url} {text}")
