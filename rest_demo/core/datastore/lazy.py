"""Datastores for a drafter that has not said whether it needs them."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rest_demo.core.datastore.store import Datastore


class LazyStores(Sequence["Datastore"]):
    """A list of datastores, which are not opened until the list is first read."""

    def __init__(self, open_stores: Callable[[], Iterable["Datastore"]]) -> None:
        self._open_stores = open_stores
        self.opened: tuple[Datastore, ...] | None = None

    def __len__(self) -> int:
        return len(self._stores())

    def __getitem__(self, index: Any) -> Any:
        return self._stores()[index]

    def _stores(self) -> tuple["Datastore", ...]:
        if self.opened is None:
            self.opened = tuple(self._open_stores())
        return self.opened


def already_open(stores: Sequence["Datastore"]) -> Sequence["Datastore"]:
    """The datastores that a run can name without opening any."""
    return (stores.opened or ()) if isinstance(stores, LazyStores) else stores
