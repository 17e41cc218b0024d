"""Measures as Prolog terms, with the clauses that give them the values that we compute."""

import math

from trees.logic.language.durations import UNITS
from trees.logic.language.measures import ROW, TIME, Cell, Measure, Property, Source, Step
from trees.logic.language.notation import constant

MEASURE_SUPPORT = """\
:- dynamic new_level/4, timed/1.

% above(+Path, +Limit, +Row, -Top): a timed parent that is later than Limit is hidden.
above([], _, Row, Row).
above([step(Child, Column, Parent, Timed)|Path], Limit, Row, Top) :-
    link(Child, Column, Row, Next),
    ( Timed == timed, number(Limit) -> row_time(Parent, Next, Time), Time =< Limit ; true ),
    above(Path, Limit, Next, Top).

value_of(row(Path), Limit, Row, Top) :- above(Path, Limit, Row, Top).
value_of(time(Path, Table), Limit, Row, Time) :-
    above(Path, Limit, Row, Top), row_time(Table, Top, Time).
value_of(column(Path, Table, Column), Limit, Row, Value) :-
    above(Path, Limit, Row, Top),
    ( cell(Table, Column, Top, Value) ; new_level(Table, Column, Top, Value) ).

below([], Row, Row).
below([step(Child, Column, _, _)|Path], Top, Row) :-
    below(Path, Top, Next), link(Child, Column, Row, Next).

now(Main, Example, Now) :- ( row_time(Main, Example, Time) -> Now = Time ; Now = none ).

% A row's time is the latest on its way up to, but without, the row that it shares.
time_on_way(Table, _, Row, Time) :-
    timed(Table), ( row_time(Table, Row, Known) -> Time = Known ; Time is inf ).
time_on_way(_, [step(Child, Column, Parent, _), Step|Path], Row, Time) :-
    link(Child, Column, Row, Next), time_on_way(Parent, [Step|Path], Next, Time).

in_window(always, _, _, _, _, none).
in_window(window(Before, Delay, Length), Now, Table, Path, Row, Time) :-
    findall(Each, time_on_way(Table, Path, Row, Each), Times), max_member(Time, Times),
    End is Now - Delay, call(Before, Time, End),
    ( Length == endless -> true ; Time >= End - Length ).

seen(rows(Table, [Own-row(Path)|Matches], Window), Now, Example, Row, Time) :-
    value_of(Own, Now, Example, Top), below(Path, Top, Row),
    in_window(Window, Now, Table, Path, Row, Time),
    forall(member(Mine-Theirs, Matches),
           ( value_of(Mine, Now, Example, Shared), value_of(Theirs, Time, Row, Shared) )).

meets(Conditions, Time, Row) :-
    forall(member(test(Cell, Op, Limit), Conditions),
           ( value_of(Cell, Time, Row, Value), call(Op, Value, Limit) )).

found(Rows, Cell, Conditions, Now, Example, Pairs) :-
    findall(Time-Value,
            ( seen(Rows, Now, Example, Row, Time), meets(Conditions, Time, Row),
              value_of(Cell, Time, Row, Value) ),
            Unsorted),
    msort(Unsorted, Pairs).

measure(Main, Example, Measure, Value) :-
    now(Main, Example, Now), measured(Measure, Now, Example, Value), !.

measured(value(Cell), Now, Example, Value) :- value_of(Cell, Now, Example, Value).
measured(age(Cell, Unit), Now, Example, Age) :-
    value_of(Cell, Now, Example, Time), Age is (Now - Time) / Unit.
measured(hour(Cell), Now, Example, Hour) :-
    value_of(Cell, Now, Example, Time), Hour is floor(Time) div 3600 mod 24.
measured(weekday(Cell), Now, Example, Day) :-
    value_of(Cell, Now, Example, Time), Day is (floor(Time) div 86400 + 3) mod 7.
measured(against(Op, Cell, Summary), Now, Example, Value) :-
    value_of(Cell, Now, Example, Own), measured(Summary, Now, Example, Usual),
    ( Op == (-) -> Value is Own - Usual ; Usual =\\= 0, Value is Own / Usual ).
measured(summary(Function, Rows, Cell, Conditions), Now, Example, Value) :-
    Rows = rows(_, Matches, _),
    forall(member(Own-_, Matches), value_of(Own, Now, Example, _)),
    found(Rows, Cell, Conditions, Now, Example, Pairs),
    pairs_keys_values(Pairs, Times, Values),
    over(Function, Now, Times, Values, Value).

% Sums are exact, and then rounded to the nearest float.
plus_exactly(Value, Before, After) :- After is Before + rational(Value).
over(count, _, _, Values, N) :- length(Values, N).
over(distinct, _, _, Values, N) :- sort(Values, Distinct), length(Distinct, N).
over(min, _, _, [V|Vs], Min) :- min_list([V|Vs], Min).
over(max, _, _, [V|Vs], Max) :- max_list([V|Vs], Max).
over(sum, _, _, Values, Sum) :-
    foldl(plus_exactly, Values, 0, Exact), Near is float(Exact),
    Sum is Near + float(Exact - rational(Near)).
over(mean, _, _, [V|Vs], Mean) :- over(sum, _, _, [V|Vs], Sum), length([V|Vs], N), Mean is Sum / N.
over(last, _, Times, Values, Mean) :-
    last(Times, Latest), pairs_keys_values(Pairs, Times, Values),
    findall(Value, member(Latest-Value, Pairs), Last), over(mean, _, _, Last, Mean).
over(share(Op, Limit), _, _, [V|Vs], Share) :-
    aggregate_all(count, ( member(Value, [V|Vs]), call(Op, Value, Limit) ), Met),
    length([V|Vs], N), Share is float(Met) / N.
over(since_first(Unit), Now, [First|_], _, Age) :- Age is (Now - First) / Unit.
over(since_last(Unit), Now, Times, _, Age) :- last(Times, Last), Age is (Now - Last) / Unit.
"""
_OPERATORS = {"=": "(==)", ">": "(>)", "=<": "(=<)"}


def term(measure: Measure) -> str:
    """Return a measure as the third argument of ``measure/4``."""
    unit = constant(UNITS[measure.unit])
    if isinstance(measure, Property):
        rest = f", {unit}" if measure.function == "age" else ""
        return f"{measure.function}({_cell(measure.cell)}{rest})"
    function, cell, conditions = (
        measure.function.replace(" ", "_"),
        measure.cell,
        measure.conditions,
    )
    if function == "share":
        (cell, op, value), conditions = conditions[-1], conditions[:-1]
        function = f"share({_OPERATORS[op]}, {constant(value)})"
    elif function.startswith("since"):
        function += f"({unit})"
    tests = ", ".join(
        f"test({_cell(each.cell)}, {_OPERATORS[each.op]}, {constant(each.value)})"
        for each in conditions
    )
    read = "row([])" if cell is None else _cell(cell)
    rows = _rows(measure.source, measure.window, measure.delay)
    summary = f"summary({function}, {rows}, {read}, [{tests}])"
    return f"against(({measure.against}), {read}, {summary})" if measure.against else summary


def _rows(source: Source, length: float, delay: float) -> str:
    matches = ", ".join(f"{_cell(own)}-{_cell(theirs)}" for own, theirs in source.matches)
    before = "(<)" if source.own_table else "(=<)"
    extent = "endless" if math.isinf(length) else constant(length)
    window = f"window({before}, {constant(delay)}, {extent})"
    return f"rows({constant(source.table)}, [{matches}], {window if source.timed else 'always'})"


def _cell(cell: Cell) -> str:
    path = f"[{', '.join(map(_step, cell.path))}]"
    if cell.kind == ROW:
        return f"row({path})"
    if cell.kind == TIME:
        return f"time({path}, {constant(cell.table)})"
    return f"column({path}, {constant(cell.table)}, {constant(cell.column)})"


def _step(step: Step) -> str:
    names = ", ".join(map(constant, (step.child, step.column, step.parent)))
    return f"step({names}, {'timed' if step.timed else 'timeless'})"
