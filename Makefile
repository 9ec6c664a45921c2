UV := $(shell command -v uv 2>/dev/null)
BIN := .venv/bin
DATA := $(or $(WAYS_TEST_DATA),../shared/data)
CLAUDE_CODE_VERSION := 2.1.358
CLAUDE := .cache/claude-code-$(CLAUDE_CODE_VERSION)/node_modules/.bin/claude
CODEX_VERSION := 0.177.3
GEMINI_VERSION := 0.72.0
COPILOT_VERSION := 1.0.102
CODEX := .cache/agents-codex-$(CODEX_VERSION)/node_modules/.bin/codex
GEMINI := .cache/agents-gemini-$(GEMINI_VERSION)/node_modules/.bin/gemini
COPILOT := .cache/agents-copilot-$(COPILOT_VERSION)/node_modules/.bin/copilot

TORCH_VERSION := 2.13.0
TRAINING := .cache/training

PYTHONS := >=3.11,<3.15
# quickjs-ng has no wheel for Intel Macs.
EXTRAS := evals,plots
ifeq ($(shell uname -sm),Darwin x86_64)
PYTHONS := >=3.11,<3.14
EXTRAS := plots
endif

ifdef UV
VENV := "$(UV)" venv --quiet --python '$(or $(PYTHON),$(PYTHONS))' .venv
PIP := "$(UV)" pip install --quiet --compile-bytecode --python $(BIN)/python
else
VENV := $(or $(PYTHON),python3) -m venv .venv
# An environment that uv made has no pip.
PIP := $(BIN)/python -m ensurepip >/dev/null && $(BIN)/python -m pip install --quiet
endif

.PHONY: help install setup demo check docs test test-docs test-history test-page test-faults test-claude test-hosts test-multilingual test-packaging test-sdks test-stress test-stress-short bench adapter vectors refit lock claude-code agents

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F'|' '{printf "make %-18s %s\n", $$1, $$2}'

install: setup ## Set up, add the hooks to Claude Code, start the daemon and send one prompt
	@$(BIN)/hookclient install --link
	@$(BIN)/hookclient start
	@$(BIN)/hookclient send "write the commit message for this"

setup: .venv/.runtime ## Create .venv and fetch the model
	@$(BIN)/python scripts/version.py
	@$(BIN)/waysd models

demo: setup ## Play a short session in a scratch home, then replay it
	@$(BIN)/python scripts/demo.py .cache/demo.html

check: .venv/.dev ## Lint, types, import directions, and that the references are current
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python scripts/references.py --check

docs: .venv/.dev ## Write the command and settings references again
	$(BIN)/python scripts/references.py

test: .venv/.dev ## Run the tests
	$(BIN)/pytest -q -n 2

test-claude: .venv/.dev $(CLAUDE) ## Test with the real Claude Code and a mock API (Linux, npm)
	WAYS_TEST_CLAUDE="$(CURDIR)/$(CLAUDE)" $(BIN)/python -m tests.claude

test-hosts: .venv/.dev agents ## Test with the real Codex, Gemini CLI and Copilot CLI (Linux, npm)
	WAYS_TEST_CODEX="$(CURDIR)/$(CODEX)" WAYS_TEST_GEMINI="$(CURDIR)/$(GEMINI)" \
		WAYS_TEST_COPILOT="$(CURDIR)/$(COPILOT)" \
		$(BIN)/python -m tests.agents -n 2 --dist loadgroup $(ARGS)

test-faults: .venv/.dev ## Test the failure modes, which start and break many daemons
	$(BIN)/pytest -q -n 2 tests/failure_modes

test-history: .venv/.dev ## Test replay, why, audit and the reports, and what the last release left
	$(BIN)/pytest -q -n 2 tests/history tests/released

test-docs: .venv/.dev ## Run the commands that the docs show
	$(BIN)/pytest -q -n 2 tests/docs

test-page: .venv/.dev ## Test the replay page in Chromium
	$(BIN)/pytest -q tests/page

test-multilingual: .venv/.multilingual ## Test the multilingual lane (downloads 480 MB once)
	$(BIN)/pytest -q tests/multilingual

test-packaging: .venv/.packaging $(CLAUDE) ## Install and upgrade with pip, pipx and uv (Linux, npm)
	WAYS_TEST_CLAUDE="$(CURDIR)/$(CLAUDE)" PATH="$$PATH:$(CURDIR)/$(BIN)" \
		$(BIN)/pytest -q -n 2 --timeout 900 tests/packaging $(ARGS)

test-sdks: .venv/.sdks ## Compare the judge's HTTP client with the providers' SDKs, on a mock
	$(BIN)/pytest -q tests/sdks

test-stress: .venv/.dev ## Send 20,000 frames from 32 sessions while the daemon is killed, frozen and upgraded
	$(BIN)/pytest -q -s tests/stress

test-stress-short: .venv/.dev ## The same faults in under a minute, with 4 sessions
	WAYS_TEST_FRAMES=400 WAYS_TEST_SESSIONS=4 $(BIN)/pytest -q -s tests/stress

bench: .venv/.dev ## Measure speed, memory and matching quality; ARGS=name runs one part
	-@! command -v npm >/dev/null || $(MAKE) -s claude-code
	OPENBLAS_NUM_THREADS=1 WAYS_TEST_CLAUDE="$(CURDIR)/$(CLAUDE)" \
		$(BIN)/python -m tests.benchmarks $(ARGS)

adapter: setup $(TRAINING)/torch ## Train the encoder's adapter again, on the data in WAYS_TEST_DATA
	$(TRAINING)/bin/python -m training "$(DATA)" $(ARGS)
	$(if $(findstring --folds,$(ARGS)),,$(MAKE) vectors)

vectors: setup ## Embed the bundled ways again, into models/, after any edit to them
	$(BIN)/python -m training "$(DATA)" --vectors

refit: setup ## Fit the weights in models/ again, for the adapter as it is
	$(BIN)/python -m training "$(DATA)" --weights

lock: ## Pin the dependencies again (needs uv)
	uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt
	@# Each Mac takes the newest onnxruntime that has a wheel for it.
	sed -i.old "s/^onnxruntime==[^ ]*$$/& ; sys_platform != 'darwin'/" constraints.txt
	@rm constraints.txt.old

$(BIN)/python:
	$(VENV)
	@$(BIN)/python scripts/supported.py || { rm -r .venv; exit 1; }

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -c constraints.txt -e '.[$(EXTRAS)]'
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -c constraints.txt -e '.[dev]'
	@touch .venv/.runtime $@

.venv/.multilingual: .venv/.dev
	$(PIP) -c constraints.txt -e '.[multilingual-test]'
	@touch $@

.venv/.packaging: .venv/.dev
	$(PIP) -c constraints.txt -e '.[packaging-test]'
	@touch $@

.venv/.sdks: .venv/.dev
	$(PIP) -c constraints.txt -e '.[sdk-test]'
	@touch $@

# For CI, which runs every target.
.venv/.extras: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -c constraints.txt -e '.[dev,multilingual-test,packaging-test,sdk-test]'
	@touch .venv/.runtime .venv/.dev
	@touch .venv/.multilingual .venv/.packaging .venv/.sdks $@

# An environment of its own, so that torch stays out of the one that runs the daemon.
$(TRAINING)/torch: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m venv $(TRAINING)
	$(TRAINING)/bin/pip install --quiet -c constraints.txt -e . onnx torch==$(TORCH_VERSION)
	@touch $@

$(BIN)/uv: | $(BIN)/python
	$(PIP) -c constraints.txt uv

claude-code: $(CLAUDE)

agents: $(CODEX) $(GEMINI) $(COPILOT)

$(CLAUDE): PACKAGE := @anthropic-ai/claude-code@$(CLAUDE_CODE_VERSION)
$(CODEX): PACKAGE := @openai/codex@$(CODEX_VERSION)
$(GEMINI): PACKAGE := @google/gemini-cli@$(GEMINI_VERSION)
$(COPILOT): PACKAGE := @github/copilot@$(COPILOT_VERSION)
$(CLAUDE) $(CODEX) $(GEMINI) $(COPILOT):
	npm install --silent --no-audit --no-fund --prefix $(subst /node_modules/.bin,,$(@D)) $(PACKAGE)
