"""ACE/TILDE knowledge bases, in the keys form and the models form."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from trees.logic.formats.ace.clauses import to_rules
from trees.logic.formats.ace.inert import check_directive
from trees.logic.formats.ace.settings import AceSettings
from trees.logic.formats.ace.syntax import Clause, Term, functor, ground, is_a, read_clauses, show
from trees.logic.formats.ace.target import Predict
from trees.logic.formats.keys import JOINER
from trees.logic.language.literals import EXAMPLE, Constant, Predicate, Var, bound_after, calls
from trees.logic.language.modes import Mode
from trees.logic.language.notation import plain
from trees.logic.learn.mode_bias import ModeBias
from trees.logic.query.background import MODEL, Background, with_keys
from trees.logic.query.errors import Unsupported, located
from trees.logic.query.factbase import FactBase

Facts = list[tuple[Constant, ...]]


@dataclass
class _KnowledgeBase:
    """The clauses, sorted. A model's own facts have its key in front."""

    shared: dict[Predicate, Facts] = field(default_factory=lambda: defaultdict(list))
    local: dict[Predicate, Facts] = field(default_factory=lambda: defaultdict(list))
    models: dict[Constant, None] = field(default_factory=dict)
    background: Background = field(default_factory=Background)
    inside: Constant | None = None

    def read(self, clauses: list[Clause]) -> None:
        for term, where in clauses:
            with located(where):
                self._take(term, where)
        if self.inside is not None:
            raise ValueError(f"{clauses[-1].where}: model {show(self.inside)} has no end.")

    def _take(self, term: Term, where: str) -> None:
        name, args = functor(term)
        if name in ("begin", "end") and len(args) == 1 and is_a(args[0], "model", 1):
            self._mark(name, ground(args[0].args[0]))
        elif name == ":-" and len(args) == 1:
            check_directive(args[0])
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

    def _add_rule(self, head: Term, body: Term, where: str) -> None:
        if self.inside is not None:
            raise Unsupported("a rule or a variable inside a model is not supported")
        name, args = functor(head)
        try:
            self.background.add(to_rules(head, body, where))
        except Unsupported as error:
            if name == ":":  # a module's name hides which predicate this defines
                raise
            self.background.faults.setdefault((name, len(args)), f"{where}: {error}.")

    def _mark(self, mark: str, key: Constant) -> None:
        if self.inside != (key if mark == "end" else None):
            raise Unsupported(f"{mark}(model({show(key)})) does not pair up with the last mark")
        if mark == "begin" and key in self.models:
            raise Unsupported(f"there are two models called {show(key)}")
        self.models[key], self.inside = None, key if mark == "begin" else None

    def add_keys(self, classes: list[Predicate], tested: list[Predicate]) -> set[Predicate]:
        """Turn the models form into the keys form, and return the predicates that gain a key."""
        # What no file defines is a model's own predicate too, of which these models have no facts.
        used = set(tested).union(*map(self.background.called_by, self.background.rules))
        local = {*self.local, *classes} | (used - {*self.shared, *self.background.rules})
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


class AceReader:
    """Reads ``x.kb``, ``x.s`` and ``x.bg`` as a ``store``, its examples and their ``bias``."""

    def __init__(self, path: Path) -> None:
        self.path, self.knowledge = path, _KnowledgeBase()
        self.knowledge.read(read_clauses(path))
        self.settings = AceSettings.of(read_clauses(path.with_suffix(".s")))
        if path.with_suffix(".bg").exists():
            self.knowledge.read(read_clauses(path.with_suffix(".bg")))
        if not self.settings.modes:
            raise ValueError(f"{path.with_suffix('.s')} has no rmode, so nothing could be tested.")
        self.targets = self._targets()
        self.head = "class" if self.knowledge.models else self.targets[0][0]
        predict = self.settings.predict
        self.key_type = predict.key_types[0] if predict and self.settings.typed else None
        if predict and not self.knowledge.models:
            self._bind_keys(predict)
        self._drop_unused_rules()
        if self.knowledge.models:
            self._add_keys()
        self.store = self._store()
        if predict and predict.joint_key and not self.knowledge.models:
            self._add_joint_keys(predict, predict.joint_key)
        self.codes, self.labels = self._examples()
        tested = self.knowledge.background.needed(self._tested())
        self.store.relations = {p: rows for p, rows in self.store.relations.items() if p in tested}

    @property
    def bias(self) -> ModeBias:
        """The language of the settings file."""
        settings = self.settings
        return ModeBias(
            prune=settings.values.get("pruning") != "none",
            confidence=settings.values.get("confidence_level", ModeBias.confidence),
            enough_accuracy=settings.values.get("accuracy", ModeBias.enough_accuracy),
            smoothing=settings.values.get("m_estimate", ModeBias.smoothing),
            root=settings.roots[0][0] if settings.roots else Mode((), {}),
            exhaustive_lookahead=settings.values.get("exhaustive_lookahead", 0),
            head=self.head,
            root_type=MODEL if self.knowledge.models else self.key_type,
            modes=tuple(mode for mode, _ in settings.modes),
            lookaheads=tuple(mode for mode, _ in settings.lookaheads),
            max_lookahead=settings.values.get("max_lookahead", 1),
            background=Background(macros=self.knowledge.background.macros),
            criterion="gain" if settings.values.get("heuristic") == "gain" else "gain_ratio",
            min_leaf_weight=max(1, settings.values.get("minimal_cases", 2)),
        )

    def _targets(self) -> list[Predicate]:
        """Return the predicates that give the label, as they are once models have their keys."""
        path, models = self.path, self.knowledge.models
        if models and self.settings.classes:
            return [(str(label), 1) for label in self.settings.classes]
        if self.settings.predict and not models:
            return [self.settings.predict.predicate]
        wanted = "classes([...])" if models else "predict(name(+key, -class))"
        raise ValueError(f"{path.with_suffix('.s')} must name the target of {path.name}: {wanted}.")

    def _tested(self) -> list[Predicate]:
        return [p for mode, _ in self.settings.language for p in calls(mode.literals)]

    def _bind_keys(self, predict: Predict) -> None:
        """Make the root speak of the example, and bind its keys if it has several."""
        if not self.settings.typed:
            predict = predict._replace(key_types=(None,) * len(predict.key_types))
        root, where = next(iter(self.settings.roots), (Mode((), {}), str(self.path)))
        with located(where):
            self.settings.roots = [(predict.keyed_root(root), where)]
        if predict.joint_key:
            self.key_type = MODEL  # like a model's key, the joint key is ours, and fills no mode

    def _drop_unused_rules(self) -> None:
        unkeyed = [(name, 0) for name, _ in self.targets] if self.knowledge.models else self.targets
        self.knowledge.background.keep_only([*self._tested(), *unkeyed])

    def _add_keys(self) -> None:
        local = self.knowledge.add_keys([(name, 0) for name, _ in self.targets], self._tested())
        for modes in (self.settings.roots, self.settings.modes, self.settings.lookaheads):
            for i, (mode, where) in enumerate(modes):
                literals = with_keys(mode.literals, local, EXAMPLE)
                trigger = with_keys(mode.trigger, local, EXAMPLE)
                modes[i] = mode._replace(literals=literals, trigger=trigger), where

    def _store(self) -> FactBase:
        background = self.knowledge.background
        modes = self.settings.language
        needed = background.needed([*self._tested(), *self.targets, (MODEL, 1)])
        facts = {p: rows for p, rows in self.knowledge.shared.items() if p in needed}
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
                self._check_mode(mode)
        for root, where in self.settings.roots:
            with located(where):
                self._check_root(root)
        return store

    def _check_root(self, root: Mode) -> None:
        if bound_after(self.knowledge.background.expand(root.literals), {EXAMPLE}) is None:
            raise Unsupported("the root uses a variable before anything binds it")

    def _check_mode(self, mode: Mode) -> None:
        reached = self.knowledge.background.needed(calls(mode.literals))
        for name, arity in reached.intersection(self.targets):
            raise Unsupported(
                f"the mode reaches the target {name}/{arity}, which would leak the label"
            )
        slots = [slot for each in (mode.slots, *mode.other_typings) for slot in each.values()]
        constant_types = [slot.type for slot in slots if slot.sign == "#"]
        if self.key_type and self.key_type in constant_types:
            raise Unsupported("an example's key cannot be a constant")

    def _add_joint_keys(self, predict: Predict, joint_key: Predicate) -> None:
        """Give each combination of keys a key of its own, and relate the two by ``joint_key``."""
        old = self.store
        if joint_key in old.relations:
            raise ValueError(f"{self.path}: rename {joint_key[0]}, which is the name of the keys.")
        parts = old.relation(predict.predicate)[:, predict.key_positions]
        names = [JOINER.join(show(old.constants[code]) for code in row) for row in parts.tolist()]
        self.store = FactBase([*old.constants, *(names[i] for i in np.lexsort(parts.T[::-1]))])
        own = self.store.encode([(name,) for name in names], 1)
        self.store.relations = old.relations | {joint_key: np.hstack([own, parts])}

    def _examples(self) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the code of each example's key, and the labels."""
        path, store, targets, predict = self.path, self.store, self.targets, self.settings.predict
        found: dict[int, set[Constant]] = {store.codes[key]: set() for key in self.knowledge.models}
        if self.knowledge.models:
            for name, arity in targets:
                for code in store.relation((name, arity))[:, 0].tolist():
                    found.setdefault(code, set()).add(name)
        elif predict:
            positions = [predict.key_positions[0], predict.class_position]
            facts = store.relation(predict.predicate)[:, positions]
            if predict.joint_key:
                facts[:, 0] = store.relation(predict.joint_key)[:, 0]
            if targets[0] in self.knowledge.background.rules:  # or they would be sorted by class
                facts = facts[np.argsort(facts[:, 0], kind="stable")]
            for code, label in facts.tolist():
                found.setdefault(code, set()).add(plain(store.constants[label]))
        if not found:
            name, arity = targets[0]
            raise ValueError(f"{path} holds no example: no model, and no fact of {name}/{arity}.")
        for code, classes in found.items():
            if len(classes) > 1:
                key, both = show(store.constants[code]), sorted(classes, key=str)
                raise ValueError(f"{path}: example {key} has several classes, {both}.")
        labels = [next(iter(classes - {"?"}), None) for classes in found.values()]
        y = np.array(labels, dtype=None if set(map(type, labels)) == {int} else object)
        return np.array(list(found), dtype=np.int32), None if set(labels) == {None} else y
