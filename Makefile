# Every target sets up .venv by itself. Without make, see the commands in environment.yml.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
# Notebooks and tests run side by side, so each gets one BLAS thread.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 POLARS_MAX_THREADS=1
PYTEST := $(ONE_THREAD) $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

.PHONY: book check test lint notebooks lab pdf slides site assignments refresh bench clean

# Render the book from its saved outputs, with warnings as errors.
book: $(READY)
	$(BIN)/jupyter-book build . --all --warningiserror --nitpick --keep-going --quiet
	@echo "Open file://$(CURDIR)/_build/html/index.html"

# Unit tests, docstring examples, every notebook, and the rendered book in a browser.
test: lint book
	$(PYTEST)

# The quick part of `make test`: lint, types, unit tests and docstring examples, but not the book.
check: lint
	$(PYTEST) --quiet --ignore=tests/book tests twinlib

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The worked notebooks and the students', in _build/notebooks.
notebooks: book
	$(BIN)/python tools/notebooks.py

# Open your own copies of both sets. They lie outside _build, so `make clean` spares them too.
# The settings turn off nbgrader's menus, which are for lecturers.
lab: export JUPYTER_CONFIG_PATH := $(CURDIR)/tools/assignments/without_nbgrader
lab: book
	$(BIN)/python tools/notebooks.py my-notebooks
	$(BIN)/jupyter-lab --notebook-dir=my-notebooks my-notebooks/worked/00-index.ipynb

# The whole book, in _build/twinlib.pdf.
pdf: book
	$(BIN)/python tools/pdf.py

# A deck for each lesson, in _build/slides.
slides: book
	$(BIN)/python tools/slides.py

# All that is published, in _build/site.
site: slides pdf
	$(BIN)/python tools/gather_site.py

# Four marked assignments, in my-course or in COURSE: `make assignments SEED='your secret'`.
# The seed travels in the environment, so that neither make nor the shell expands it or prints it.
COURSE = my-course
unexport SEED
assignments: export ASSIGNMENT_SEED := $(value SEED)
assignments: $(READY)
	$(ONE_THREAD) $(BIN)/python -m tools.assignments "$(COURSE)"

# Rerun notebooks and save their outputs: all of them, or `make refresh NB="lstwsvm margins"`.
refresh: $(READY)
	$(ONE_THREAD) $(BIN)/python tools/refresh.py $(NB)

# Timings use the default threads, as a user's program does.
bench: $(READY)
	$(BIN)/python -m tests.benchmarks

clean:
	rm -rf _build dist

$(READY): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed. Name one, as in: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@
