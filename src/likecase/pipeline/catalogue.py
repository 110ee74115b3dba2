"""The methods that one collection holds or could hold, with the settings that it remembers."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from likecase.cases.case import Kind
from likecase.encoding.plain import AsIs
from likecase.errors import UsageError
from likecase.features.given import Given
from likecase.features.regional import Regional
from likecase.pipeline.method import Method, configured
from likecase.progress import notify
from likecase.ranking.neighbours import cosine
from likecase.settings import Settings
from likecase.store.methods import HeldMethod
from likecase.store.store import Store

Presets = Mapping[Kind, Mapping[str, Method]]
"""Methods by name, for pictures and for subjects. The first of each kind is its default."""

Wanted = Sequence[str | Method]
"""Each is a method, a method's name, `NAME=PRESET` for a preset under another name, or `all`."""

ALL = "all"
NEW_NAME = re.compile(r"\w[\w-]*")


class Catalogue:
    """Turns names into methods: presets, the user's own, and what the collection holds."""

    def __init__(self, store: Store, presets: Presets, own: Iterable[Method]) -> None:
        self._store, self._presets = store, presets
        self._preset_names = [name for by_name in presets.values() for name in by_name]
        self._own: dict[str, Method] = {}
        for method in own:
            self._add_own(method)

    def chosen(self, wanted: Wanted = (), settings: Settings | None = None) -> list[Method]:
        """These methods, by default those held, with their remembered settings and then these."""
        methods = self._resolved(wanted, ())
        if not methods:
            # If every held method is a user's own that is not at hand, naming one says so.
            methods = self.held() or [self.named(name) for name in self._held()]
            self._note_left_out(methods)
        return configured(methods, settings or {})

    def to_index(
        self, wanted: Wanted, settings: Settings, given: Sequence[str], kinds: Collection[Kind]
    ) -> list[Method]:
        """The methods for a run that brings cases of these kinds, and vectors under `given` names.

        They are those wanted, a default for each new kind that none takes, and those held.
        """
        for name in given:
            self._add_given(name)
        # One that is asked for by name takes the features at hand, even if they have changed.
        asked = [replace(method, built_with=None) for method in self._resolved(wanted, kinds)]
        methods = asked or self.held()
        if not given:
            methods = [*methods, *self._defaults(asked, kinds)]
        methods = self.with_held([*configured(methods, settings), *self._resolved(given, ())])
        self._note_left_out(methods)
        return methods

    def held(self) -> list[Method]:
        """The collection's methods, less any of the user's own that was not passed in."""
        at_hand = [(self._source_of(held), held) for held in self._held().values()]
        return [source.as_held(held) for source, held in at_hand if source]

    def with_held(self, chosen: Sequence[Method]) -> list[Method]:
        """These methods, and then the other ones that the collection holds."""
        by_name: dict[str, Method] = {}
        for method in (*chosen, *self.held()):
            by_name.setdefault(method.name, method)
        return list(by_name.values())

    def named(self, name: str, kinds: Collection[Kind] = ()) -> Method:
        """The method that is held under this name, or else the preset or own method of that name.

        Where pictures and subjects both have such a preset, it is the one for `kinds`.
        """
        all_held = self._held()
        if name not in all_held and name not in self._own:
            name = name.strip().lower()
            if "=" in name:
                new_name, _, preset = name.partition("=")
                return self._renamed(new_name.strip(), preset.strip(), kinds)
        if name not in all_held:
            return self._source(name, kinds)
        held = all_held[name]
        if source := self._source_of(held):
            return source.as_held(held)
        raise UsageError(
            f"{held.preset} is a method of your own: pass it to Collection(methods=…)."
        )

    def preset(self, name: str) -> Method:
        """With its own settings, whatever the collection holds under that name."""
        return self._source(name, ())

    def _resolved(self, wanted: Wanted, kinds: Collection[Kind]) -> list[Method]:
        """Each wanted method once, in the order given."""
        by_name: dict[str, Method] = {}
        for one in [wanted] if isinstance(wanted, str | Method) else wanted:
            if not isinstance(one, str):
                methods = [self._add_own(one)]
            elif one == ALL:
                are_subjects = set(kinds or self._stored_kinds()) == {Kind.SUBJECT}
                names = self._presets[Kind.SUBJECT if are_subjects else Kind.PICTURE]
                methods = [self.named(name, kinds) for name in names]
            else:
                methods = [self.named(one, kinds)]
            by_name |= {method.name: method for method in methods}
        return list(by_name.values())

    def _defaults(self, asked: Sequence[Method], kinds: Collection[Kind]) -> list[Method]:
        """The default method of each kind of case that is new, and that no method takes.

        Cases that are held already were given their methods, if only the user's own vectors.
        """
        taken = {kind for method in self.with_held(asked) for kind in method.takes}
        left = sorted(set(kinds) - taken - self._stored_kinds())
        if left and asked and not taken & set(kinds):
            others = ", ".join(self._presets[left[0]])
            raise UsageError(f"{asked[0].name} does not apply to a {left[0]}. These do: {others}.")
        return [next(iter(self._presets[kind].values())) for kind in left]

    def _renamed(self, name: str, preset: str, kinds: Collection[Kind]) -> Method:
        """The method that `NAME=PRESET` stands for."""
        if name == preset:
            return self.named(name, kinds)
        if not NEW_NAME.fullmatch(name) or not preset:
            raise UsageError(
                f"Cannot read the method {name}={preset}. Write NAME=PRESET, as in rad=embedding, "
                "with letters, digits, - and _ in the name."
            )
        held = self._held().get(name)
        if held and held.preset == preset:
            return self.named(name)
        if held or name in (*self._preset_names, *self._own, ALL):
            raise UsageError(f"There is a method {name} already. Give this {preset} another name.")
        return replace(self._source(preset, kinds), name=name)

    def _source(self, name: str, kinds: Collection[Kind]) -> Method:
        """The user's own method or the preset of this name, with its default settings."""
        if name in self._own:
            return self._own[name]
        kinds = kinds or self._stored_kinds()
        for kind in sorted(self._presets, key=lambda kind: kind not in kinds):
            if name in self._presets[kind]:
                return self._presets[kind][name]
        if held := self._held().get(name):
            raise UsageError(f"{name} is not a preset. It is made from {held.preset}.")
        known = dict.fromkeys([*self._preset_names, *self._own, *self._held()])
        raise UsageError(f"There is no method {name!r}, only {', '.join(known)}.")

    def _source_of(self, held: HeldMethod) -> Method | None:
        """What a held method is made from. None if that is a user's own, and not at hand."""
        if own := self._own.get(held.name) or self._own.get(held.preset):
            return own
        if held.features == Given(held.name).key:
            return _of_given_vectors(held.name)
        kind = Kind.SUBJECT if held.features == Regional.key else Kind.PICTURE
        return self._presets[kind].get(held.preset)

    def _add_own(self, method: object) -> Method:
        """Other features under a preset's name would be stored in place of the preset's."""
        if not isinstance(method, Method):
            raise UsageError("A method is a name, or likecase.Method(name, features).")
        namesakes = [each[method.name] for each in self._presets.values() if method.name in each]
        if namesakes and type(method.features) not in {type(one.features) for one in namesakes}:
            raise UsageError(f"There is a method {method.name} already. Give yours another name.")
        self._own[method.name] = method
        return method

    def _add_given(self, name: str) -> None:
        held = self._held().get(name)
        is_taken = held.features != Given(name).key if held else name in self._preset_names
        if is_taken:
            raise UsageError(f"There is a method {name} already. Give your vectors another name.")
        self._own.setdefault(name, _of_given_vectors(name))

    def _note_left_out(self, methods: Sequence[Method]) -> None:
        for name in sorted(self._held().keys() - {method.name for method in methods}):
            notify(f"Left out {name}, a method of your own: pass it to Collection(methods=…).")

    def _held(self) -> dict[str, HeldMethod]:
        return self._store.methods.held() if self._store.database.exists else {}

    def _stored_kinds(self) -> set[Kind]:
        """As the presets know them, for which a volume is a picture."""
        stored = self._store.cases.kinds() if self._store.database.exists else set()
        return {Kind.PICTURE if kind == Kind.VOLUME else kind for kind in stored}


def _of_given_vectors(name: str) -> Method:
    return Method(name, Given(name), AsIs(), cosine)
