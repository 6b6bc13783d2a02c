"""Four marked assignments in nbgrader's format, drawn from a secret seed: `make assignments`.

`equations`, `misprint`, `dual` and `comparison` each draw one, as a list of `parts`. `documents`
turns it into a notebook and a mark scheme, and `course` writes the folder. In a notebook, `forms`
checks an answer's form for the student, and the hidden tests call `marking`.
"""
