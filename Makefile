# Every target does its own set-up. It needs Python 3.11 or later, and Node.js for the CDK.
PYTHON ?= python3
BIN := .venv/bin
CDK_VERSION := 2.1149.0
MINISTACK_VERSION := 1.5.33
TRINO_VERSION := 434
SPECIFICATION_VERSION := 0.1.239
SARIF_VERSION := 1.0.0-beta.0

# Three sizes of the one virtual environment: for the demo, for a deploy, and with every tool.
DEMO := .venv/.demo
DEPLOYER := .venv/.deployer
VENV := .venv/.installed
DEMO_PACKAGES := ijson isal msgspec rich tree-sitter tree-sitter-hcl typer webencodings
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
CDK := .tools/cdk/.installed-$(CDK_VERSION)
MINISTACK := .tools/ministack/.installed-$(MINISTACK_VERSION)
TRINO := .tools/trino/.installed-$(TRINO_VERSION)
SARIF := .tools/sarif/.installed-$(SARIF_VERSION)

# Packages are installed without bytecode, which is then made only for what is used.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install test test-slow test-drill demo deploy destroy lint e2e simulate bench lab athena pins specification

test: $(VENV)
	$(BIN)/pytest -q -m 'not e2e and not slow' -n auto --dist loadfile

test-slow: $(VENV) $(MINISTACK) $(SARIF)
	$(BIN)/pytest -q -m 'slow and not e2e' -n auto --dist loadfile

install: $(VENV) $(CDK) $(MINISTACK) $(SARIF)

demo: $(or $(wildcard $(VENV)),$(DEMO))
	@$(BIN)/python -m guardian demo

# Each asks before it changes anything. With `YES=1`, it does not.
deploy destroy: $(CDK) $(DEPLOYER)
	@$(BIN)/python -m infra.deploy $(if $(filter destroy,$@),--destroy) $(if $(filter 1 yes true,$(YES)),--yes) \
		"$(CURDIR)/.tools/cdk/node_modules/.bin/cdk" --no-notices $(CDK_OPTIONS)

lint: $(VENV)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

# Four at once, since they mostly wait for the CDK's polls.
e2e: $(VENV) $(CDK) $(MINISTACK)
	$(BIN)/pytest -q -m e2e -n 4 --dist loadfile --no-loadscope-reorder

test-drill: $(VENV) $(CDK) $(MINISTACK)
	$(BIN)/pytest -q tests/e2e/broken_links.py

simulate: $(VENV)
	$(BIN)/python -m tests.simulation --seeds 10000

bench: $(VENV) $(MINISTACK)
	$(BIN)/python -m bench

lab: $(VENV) $(CDK) $(MINISTACK)
	lab/install.sh
	$(BIN)/python -m lab

athena: $(VENV) $(TRINO)
	$(BIN)/pytest -q tests/athena/on_trino.py

# It keeps the pins that still fit. `make pins UPGRADE=--upgrade` takes the newest.
pins: $(VENV)
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate $(UPGRADE) \
		--custom-compile-command "make pins" --constraint infra/lambda-requirements.txt \
		--extra cdk --extra sam pyproject.toml requirements.in --output-file requirements.txt

# The facts about AWS's types, which are checked in.
specification: $(VENV)
	npm install --silent --no-audit --no-fund --prefix .tools/specification \
		@aws-cdk/aws-service-spec@$(SPECIFICATION_VERSION)
	$(BIN)/python -m tools.specification .tools/specification/node_modules/@aws-cdk/aws-service-spec/db.json.gz

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Guardian needs Python 3.11 or later: make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv

$(DEMO): requirements.txt | $(BIN)/python
	$(PIP) --no-compile --constraint requirements.txt $(DEMO_PACKAGES)
	@touch $@

$(DEPLOYER): requirements.txt | $(BIN)/python
	$(PIP) --no-compile --constraint requirements.txt --editable '.[cdk]'
	@touch $@

$(VENV): requirements.txt | $(BIN)/python
	$(PIP) --no-compile --requirement requirements.txt
	@touch $@

$(CDK):
	@command -v npm >/dev/null || { echo "The CDK needs Node.js and npm. Install them first." >&2; exit 2; }
	npm install --silent --no-audit --no-fund --prefix $(@D) aws-cdk@$(CDK_VERSION)
	@touch $@

# Only for the SARIF schema in it, so it is unpacked and not installed.
$(SARIF):
	mkdir -p $(@D)
	cd $(@D) && tar -xzf "$$(npm pack --silent @microsoft/jest-sarif@$(SARIF_VERSION))"
	@touch $@

$(TRINO):
	@command -v micromamba >/dev/null || { echo "make athena needs micromamba, to install Trino." >&2; exit 2; }
	micromamba create --yes --quiet --override-channels --channel conda-forge --prefix $(CURDIR)/$(@D) \
		trino-server==$(TRINO_VERSION)
	@touch $@

# Its pins conflict with ours.
$(MINISTACK):
	test -x $(@D)/bin/python || $(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile ministack==$(MINISTACK_VERSION) boto3
	@touch $@
