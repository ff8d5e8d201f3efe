"""Jobs: the form in which the page makes every use of the model.

A job is a module-level generator function of one argument. On ZeroGPU it runs in another process
(zerogpu.py), so the argument and all that it yields can be pickled. Elsewhere it is a plain call.
"""

import logging
from collections.abc import Callable, Generator, Iterator
from typing import Any

from rest_demo.base.errors import UserError

Job = Callable[[Any], Iterator[Any]]


def explained(items: Iterator[Any]) -> Generator[Any, None, None]:
    """Yield `items`. Every failure becomes a `UserError`, and a bug's details go to the log."""
    try:
        yield from items
    except UserError:
        raise
    except Exception as error:
        logging.getLogger(__name__).exception("A run failed")
        raise UserError(
            f"The run failed on the server ({type(error).__name__}). Its log has the details. "
            "Try again, perhaps with other settings."
        ) from None
