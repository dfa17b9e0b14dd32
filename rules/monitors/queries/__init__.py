"""Stream queries: `from x in ... select ...`, and the listeners that take their results.

syntax.py and parser.py read a query. compiler.py checks it, with aggregates.py and layout.py, and makes
the code that calls start.py. At run time a query is a node in its instance's network.py: summary.py if
one of the core's windows can do all of its work, and otherwise rows.py.
"""
