"""One study a file: a docstring, `main(...)`, and `add_options(parser)` if it takes any.

`main` gets each option by its name. The docstring's first line is the study's line in the list.
"""
