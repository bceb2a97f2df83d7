PYTHON ?= python3
EXTRAS ?= dev
BIN := .venv/bin
PEER_PYTHON ?= python3.14
# Nothing is compiled, so a missing wheel fails at once. PySpark has no wheel, and needs no compiler.
INSTALL := -m pip install --quiet --only-binary :all: --no-binary pyspark --constraint constraints.txt
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile
# The benchmarks that need a quiet machine run first.
TIMED := fit cuts cascade bayes curves compare reading join route engines deploy segments train walk
SIMULATED := regret intervals tails calibration promises alarms

.PHONY: demo test test-fast lint docs bench packaged

demo: .venv/has-minrisk
	$(BIN)/minrisk demo

test: lint
	$(PYTEST)

# The two workers fill two cores, so BLAS threads would only contend with them.
test-fast: .venv/has-$(EXTRAS)
	OMP_NUM_THREADS=1 $(PYTEST) -m 'not (simulation or server or slow)'

lint: .venv/has-$(EXTRAS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual and the API reference as a site. Any warning, such as of a broken link, fails the build.
docs: .venv/has-docs
	rm -rf build/site build/doctrees docs/site/generated
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs/site --doctree-dir build/doctrees . build/site
	@echo 'Open build/site/index.html'

bench: .venv/has-bench .venv-peers/installed
	for name in $(or $(ONLY),$(TIMED) $(SIMULATED)); \
	do $(BIN)/python benchmarks/$$name.py || exit; done

# These peers have no Python 3.15 wheel, and empulse is under the AGPL, so they run as subprocesses.
.venv-peers/installed: benchmarks/peer-requirements.txt constraints.txt
	$(PEER_PYTHON) -m venv --clear .venv-peers
	.venv-peers/bin/python $(INSTALL) --requirement $<
	touch $@

# minrisk, installed away from this folder. From a wheel alone it runs the manual's examples, and then with
# their optional libraries the pages that need some. From the last commit's git URL it runs the demo.
packaged:
	set -e; away=$$(mktemp -d); trap 'rm -rf "$$away"' EXIT; \
	$(PYTHON) -m venv "$$away/venv"; python="$$away/venv/bin/python"; \
	"$$python" -m pip wheel --quiet --no-deps --wheel-dir "$$away" .; wheel=$$(ls "$$away"/minrisk-*.whl); \
	"$$python" $(INSTALL) "$$wheel"; \
	"$$python" docs/refresh.py --check; \
	"$$python" $(INSTALL) "$$wheel[duckdb]" $$(sed -n 's/^<!-- needs: \(.*\) -->$$/\1/p' docs/*.md); \
	"$$python" docs/refresh.py --check $$(grep -l '^<!-- needs: ' docs/*.md); \
	"$$python" -m pip uninstall --quiet --yes minrisk; \
	"$$python" $(INSTALL) "git+file://$(CURDIR)"; \
	cd "$$away" && venv/bin/minrisk demo > /dev/null

.venv/has-%: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) --editable '.$(if $(filter minrisk,$*),,[$*])'
	touch $@
