PYTHON ?= python3
# The public surveys, where they are at hand.
DATA ?= ../shared/data
# A second BLAS thread gains nothing on small matrices, and spins for minutes when the cores are busy.
export OPENBLAS_NUM_THREADS := 1
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

# What users install: every extra but the one that needs a compiler.
EXTRAS := mqtt,web,plot
HOME_ASSISTANT := .venv-home-assistant
# The tests' core, which between them use every library.
FLOOR_TESTS ?= tests/positioning tests/scanners tests/test_faults.py tests/test_stored_sites.py $(addprefix tests/agent/,\
	cli client report service outputs/test_mosquitto.py web/test_access.py web/test_pictures.py web/test_server.py)

.PHONY: demo test floors lint types home-assistant lab bench deb deb-demo

demo: .venv/runs
	$(BIN)/wifiloc demo

test: .venv/develops
	$(BIN)/pytest --numprocesses auto

# The tests' core again, at the lowest versions that pyproject.toml allows.
floors: .venv/develops
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-floors
	$(BIN)/uv pip install --quiet --python .venv-floors --resolution lowest-direct --compile-bytecode --editable '.[$(EXTRAS)]'
	$(BIN)/uv pip install --quiet --python .venv-floors --constraint constraints.txt hypothesis pytest pytest-timeout pytest-xdist
	.venv-floors/bin/pytest --numprocesses auto $(FLOOR_TESTS)

lint: .venv/develops
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy cannot follow the folders' mapping into `wifiloc`, so it gets a tree of links.
types: .venv/develops
	mkdir -p build/types/wifiloc
	ln -sfn ../../../agent ../../../positioning ../../../scanners build/types/wifiloc/
	cd build/types && ../../$(BIN)/mypy --config-file ../../pyproject.toml -p wifiloc

# A real Home Assistant core, without which its tests are skipped. It needs Python 3.14, which micromamba installs.
home-assistant: $(HOME_ASSISTANT)/installed

$(HOME_ASSISTANT)/installed:
	micromamba create --yes --quiet --prefix $(CURDIR)/$(HOME_ASSISTANT) --channel conda-forge python=3.14 pip
	$(HOME_ASSISTANT)/bin/pip install --quiet homeassistant==2026.12.4
	$(HOME_ASSISTANT)/bin/pip install --quiet \
		--constraint $(HOME_ASSISTANT)/lib/python3.14/site-packages/homeassistant/package_constraints.txt \
		paho-mqtt SQLAlchemy fnv-hash-fast psutil-home-assistant Pillow ifaddr aiohasupervisor
	touch $@

lab: .venv/develops
	tests/lab/run.sh

bench: .venv/develops
	$(BIN)/python benchmarks/speed.py $(DATA)

deb: .venv/packs
	$(BIN)/python deb/build.py

deb-demo: .venv/packs
	deb/demo.sh

.venv/runs: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/packs: .venv/runs
	$(BIN)/pip install --quiet --constraint constraints.txt uv 'setuptools>=77'
	touch $@

.venv/develops: .venv/runs
	$(INSTALL) '.[dev]'
	touch $@ .venv/packs
