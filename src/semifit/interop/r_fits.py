"""An mgcv, glm or lm fit held through rpy2, read from its model frame."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from semifit.arrays import Floats, Ints
from semifit.classes.reproduce import Foreign
from semifit.errors import SemifitError
from semifit.formula.family import as_family
from semifit.formula.readings import check_text
from semifit.formula.source import Origin
from semifit.formula.table import Table
from semifit.formula.values import Value, from_labels
from semifit.interop import restate, same_rows
from semifit.interop.feedback import check_feedback
from semifit.rbridge import session
from semifit.rbridge.session import Held

_ask = partial(session.call, doing="read the model")


def read(fit: Any, data: Any) -> Foreign:
    found = _ask("describe_fit", held := Held(fit))
    response, frame = restate.label(found["response"][0]), found["columns"]
    n = len(found["y"]) + len(found["dropped"])
    used = np.delete(np.arange(n), found["dropped"].astype(np.intp) - 1)
    if data is not None:
        _check_data(held, frame, data := same_rows.read_rows(data, used, n), used)

    for name in found["text"]:
        text = from_labels(np.asarray(frame[name], object), declared=False)
        check_text(text, text, name, {"plain"})

    def symbol(name: str) -> str:
        parts = [restate.symbol(part) for part in _split({name: frame[name]})]
        return f"({' + '.join(parts)})" if parts[1:] else parts[0]

    names = [name for term in found["terms"] for name in term]
    names += [name for smooth in found["smooths"] for name in smooth["variables"] if name]
    outcome = _outcome(held, found["mentions"], [*names, *found["offsets"]])
    variables = _split({name: frame[name] for name in names})
    offsets = _split({name: frame[name] for name in found["offsets"]})
    columns = {response: found["y"]} | variables | offsets
    terms, reads = [":".join(map(symbol, term)) for term in found["terms"]], {}
    if matrix := found["matrix"]:
        for name, j, x in zip(matrix["names"], matrix["term"], matrix["columns"].T, strict=True):
            behind = _split({each: frame[each] for each in found["terms"][int(j) - 1]})
            # A number by itself is its own column.
            label = name if list(behind) == [name] else restate.fresh(name, columns)
            columns[label], reads[label] = x, tuple(behind)
        terms = [restate.symbol(label) for label in reads]
    terms += [_smooth(smooth, frame) for smooth in found["smooths"]]
    terms += [f"offset({symbol(name)})" for name in found["offsets"]]
    family = as_family(_family(found))
    family = family.dispersed() if found["dispersed"][0] else family
    origin = Origin(
        f"R: {found['title'][0]}",
        tuple(variables),
        partial(_derive, held, list(reads)),
        [_knots(smooth) for smooth in found["smooths"]],
        reads,
        outcome,
        gaps={name: int(count) for name, (count,) in found["gaps"].items()},
    )
    table = restate.table(columns, used, n, [] if data is None else [data])
    per_row = {"weights": found["weights"], "offset": frame.get("(offset)")}
    terms = ["1" if found["intercept"][0] else "0", *terms]
    source = restate.source(origin, family, terms, table, used, **per_row)

    def fitted(rows: Ints) -> Any:
        return _ask("fitted_on", held, np.searchsorted(used, rows) + 1)

    def curve(smooth: dict[str, Any], arguments: list[Value], rows: Ints) -> Any:
        named = dict(zip(_arguments(smooth), arguments, strict=True))
        return _ask("curve_at", held, smooth["curves"], named, np.searchsorted(used, rows) + 1)

    curves = [partial(curve, smooth) for smooth in found["smooths"]]
    return Foreign(source, fitted, curves, bool(found["solved"][0]))


def _outcome(fit: Held, mentions: dict[str, list[str]], terms: list[str]) -> tuple[str, ...]:
    """The response's variables, once it is known that the terms do not give them away."""
    response, *_ = order = list(mentions)
    readers = {
        name: [term for term in dict.fromkeys(terms) if name in mentions[term]]
        for name in mentions[response]
    }

    def probe(name: str, place: float | None) -> list[Floats] | None:
        which = np.array([order.index(term) + 1 for term in (response, *readers[name])])
        try:
            return list(_ask("probe", fit, which, name, [] if place is None else place))
        except SemifitError:
            return None

    check_feedback(readers, probe)
    return tuple(readers)


def _check_data(fit: Held, frame: dict[str, Any], data: pd.DataFrame, used: Ints) -> None:
    """R evaluates the formula's variables on `data`. It counts times in other units."""
    table = Table(data)
    names = [n for n in _ask("needs", fit, True) if n in table.names and not table.holds_dates(n)]
    if names and (theirs := _ask("evaluated", fit, table.columns(names)[0])):
        rows = same_rows.on_used(pd.DataFrame(_split(theirs)), used)
        same_rows.check_columns(rows, _split(frame))
    dates = (name for name in frame if name in table.names and table.holds_dates(name))
    for name in dates:
        ranks = same_rows.on_used(data[[name]], used).rank()
        if frame[name].dtype.kind == "f":
            same_rows.check_columns(ranks, {name: pd.Series(frame[name]).rank()})


def _arguments(smooth: dict[str, Any]) -> list[str]:
    pairs = zip(smooth["keywords"], smooth["variables"], strict=True)
    return [name for keyword, name in pairs if not keyword]


def _split(frame: dict[str, Any]) -> dict[str, Any]:
    """A matrix, as `poly` makes, becomes one column for each of its own."""
    columns = {}
    for name, values in frame.items():
        parts = list(values.T) if values.ndim == 2 else [values]
        for j, part in enumerate(parts):
            columns[restate.label(name) + f"[,{j + 1}]" * (len(parts) > 1)] = part
    return columns


def _smooth(smooth: dict[str, Any], frame: dict[str, Any]) -> str:
    arguments = []
    for keyword, name in zip(smooth["keywords"], smooth["variables"], strict=True):
        if name and len(_split({name: frame[name]})) > 1:
            raise SemifitError(f"A smooth of the matrix `{name}` is not supported.")
        if name:
            arguments.append(f"{keyword} = " * bool(keyword) + restate.symbol(name))
    arguments += [f"{key} = {text}" for key, (text,) in (smooth["options"] or {}).items()]
    return f"{smooth['fun'][0]}({', '.join(arguments)})"


def _knots(smooth: dict[str, Any]) -> dict[str, Floats]:
    placed = zip(_arguments(smooth), smooth["knots"] or (), strict=False)
    return {restate.label(name): values for name, values in placed if values is not None}


def _family(found: dict[str, Any]) -> str:
    (name,), (link,) = found["family"], found["link"]
    link = f"power({link[3:]})" if link.startswith("mu^") else f"'{link}'"
    if name in ("Negative Binomial", "Tweedie"):
        estimating, fixed = ("tw", "Tweedie") if name == "Tweedie" else ("nb", "negbin")
        if found["estimated"][0]:
            return f"{estimating}(link = {link})"
        return f"{fixed}({found['shape'][0]:.12g}, {link})"
    return f"quasi({link}, '{found['variance'][0]}')" if name == "quasi" else f"{name}({link})"


def _derive(fit: Held, labels: list[str], newdata: Any) -> dict[str, Any]:
    """R evaluates the formula's variables on the new rows, and any columns with `labels`."""
    table = Table(newdata)
    needed = _ask("needs", fit, False)
    derived = {"(row)": np.arange(table.n)}
    if not (data := table.columns(name for name in needed if name in table.names)[0]):
        return derived
    new = session.call("new_frame", fit, data, bool(labels), doing="evaluate the new rows")
    own = dict(zip(labels, new["matrix"].T, strict=True)) if labels else {}
    return _split(new["columns"] or {}) | own | derived
