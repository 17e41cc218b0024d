"""ACE/TILDE knowledge bases, in the keys form and the models form."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from trees.logic import background as rules
from trees.logic.ace_settings import AceSettings
from trees.logic.background import MODEL, Background, calls, located
from trees.logic.examples import Examples
from trees.logic.literals import EXAMPLE, Constant, Var
from trees.logic.mode_bias import Mode, ModeBias
from trees.logic.prolog import plain
from trees.logic.stores import FactBase, Predicate
from trees.logic.syntax import Clause, Unsupported, ground, is_a, parts, read_clauses, show

_DIRECTIVES = ("dynamic", "discontiguous", "multifile", "style_check")
Rows = list[tuple[Constant, ...]]


@dataclass
class _Knowledge:
    """The clauses, sorted. A model's own facts have its key in front."""

    shared: dict[Predicate, Rows] = field(default_factory=lambda: defaultdict(list))
    local: dict[Predicate, Rows] = field(default_factory=lambda: defaultdict(list))
    models: dict[Constant, None] = field(default_factory=dict)
    background: Background = field(default_factory=Background)
    inside: Constant | None = None

    def read(self, clauses: list[Clause]) -> None:
        for term, where in clauses:
            with located(where):
                self._take(term, where)
        if self.inside is not None:
            raise ValueError(f"{clauses[-1].where}: model {show(self.inside)} has no end.")

    def _take(self, term: Any, where: str) -> None:
        name, args = parts(term)
        if name in ("begin", "end") and len(args) == 1 and is_a(args[0], "model", 1):
            self._mark(name, ground(args[0].args[0]))
        elif name == ":-" and len(args) == 1:
            if parts(args[0])[0] not in _DIRECTIVES:
                raise Unsupported(f"the directive {parts(args[0])[0]} is not supported")
        elif name == ":-" and len(args) == 2:
            self._add_rule(*args, where)
        elif name in (",", ";"):
            raise Unsupported(f"facts are separated by {name!r}; each must end in a full stop")
        else:
            try:
                row = tuple(map(ground, args))
            except Unsupported:
                return self._add_rule(term, "true", where)
            if self.inside is None:
                self.shared[name, len(row)].append(row)
            else:
                self.local[name, len(row)].append((self.inside, *row))

    def _add_rule(self, head: Any, body: Any, where: str) -> None:
        if self.inside is not None:
            raise Unsupported("a rule or a variable inside a model is not supported")
        self.background.add(rules.to_rules(head, body, where))

    def _mark(self, mark: str, key: Constant) -> None:
        if self.inside != (key if mark == "end" else None):
            raise Unsupported(f"{mark}(model({show(key)})) does not pair up with the last mark")
        if mark == "begin" and key in self.models:
            raise Unsupported(f"there are two models called {show(key)}")
        self.models[key], self.inside = None, key if mark == "begin" else None

    def add_keys(self) -> set[Predicate]:
        """Turn the models form into the keys form, and return the predicates that gain a key."""
        local = set(self.local)
        self.background.add_keys(local)
        keyed = {p: rows for p, rows in self.shared.items() if p not in local}
        for name, arity in sorted(local):
            if (name, arity + 1) in keyed:
                raise ValueError(f"{name} is used both inside the models and with a key.")
            common = self.shared.get((name, arity), [])
            everyones = [(key, *row) for key in self.models for row in common]
            if own := self.local[name, arity] + everyones:
                keyed[name, arity + 1] = own
        self.shared = keyed | {(MODEL, 1): [(key,) for key in self.models]}
        return local


def read_ace(path: str | os.PathLike[str]) -> tuple[Examples, np.ndarray | None]:
    """Read ``x.kb``, with the settings in ``x.s`` and, if it exists, the background in ``x.bg``.

    Returns the examples and their labels. Only what the modes name can be tested. A model with no
    class has the label None, and if none has a class, None is returned for the labels.
    """
    path, knowledge = Path(path), _Knowledge()
    knowledge.read(read_clauses(path))
    settings = AceSettings.of(read_clauses(path.with_suffix(".s")))
    if path.with_suffix(".bg").exists():
        knowledge.read(read_clauses(path.with_suffix(".bg")))
    if not settings.modes:
        raise ValueError(f"{path.with_suffix('.s')} has no rmode, so nothing could be tested.")
    targets = _targets(path, settings, knowledge)
    if knowledge.models:
        knowledge.local |= {(name, 0): knowledge.local[name, 0] for name, _ in targets}
        _add_keys(settings, knowledge)
    store = _store(settings, knowledge, targets)
    codes, labels = _labelled(path, settings, knowledge, store, targets)
    tested = knowledge.background.needed(_tested(settings))
    store.relations = {p: facts for p, facts in store.relations.items() if p in tested}
    return Examples(store, codes, _bias(settings, knowledge, targets)), labels


def _targets(path: Path, settings: AceSettings, knowledge: _Knowledge) -> list[Predicate]:
    """Return the predicates that give the label, as they are once models have their keys."""
    if knowledge.models and settings.classes:
        return [(str(label), 1) for label in settings.classes]
    if settings.predict and not knowledge.models:
        return [(settings.predict.name, 2)]
    wanted = "classes([...])" if knowledge.models else "predict(name(+key, -class))"
    raise ValueError(f"{path.with_suffix('.s')} must name the target of {path.name}: {wanted}.")


def _tested(settings: AceSettings) -> list[Predicate]:
    return [p for mode, _ in settings.modes + settings.lookaheads for p in calls(mode.literals)]


def _add_keys(settings: AceSettings, knowledge: _Knowledge) -> None:
    # What no file defines is a model's own predicate too, of which these models have no facts.
    defined = {*knowledge.shared, *knowledge.background.rules}
    bodies = [rule.body for each in knowledge.background.rules.values() for rule in each]
    for p in {*_tested(settings), *(p for body in bodies for p in calls(body))} - defined:
        knowledge.local.setdefault(p, [])
    local = knowledge.add_keys()
    for modes in (settings.modes, settings.lookaheads):
        for i, (mode, where) in enumerate(modes):
            literals, trigger = (
                rules.with_keys(each, local, EXAMPLE) for each in (mode.literals, mode.trigger)
            )
            modes[i] = mode._replace(literals=literals, trigger=trigger), where


def _store(settings: AceSettings, knowledge: _Knowledge, targets: list[Predicate]) -> FactBase:
    background, modes = knowledge.background, settings.modes + settings.lookaheads
    needed = background.needed(_tested(settings) + targets + [(MODEL, 1)])
    facts = {p: rows for p, rows in knowledge.shared.items() if p in needed}
    literals: list[Any] = [each for mode, _ in modes for each in mode.literals]
    literals += [e for rs in background.rules.values() for r in rs for e in (r.head, *r.body)]
    store = FactBase(
        [cell for rows in facts.values() for row in rows for cell in row]
        + [arg for each in literals for arg in each.args if not isinstance(arg, Var)]
        + [c for mode, _ in modes for slot in mode.slots.values() for c in slot.constants or ()]
    )
    store.relations = {p: store.encode(rows, p[1]) for p, rows in facts.items()}
    background.derive(store, needed)
    for mode, where in modes:
        with located(where):
            for called in calls(background.expand(mode.literals)):
                background.check_defined(store, called)
            _check_mode(mode, _key_type(settings), background, targets)
    return store


def _check_mode(
    mode: Mode, key_type: Any, background: Background, targets: list[Predicate]
) -> None:
    for name, arity in background.needed(calls(mode.literals)).intersection(targets):
        raise Unsupported(f"the mode reaches the target {name}/{arity}, which would leak the label")
    if key_type and any(s.sign == "#" and s.type == key_type for s in mode.slots.values()):
        raise Unsupported("an example's key cannot be a constant")


def _labelled(
    path: Path,
    settings: AceSettings,
    knowledge: _Knowledge,
    store: FactBase,
    targets: list[Predicate],
) -> tuple[np.ndarray, np.ndarray | None]:
    found: dict[int, set[Any]] = {store.codes[key]: set() for key in knowledge.models}
    if knowledge.models:
        for target in targets:
            for code in store.relation(target)[:, 0].tolist():
                found.setdefault(code, set()).add(target[0])
    elif settings.predict:
        facts = store.relation(targets[0])[:, :: 1 if settings.predict.args[0].name == "+" else -1]
        if targets[0] in knowledge.background.rules:  # or the examples would be sorted by class
            facts = facts[np.argsort(facts[:, 0], kind="stable")]
        for code, label in facts.tolist():
            found.setdefault(code, set()).add(plain(store.constants[label]))
    if not found:
        raise ValueError(f"{path} holds no example: no model, and no fact of {targets[0][0]}/2.")
    for code, classes in found.items():
        if len(classes) > 1:
            key, both = show(store.constants[code]), sorted(classes, key=str)
            raise ValueError(f"{path}: example {key} has several classes, {both}.")
    labels = [next(iter(classes - {"?"}), None) for classes in found.values()]
    y = np.array(labels, dtype=None if set(map(type, labels)) == {int} else object)
    return np.array(list(found), dtype=np.int32), None if set(labels) == {None} else y


def _key_type(settings: AceSettings) -> str | None:
    if settings.predict is None or not settings.typed:
        return None
    return next(show(arg.args[0]) for arg in settings.predict.args if arg.name == "+")


def _bias(settings: AceSettings, knowledge: _Knowledge, targets: list[Predicate]) -> ModeBias:
    return ModeBias(
        head="class" if knowledge.models else targets[0][0],
        root_type=MODEL if knowledge.models else _key_type(settings),
        modes=tuple(mode for mode, _ in settings.modes),
        lookaheads=tuple(mode for mode, _ in settings.lookaheads),
        max_lookahead=settings.values.get("max_lookahead", 1),
        background=Background(macros=knowledge.background.macros),
        criterion="gain" if settings.values.get("heuristic") == "gain" else "gain_ratio",
        min_leaf_weight=max(1, settings.values.get("minimal_cases", 2)),
    )
