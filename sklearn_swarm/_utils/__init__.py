"""What every layer may use: parameter rules, docstrings, threads and migrations."""
