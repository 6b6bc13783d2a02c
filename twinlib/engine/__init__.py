"""The one fit path, which reads from top to bottom in ``fit.py``.

rows (data/) -> features/ -> problems -> grams -> solvers/ -> planes -> schemes
"""
