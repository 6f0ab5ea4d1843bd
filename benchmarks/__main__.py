"""Run a study by its name, or list the studies."""

import argparse
import ast
import importlib
import sys
from pathlib import Path

COMMAND = "python -m benchmarks"


def summaries() -> dict[str, str]:
    """Each study's first line. Files are read and not imported, so listing needs no peer."""
    files = sorted(Path(__file__).with_name("studies").glob("[!_]*.py"))
    docstrings = {file.stem: ast.get_docstring(ast.parse(file.read_bytes())) for file in files}
    return {name: (text or "").partition("\n")[0] for name, text in docstrings.items()}


def main(name: str = "--help", *options: str) -> None:
    studies = summaries()
    if name in ("-h", "--help"):
        print(f"usage: {COMMAND} NAME [options]\n")
        width = max(map(len, studies))
        for each, line in studies.items():
            print(f"{each:{width}}  {line}")
        return
    if name not in studies:
        raise SystemExit(f"There is no study `{name}`. Choose from {', '.join(studies)}.")
    study = importlib.import_module(f"benchmarks.studies.{name}")
    parser = argparse.ArgumentParser(f"{COMMAND} {name}", description=study.__doc__)
    if hasattr(study, "add_options"):
        study.add_options(parser)
    study.main(**vars(parser.parse_args(options)))


if __name__ == "__main__":
    main(*sys.argv[1:])
