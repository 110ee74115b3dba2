"""The methods that one collection holds or could, with the settings that it remembers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from likecase.errors import UsageError
from likecase.features.given import PREFIX
from likecase.method import Method, configured
from likecase.methods import DEFAULT, PRESETS, of_given_vectors
from likecase.settings import Settings
from likecase.store.store import Held, Store


class Catalogue:
    def __init__(self, store: Store, own: Iterable[Method]) -> None:
        self._store = store
        self._own = {method.name: method for method in own}

    def chosen(
        self, wanted: Sequence[str | Method] = (), settings: Settings | None = None
    ) -> list[Method]:
        """These methods, by default those held, with their remembered settings and then these."""
        if isinstance(wanted, str | Method):
            wanted = [wanted]
        self._own |= {method.name: method for method in wanted if isinstance(method, Method)}
        methods = [m if isinstance(m, Method) else self.named(m) for m in wanted]
        methods = methods or self.held() or [self.named(next(iter(self._held()), DEFAULT))]
        return configured({method.name: method for method in methods}.values(), settings or {})

    def to_index(
        self, wanted: Sequence[str | Method], settings: Settings | None, given: Sequence[str]
    ) -> list[Method]:
        """Those wanted, those for `given` vectors, and those held.

        One that is asked for by name takes the features at hand, even if they have changed.
        """
        held = self._held()
        for name in given:
            if name in PRESETS or (name in held and held[name].features != PREFIX + name):
                raise UsageError(
                    f"There is a method {name} already. Give your vectors another name."
                )
        self._own = {name: of_given_vectors(name) for name in given} | self._own
        methods = self.chosen(wanted, settings) if wanted or held or settings or not given else []
        if wanted:
            methods = [replace(method, built_with=None) for method in methods]
        names = {method.name for method in methods}
        return self.with_held([*methods, *(self._own[name] for name in given if name not in names)])

    def held(self) -> list[Method]:
        """Less any of the user's own that was not passed in."""
        return [self.named(name) for name, held in self._held().items() if self._base(name, held)]

    def with_held(self, chosen: Sequence[Method]) -> list[Method]:
        names = {method.name for method in chosen}
        return [*chosen, *(method for method in self.held() if method.name not in names)]

    def named(self, name: str) -> Method:
        everything = self._held()
        name = name if name in everything or name in self._own else name.strip().lower()
        held = everything.get(name)
        method = self._base(name, held)
        if method is None and held:
            raise UsageError(f"{name} is a method of your own: pass it to Collection(methods=…).")
        if method is None:
            known = dict.fromkeys([*PRESETS, *self._own, *everything])
            raise UsageError(f"There is no method {name!r}, only {', '.join(known)}.")
        return (
            replace(method.with_settings(held.settings), built_with=held.features)
            if held
            else method
        )

    def _base(self, name: str, held: Held | None) -> Method | None:
        if name not in self._own and held and held.features == PREFIX + name:
            return of_given_vectors(name)
        return self._own.get(name) or PRESETS.get(name)

    def _held(self) -> dict[str, Held]:
        return self._store.methods() if self._store.database.exists else {}
