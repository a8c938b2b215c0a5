"""Progress bars and remarks, on standard error."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

from .wording import printable

_QUIET_SECONDS = 0.4  # quick work shows no bar
_SECONDS_PER_LINE = 10


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the share done. In a log, the bar is a line now and then."""
    started = last_line = time.monotonic()
    show: Callable[[float], None] | None = None

    def report(share: float) -> None:
        nonlocal show, last_line
        now = time.monotonic()
        if sys.stderr.isatty() or "ipykernel" in sys.modules:
            if now - started > _QUIET_SECONDS:
                show = show or _open_bar(stack, description)
                show(share)
        elif now - last_line > _SECONDS_PER_LINE:
            last_line = now
            print(f"{description}: {share:.0%}", file=sys.stderr)

    with ExitStack() as stack:
        yield report


def _open_bar(stack: ExitStack, description: str) -> Callable[[float], None]:
    from rich.console import Console
    from rich.progress import Progress

    bar = stack.enter_context(
        Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    )
    task = bar.add_task(description, total=1)
    return lambda share: bar.update(task, completed=share)


def remark(lines: Iterable[object], prefix: str = "") -> None:
    for line in lines:
        print(prefix + printable(str(line)), file=sys.stderr)
