"""The target predicate of the keys form, and the root query that binds its keys."""

from typing import NamedTuple, Self

from trees.logic.formats.ace.syntax import Compound, Term, Variable, functor, show
from trees.logic.language import literals as lang
from trees.logic.language.literals import EXAMPLE, Predicate, Var
from trees.logic.language.modes import Mode, Slot
from trees.logic.query.errors import Unsupported


class Predict(NamedTuple):
    """The predicate that gives the labels, and where it has its keys and its class."""

    predicate: Predicate
    key_positions: tuple[int, ...]
    class_position: int
    key_types: tuple[str | None, ...]

    @classmethod
    def of(cls, term: Term, types: dict[Predicate, list[tuple[str | None, ...]]]) -> Self:
        """Read ``name(+key, -class)``. A key marked as a variable has its declared type."""
        name, args = functor(term)
        marked = {
            sign: {
                i: arg.args[0]
                for i, arg in enumerate(args)
                if isinstance(arg, Compound) and (arg.name, len(arg.args)) == (sign, 1)
            }
            for sign in "+-"
        }
        if not marked["+"] or len(marked["-"]) != 1:
            raise Unsupported("predict/1 is supported with +keys and one -class argument")
        declared = types.get((name, len(args)), [(None,) * len(args)])[0]
        keys, (label,) = marked["+"], marked["-"]
        kinds = (declared[i] if isinstance(key, Variable) else show(key) for i, key in keys.items())
        return cls((name, len(args)), tuple(keys), label, tuple(kinds))

    @property
    def joint_key(self) -> Predicate | None:
        """With several keys, the predicate that relates an example's own key to them."""
        n_keys = len(self.key_positions)
        return (f"{self.predicate[0]}_key", 1 + n_keys) if n_keys > 1 else None

    def keyed_root(self, root: Mode) -> Mode:
        """Return a root about the example, without the target's literal, which marks the keys."""
        heads = [
            each
            for each in root.literals
            if isinstance(each, lang.Atom) and each.predicate == self.predicate
        ]
        rest = tuple(each for each in root.literals if each not in heads[:1])
        keys = self._keys_in(heads[0], rest) if heads else self._keys_by_type(root)
        slots = root.slots | {k: Slot("-", t) for k, t in zip(keys, self.key_types, strict=True)}
        if self.joint_key:
            rest = (lang.Atom(self.joint_key[0], (EXAMPLE, *keys)), *rest)
        else:
            rest = lang.substitute(rest, {keys[0]: EXAMPLE})
        return Mode(rest, {var: slots[var] for var in lang.variables(rest) if var != EXAMPLE})

    def _keys_in(self, head: lang.Atom, rest: lang.Conjunction) -> list[Var]:
        keys = lang.variables([lang.Atom("", tuple(head.args[i] for i in self.key_positions))])
        if len(keys) != len(self.key_positions):
            raise Unsupported("each key must be a variable of its own in the root")
        for i, arg in enumerate(head.args):
            is_used = not isinstance(arg, Var) or arg in (*keys, *lang.variables(rest))
            if is_used and i not in self.key_positions:
                raise Unsupported(
                    "the root uses more of the target than its keys, which could leak the label"
                )
        return keys

    def _keys_by_type(self, root: Mode) -> list[Var]:
        if not root.literals:
            return [Var(1 + i) for i in range(len(self.key_positions))]
        keys = [var for var, slot in root.slots.items() if slot.type == self.key_types[0]]
        if self.joint_key or len(keys) != 1 or self.key_types[0] is None:
            name, arity = self.predicate
            raise Unsupported(f"the root must hold {name}/{arity}, to mark the key")
        return keys
