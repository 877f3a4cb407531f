"""One module for each command, named after it.

A module's docstring is its help. It has `configure(parser)` and `run(arguments)`, and imports what it
needs inside `run`, so that `--help` stays quick and the base install never imports a server's libraries.
"""
