"""The owner's end of the training process, which lingers for a while so that the next training starts at once."""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from robosight import version
from robosight.errors import Unavailable
from robosight.service.training.messages import TrainEvent, TrainProgress, TrainRequest, TrainResult

_LINGER_SECONDS = 120
_LONGEST_LINE = 1 << 30


class TrainerProcess:
    """Starts the process when it is needed. Only one request may be in hand at a time."""

    def __init__(self, nice: int) -> None:
        self._nice = nice
        self._process: Process | None = None
        self._starting = asyncio.Lock()
        self._dismissal: asyncio.TimerHandle | None = None
        self._busy = False

    async def warm(self) -> Process:
        """Have the process running, and keep it for a while longer."""
        async with self._starting:
            if self._process is None or self._process.returncode is not None:
                self._process = await self._start()
        if self._dismissal:
            self._dismissal.cancel()
        self._dismissal = asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._dismiss)
        return self._process

    async def train(self, request: TrainRequest, progress: Callable[[TrainProgress], None]) -> TrainResult:
        """Have a request carried out. Cancelling this kills the process."""
        self._busy = True
        try:
            process = await self.warm()
            assert process.stdin
            assert process.stdout
            process.stdin.write(f"{request.model_dump_json()}\n".encode())
            while (line := await process.stdout.readline()).endswith(b"\n"):
                event = TrainEvent.model_validate_json(line)
                if event.progress:
                    progress(event.progress)
                    continue
                await self.warm()
                if event.failed:
                    raise event.failed.as_error()
                assert event.finished
                return event.finished
            raise Unavailable(
                f"The training process ended with code {await process.wait()}, perhaps for lack of memory. "
                "The active version still answers. Train again.",
                code="training_died",
            )
        except asyncio.CancelledError:
            await self.stop()
            raise
        finally:
            self._busy = False

    async def stop(self) -> None:
        """End the process now."""
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    def _dismiss(self) -> None:
        if not self._busy and self._process and self._process.stdin:
            self._process.stdin.close()
            self._process = None

    async def _start(self) -> Process:
        # The child runs this very copy of the package, and nothing that lies in the working folder.
        home = str(Path(version.__file__).parent.parent)
        code = f"import sys; sys.path.insert(0, {home!r}); from robosight.service.training.main import main; main()"
        # Ctrl-C and systemd's SIGTERM reach every process. The owner decides, and lets a training in flight finish.
        code = f"import signal as s; s.signal(s.SIGINT, s.SIG_IGN); s.signal(s.SIGTERM, s.SIG_IGN); {code}"
        if sys.platform != "win32":
            # uvloop passes open files on, and a camera among them could then not be opened anew.
            code = f"import os; os.closerange(3, 1 << 16); os.nice({self._nice}); {code}"
        environment = {name: value for name, value in os.environ.items() if not name.startswith("ROBOSIGHT_")}
        return await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-c", code, stdin=PIPE, stdout=PIPE, limit=_LONGEST_LINE, env=environment
        )
