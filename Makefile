PYTHON ?= python3
BOOTSTRAP := .conda/bootstrap
# Libraries are installed without bytecode; unless imports may write it, start-up takes twice as long.
RUN := PATH="$(CURDIR)/.conda/bin:$$PATH" PYTHONNOUSERSITE=1 PYTHONDONTWRITEBYTECODE=

.PHONY: report test lint lab data env

report: env
	$(RUN) drm run europarl

test: lint data
	$(RUN) pytest --numprocesses 2 --dist loadfile

lint: env
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

# JupyterLab edits copies, so that `drm run` never executes an experiment.
lab: env
	mkdir -p lab
	for path in notebooks/*; do test -e "lab/$${path##*/}" || cp "$$path" lab/; done
	$(RUN) jupyter lab lab

# A study downloads these on first use; the tests that read them skip without them.
data: env
	$(RUN) python scripts/fetch_data.py

env: .conda/.drm-installed

.conda/.drm-installed: environment.yml pyproject.toml
	@case "$$(uname -sm)" in "Linux aarch64" | "Darwin x86_64") \
		echo "drm cannot be installed on Linux on Arm or on an Intel Mac, where libraries that it needs have no wheels." >&2; \
		exit 1;; esac
	rm -rf .conda
	$(PYTHON) -m venv $(BOOTSTRAP)
	$(BOOTSTRAP)/bin/python -m pip install --quiet --no-compile "py-rattler>=0.30" pyyaml uv
	$(BOOTSTRAP)/bin/python scripts/create_environment.py .conda
	rm -rf $(BOOTSTRAP)
	touch $@
