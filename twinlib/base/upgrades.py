"""Upgrade an estimator's stored state, in place, from each released format to the next.

Format 1 named internal classes by their module paths. Those paths are registered as modules of
inert records, so no code may take their names again.
"""

import sys
from collections.abc import Container
from types import ModuleType
from typing import Any, Self

import numpy as np

_RECORDS = {
    "twinlib.core": [],
    "twinlib.core.kernels": ["Kernel"],
    "twinlib.core.moments": ["Moments"],
    "twinlib.core.solvers": [],
    "twinlib.core.solvers.hinge": ["Certificate"],
    "twinlib.core.strategies": ["Pairs", "PairsAndRest", "PlanePerClass"],
    "twinlib.core.training": ["Planes"],
    "twinlib.selection.calibration": ["Calibration"],
    "twinlib.selection.laplacian": ["Laplacian"],
    "twinlib.selection.scaling": ["Scaler"],
}
# These live on. cloudpickle names them when it stores a notebook's own model class by value.
_PUBLIC = {
    "twinlib.core.clusters": ["Clustering"],
    "twinlib.core.estimator": ["TwinClassifier"],
    "twinlib.core.parameters": ["Allowed"],
    "twinlib.core.plane": ["ClassRows", "Plane", "Term"],
    "twinlib.core.strategies": ["PlaneClasses"],
    "twinlib.core.streaming": ["StreamingMixin"],
}


class _Record:
    """The attributes of an object whose class is gone."""

    gamma: float  # of the Laplacian kernel, the only record that is told by its type

    def __new__(cls, *fields: Any) -> Self:  # a named tuple passes its fields
        return super().__new__(cls)


def register_old_paths(public: dict[str, Any]) -> None:
    """Let pickle find the classes that format 1 names, given the package's public names."""
    for path in _RECORDS | _PUBLIC:
        module = sys.modules[path] = ModuleType(path)
        for name in _RECORDS.get(path, []):
            setattr(module, name, type(name, (_Record,), {"__module__": path}))
        for name in _PUBLIC.get(path, []):
            setattr(module, name, public[name])


def from_format_1(state: dict[str, Any]) -> None:
    """Replace the library's own objects by plain data."""
    for parameters in [state, state.get("best_params_", {})]:
        if isinstance(parameters.get("kernel"), _Record):  # the Laplacian kernel was a callable
            parameters.update(kernel="laplacian", gamma=parameters["kernel"].gamma)
    if "_planes" in state:
        _upgrade_planes(state)
    if "clusters_" in state:
        state["_clusters"] = [vars(clustering) for clustering in state.pop("clusters_")]
    if "scaler_" in state:
        state.update(
            scaler_=_upgraded_scaler(state["scaler_"]), _calibration=vars(state["_calibration"])
        )


def from_format_2(state: dict[str, Any], parameters: Container[str]) -> None:
    """Fill in what format 3 added, with the values that keep the model's answers."""
    if "rule" in parameters:  # MBLSSVM had none
        state.setdefault("rule", "raw")
    if "_planes" in state:  # Between two flat planes of equal weight, the earlier class wins.
        scheme = state["_scheme"]
        scheme["totals"] = 1.0 * scheme.pop("present")
    if "scaler_" in state:
        scaler, state["_back_off"] = state["scaler_"], None
        if not (is_kept := scaler["factor"] != 0).all():  # A factor of 0 now drops its column.
            scaler.update(gain=scaler["gain"] * is_kept, factor=scaler["factor"] + ~is_kept)
        scaler["with_missing"] = np.array(scaler.pop("with_gaps"), dtype=int)
        for column in scaler["columns"]:
            if column["kind"] == "category":  # Long integers were rounded to floats.
                aliases = {v: code for v, code in column["levels"].items() if "e+" in v}
                column.update(aliases=aliases, singletons=0.0)
            else:
                column["markers"] = []
            if column["kind"] == "date":
                column["zone"] = "own clock"


def _upgraded_scaler(old: Any) -> dict[str, Any]:
    """Every scaler now applies asinh, which is the identity, to the last bit, on tiny numbers."""
    tiny = 1.0 if old.squash else 2.0**-200
    scales = {"median": old.median, "gain": old.gain * tiny, "factor": old.factor / tiny}
    return {"columns": [], "lookups": [], "with_gaps": [], "limit": float("inf"), **scales}


def _upgrade_planes(state: dict[str, Any]) -> None:
    planes, layout = state["_planes"], state.pop("_layout")
    kernel = planes.kernel and dict(vars(planes.kernel))
    if kernel and isinstance(kernel["function"], _Record):
        kernel.update(function="laplacian", gamma=kernel["function"].gamma)
    state["_planes"] = {"coef": planes.coef, "is_flat": planes.flat, "kernel": kernel}
    names = {"Pairs": "ovo", "PairsAndRest": "ovo with rest"}
    state["_scheme"] = {
        "name": names.get(type(layout).__name__) or ("birth" if layout.birth else "ovr"),
        "present": layout.present,
        "epsilon": getattr(layout, "epsilon", 0.0),
    }
    state["solver_"] = "not recorded"
    if "_moments" in state:
        moments, (function, gamma, *others) = state.pop("_moments"), state.pop("_kernel_settings")
        kernel_settings = (
            ["laplacian", function.gamma] if isinstance(function, _Record) else [function, gamma]
        )
        settings = [*kernel_settings, *others, None]
        state["_stream"] = moments and {**vars(moments), "whitening": None, "settings": settings}
