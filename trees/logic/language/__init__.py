"""What a test can say, and how it is written. Nothing here holds facts.

A new aggregate function goes in ``aggregates``, with its Prolog clause in ``formats.prolog``.

Windows and the other summaries over time are in ``measures``.

A new kind of test is declared in ``literals`` and worded in
``notation``. Then ``query.database_solver`` answers it, ``learn.link_bias`` proposes it, and
``formats.prolog`` and ``formats.storage`` write it. A model file lists a literal's fields in
order, so older files lack any field that is added.
"""
