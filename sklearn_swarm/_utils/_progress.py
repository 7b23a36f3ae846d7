"""The progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ._extras import import_extra


@contextmanager
def progress(
    verbose: int, total: int, label: str, unit: str
) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with the best loss after each of `total` steps."""
    if not verbose:
        yield lambda best_loss: None
        return
    tqdm = import_extra("tqdm.auto", "progress").tqdm
    with tqdm(total=total, desc=label, unit=unit) as bar:

        def step(best_loss: float) -> None:
            bar.set_postfix_str(f"best loss {best_loss:.5g}", refresh=False)
            bar.update()

        yield step
        bar.total = bar.n  # stopping before the limit is finishing
