"""Runs inside a chapter's kernel, to undo what the cells that readers lack have done.

`readers_runs.py` says when. A scope undoes the names that its cells bind, and their changes to the
arrays, frames, models and random generators that they name.
"""

import ast
from contextlib import suppress
from copy import deepcopy

import numpy as np
import pandas as pd
from IPython import get_ipython
from sklearn.base import BaseEstimator

from answer_checks import verdict
from cell_roles import bound_names, read_names

MUTABLE = (
    set,
    np.ndarray,
    np.random.Generator,
    np.random.RandomState,
    pd.DataFrame,
    pd.Series,
    BaseEstimator,
)
shell = get_ipython()
namespace = shell.user_ns
outer_scopes = []
# Check cells may share their imports and helpers, since they are dropped together.
names_of_checks = {}


def copied(value):
    if type(value) in (list, tuple):
        return type(value)(map(copied, value))
    if type(value) is dict:
        return {key: copied(item) for key, item in value.items()}
    return deepcopy(value) if isinstance(value, MUTABLE) else value


def enter(source):
    outer_scopes.append(dict(namespace))
    tree = ast.parse(shell.transform_cell(source))
    named = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    namespace.update({name: copied(namespace[name]) for name in named & namespace.keys()})


def leave():
    """Restore the names as they were at `enter`, and return those that were new."""
    outer = outer_scopes.pop()
    new = {name: namespace.pop(name) for name in namespace.keys() - outer.keys()}
    namespace.update(outer)
    return new


def enter_check(source):
    enter(source)
    namespace.update(names_of_checks | namespace)


def leave_check():
    names_of_checks.update(leave())


def try_answers(answer_check, names, wrong_answers, fair_answers):
    """Change the finished solution in each way, and see that the check gives the right verdict."""
    for answer in [*wrong_answers, *fair_answers]:
        enter(answer)
        try:
            exec(answer, namespace)
            right, sentence = verdict(answer_check, names, namespace)
        finally:
            leave()
        assert right == (answer in fair_answers), f"The check says {sentence!r} to:\n{answer}"


def leave_exercise(starter, answer_check, names):
    """Undo a solution, then do as a student who runs the check without filling anything in."""
    promised = bound_names(starter) | bound_names(answer_check)
    private = (leave().keys() & read_names(answer_check)) - promised
    assert not private, f"The answer check reads {sorted(private)}, which the starter lacks."

    enter(f"{starter}\n{answer_check}")
    with suppress(Exception):
        exec(starter, namespace)
    passed = verdict(answer_check, names, namespace).right
    leave()
    assert not passed, "The answer check passes on the untouched starter."
