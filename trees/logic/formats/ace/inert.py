"""The settings and directives of ACE files that cannot change a classification tree."""

from trees.logic.formats.ace.syntax import Term, conjuncts, functor, is_a
from trees.logic.query.errors import Unsupported

_LOADING_AND_SPEED = {
    "load", "load_package", "use_packs", "huge", "granularity", "outerloop", "resume",
    "query_batch_size", "tilde_rst_optimization", "precompute", "old_expand", "temp_file",
    "simplify", "simplify_queries", "reorder", "smartcall", "once_transform", "cut_transform",
    "optimize_exp", "max_memory", "gc",
}  # fmt: skip
_OUTPUT = {
    "talking", "verbose", "debug", "output_options", "write_predictions", "report_timings",
    "report_memory", "write_trees", "write_model", "output_file", "output_dir", "log_file",
    "roc", "tilde_roc", "tilde_version", "tilde_test_eval_model", "prune_rules",
}  # fmt: skip
# Our commands and estimators have their own folds and seeds.
_RUNNING = {"execute", "random_seed"}
# Thresholds reach a tree only through a mode that asks for them, and such a mode is refused.
_DISCRETISATION = {"discretize", "discretization", "to_be_discretized"}
_OTHER_LEARNERS = {
    "ftest", "euclid", "complexity_penalty", "minfreq", "warmode", "warmode_key", "beam_size",
    "beam_width", "significance_level", "min_coverage", "min_accuracy", "maxbody", "maxhead",
    "dlab_template", "dlab_variable", "default_min",
}  # fmt: skip
_NAMES = _LOADING_AND_SPEED | _OUTPUT | _RUNNING | _DISCRETISATION | _OTHER_LEARNERS
_PREFIXES = ("warmr_", "assoc_", "icl_", "rrl_", "rib_", "kbr_", "tg_", "mi_", "phb_")
# With any other value, these ask for something that we do not do.
_ONLY_WITH: dict[str, tuple[Term, ...]] = {
    "tilde_mode": ("classify",),
    "sampling_strategy": ("none",),
    "multiscore": ("off",),
    "leave_out": ("false", "fail"),
    "random_validation_set": (0.0,),
    "query_sample_probability": (1.0,),
    "stopping_criterion": ("mincases",),
    "generation_order": ("old",),
    "odbc": ("off",),
    "expert_implicit_language": ("off",),
    "default_preprocessing": ("off",),
}
_DIRECTIVES = {
    "dynamic", "discontiguous", "multifile", "style_check", "no_style_check", "load_package",
    "write", "writeln", "print", "format", "nl", "op",
}  # fmt: skip


def is_inert(name: str, args: tuple[Term, ...]) -> bool:
    """Tell whether a setting leaves the tree as it is."""
    if name in _ONLY_WITH:
        return len(args) == 1 and args[0] in _ONLY_WITH[name]
    return name in _NAMES or name.startswith(_PREFIXES)


def check_directive(body: Term) -> None:
    """Refuse a directive that could add facts or rules."""
    for goal in conjuncts(body):
        name, args = functor(goal)
        loads_library = (
            name in ("use_module", "ensure_loaded") and args and is_a(args[0], "library")
        )
        if name not in _DIRECTIVES and not loads_library:
            raise Unsupported(f"the directive {name} is not supported")
