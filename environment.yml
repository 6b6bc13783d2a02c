# The working environment through conda-forge. This is also the route for Windows, without make:
#
#   conda env create -f environment.yml
#   conda activate twinlib
#   jupyter-book build . -W -n --keep-going    # make book; then open _build/html/index.html
#   ruff check .                               # make test, in four steps
#   ruff format --check .
#   mypy
#   pytest
#   pytest --ignore=tests/book tests twinlib   # make check: the same, with this as the last step
#   python tools/notebooks.py                  # make notebooks
#   python tools/notebooks.py my-notebooks     # make lab, in two steps
#   jupyter-lab my-notebooks
#   python tools/pdf.py                        # make pdf
#   python tools/slides.py                     # make slides
#   python tools/gather_site.py                # make site, after the slides and the PDF
#   python -m tools.assignments --seed SECRET  # make assignments
#   python tools/refresh.py                    # make refresh
#   python -m tests.benchmarks                 # make bench
#
# pytest, notebooks.py, pdf.py and slides.py read the built book, so build it first.
name: twinlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.16
  - pip
  - pip:
      # pyproject.toml holds the packages and their tested versions.
      - -e .[dev]
