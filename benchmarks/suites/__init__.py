"""One module per suite.

`run(options)` yields a dict per measurement. `tables(results)` turns a frame of those
into the tables of the docs, by name.
"""
