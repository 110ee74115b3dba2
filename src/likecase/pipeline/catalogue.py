"""The methods that one collection holds or could, with the settings that it remembers."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from likecase.cases.case import Kind
from likecase.errors import UsageError
from likecase.features.given import PREFIX
from likecase.features.regional import Regional
from likecase.methods import PRESETS, of_given_vectors
from likecase.pipeline.method import Method, configured
from likecase.progress import notify
from likecase.settings import Settings
from likecase.store.methods import HeldMethod
from likecase.store.store import Store

Wanted = Sequence[str | Method]
ALL = "all"


class Catalogue:
    def __init__(self, store: Store, own: Iterable[Method]) -> None:
        self._store = store
        self._own = _by_name(own)

    def chosen(self, wanted: Wanted = (), settings: Settings | None = None) -> list[Method]:
        """These methods, by default those held, with their remembered settings and then these."""
        methods = self._each(wanted, ()) or self.held() or self._each(list(self._held()), ())
        for name in () if wanted else sorted(self._held().keys() - {m.name for m in methods}):
            notify(f"Left out {name}, a method of your own: pass it to Collection(methods=…).")
        return configured(methods, settings or {})

    def to_index(
        self, wanted: Wanted, settings: Settings, given: Sequence[str], kinds: Collection[Kind]
    ) -> list[Method]:
        """Those wanted, those for `given` vectors, a default for each kind left, and those held."""
        held = self._held()
        for name in given:
            if held[name].features != PREFIX + name if name in held else name in _preset_names():
                raise UsageError(
                    f"There is a method {name} already. Give your vectors another name."
                )
        self._own = {name: of_given_vectors(name) for name in given} | self._own
        # One that is asked for by name takes the features at hand, even if they have changed.
        methods = [
            replace(method, built_with=None) for method in self._each(wanted, kinds)
        ] or self.held()
        taken = {kind for method in self.with_held(methods) for kind in method.takes}
        for kind in () if given else sorted(set(kinds) - taken):
            if wanted and not taken & set(kinds):
                others = ", ".join(PRESETS[kind])
                raise UsageError(
                    f"{methods[0].name} does not apply to a {kind}. These do: {others}."
                )
            methods.append(next(iter(PRESETS[kind].values())))
        return self.with_held([*configured(methods, settings), *self._each(given, ())])

    def held(self) -> list[Method]:
        """Less any of the user's own that was not passed in."""
        return [
            self.named(name) for name, held in self._held().items() if self._base(name, held, ())
        ]

    def with_held(self, chosen: Sequence[Method]) -> list[Method]:
        unique: dict[str, Method] = {}
        for method in (*chosen, *self.held()):
            unique.setdefault(method.name, method)
        return list(unique.values())

    def named(self, name: str, kinds: Collection[Kind] = ()) -> Method:
        """For the kind of case that it is held for, or else that is arriving, or else is stored."""
        everything = self._held()
        name = name if name in everything or name in self._own else name.strip().lower()
        held = everything.get(name)
        method = self._base(name, held, kinds)
        if method is None and held:
            raise UsageError(f"{name} is a method of your own: pass it to Collection(methods=…).")
        if method is None:
            known = dict.fromkeys([*_preset_names(), *self._own, *everything])
            raise UsageError(f"There is no method {name!r}, only {', '.join(known)}.")
        return (
            replace(method.with_settings(held.settings), built_with=held.features)
            if held
            else method
        )

    def preset(self, name: str) -> Method:
        """With its own settings, whatever the collection holds under that name."""
        method = self._base(name, None, ())
        assert method is not None
        return method

    def _each(self, wanted: Wanted, kinds: Collection[Kind]) -> list[Method]:
        if isinstance(wanted, str | Method):
            wanted = [wanted]
        if ALL in wanted:
            are_subjects = set(kinds or self._store.cases.kinds()) == {Kind.SUBJECT}
            presets = PRESETS[Kind.SUBJECT if are_subjects else Kind.PICTURE]
            wanted = [m for one in wanted for m in (presets if one == ALL else [one])]
        self._own |= _by_name(method for method in wanted if not isinstance(method, str))
        methods = (m if isinstance(m, Method) else self.named(m, kinds) for m in wanted)
        return list({method.name: method for method in methods}.values())

    def _base(self, name: str, held: HeldMethod | None, kinds: Collection[Kind]) -> Method | None:
        if name in self._own:
            return self._own[name]
        if held and held.features == PREFIX + name:
            return of_given_vectors(name)
        if held:
            return PRESETS[Kind.SUBJECT if held.features == Regional.key else Kind.PICTURE].get(
                name
            )
        kinds = kinds or (self._store.cases.kinds() if self._store.database.exists else ())
        likeliest = sorted(PRESETS, key=lambda kind: kind not in kinds)
        return next((PRESETS[kind][name] for kind in likeliest if name in PRESETS[kind]), None)

    def _held(self) -> dict[str, HeldMethod]:
        return self._store.methods.held() if self._store.database.exists else {}


def _by_name(own: Iterable[object]) -> dict[str, Method]:
    """Other features under a preset's name would be stored in place of the preset's."""
    found = {}
    for method in own:
        if not isinstance(method, Method):
            raise UsageError("A method is a name, or likecase.Method(name, features).")
        namesakes = [presets[method.name] for presets in PRESETS.values() if method.name in presets]
        if namesakes and type(method.features) not in {type(one.features) for one in namesakes}:
            raise UsageError(f"There is a method {method.name} already. Give yours another name.")
        found[method.name] = method
    return found


def _preset_names() -> list[str]:
    return [name for presets in PRESETS.values() for name in presets]
