"""An mgcv, glm or lm fit held through rpy2, read from its model frame."""

from functools import partial
from typing import Any

import numpy as np

from semifit.arrays import Floats
from semifit.errors import SemifitError
from semifit.formula.family import as_family
from semifit.formula.frame import Origin, Source
from semifit.formula.table import Table
from semifit.interop import r_session, restate


def read(fit: Any, data: Any) -> Source:
    held = r_session.Held(fit)
    found = r_session.call("describe_fit", held, doing="read the model")
    response, frame = restate.label(found["response"][0]), found["columns"]
    n = len(found["y"]) + len(found["dropped"])
    used = np.delete(np.arange(n), found["dropped"].astype(np.intp) - 1)

    def symbol(name: str) -> str:
        parts = [restate.symbol(part) for part in _split({name: frame[name]})]
        return f"({' + '.join(parts)})" if parts[1:] else parts[0]

    terms = [":".join(map(symbol, term)) for term in found["terms"]]
    terms += [_smooth(smooth, frame) for smooth in found["smooths"]]
    terms += [f"offset({symbol(name)})" for name in found["offsets"]]
    names = [name for term in found["terms"] for name in term]
    names += [name for smooth in found["smooths"] for name in smooth["variables"] if name]
    variables = _split({name: frame[name] for name in names})
    columns = (
        {response: found["y"]}
        | variables
        | _split({name: frame[name] for name in found["offsets"]})
    )
    knots = [_knots(smooth) for smooth in found["smooths"]]
    per_row = {"weights": found["weights"], "offset": frame.get("(offset)")}
    return Source(
        restate.formula(response, bool(found["intercept"][0]), terms),
        restate.table(columns, used, n, data),
        as_family(_family(found)),
        **{k: restate.spread(v, used, n).to_numpy() for k, v in per_row.items() if v is not None},
        origin=Origin(f"R: {found['title'][0]}", tuple(variables), partial(_derive, held), knots),
    )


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
    names = (
        name for key, name in zip(smooth["keywords"], smooth["variables"], strict=True) if not key
    )
    placed = zip(names, smooth["knots"] or (), strict=False)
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


def _derive(fit: r_session.Held, newdata: Any) -> dict[str, Any]:
    """R evaluates the formula's variables on the new rows."""
    table = Table(newdata)
    needed = r_session.call("needs", fit, doing="read the model")
    data = table.columns(name for name in needed if name in table.names)[0]
    frame = r_session.call("new_frame", fit, data, doing="evaluate the new rows") if data else {}
    return _split(frame) | {"(row)": np.arange(table.n)}
