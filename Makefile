# A thin front for Meson. `make help` lists the targets.
PREFIX ?= /usr/local
PYTHON ?= /usr/bin/python3
FUZZ_SECONDS ?= 600
BENCH_DATA ?= build-bench
MESON_OPTIONS ?=
SANITIZE := -Db_sanitize=address,undefined -Db_lundef=false -Doptimization=1 -Db_lto=false

# $(call compile,FOLDER,OPTIONS,MORE_TARGETS): configures when the options or the installed packages have changed.
define compile
@command -v meson >/dev/null || { echo "Meson is missing: run 'make packages' first." >&2; exit 1; }
@wanted="$(2) $$(stat -c %Y /var/lib/dpkg/status 2>/dev/null)"; \
if [ "$$(cat $(1)/configured 2>/dev/null)" != "$$wanted" ]; then \
  [ ! -f $(1)/build.ninja ] || meson configure $(1) --clearcache >/dev/null; \
  meson setup $(1) $$([ ! -f $(1)/build.ninja ] || echo --reconfigure) $(2) || \
    { echo "Something is missing: 'make packages' installs it." >&2; exit 1; }; \
  echo "$$wanted" >$(1)/configured; \
fi
@ninja -C $(1) all $(3)
endef

.PHONY: all help packages demo test test-sanitized sanitized fuzzers fuzz lint bench accuracy \
	install deb clean

all: ## build/whywait
	$(call compile,build,--prefix=$(PREFIX) $(MESON_OPTIONS))

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 16

packages: ## install what the build needs
	@scripts/install-packages build recorder manual

demo: packages ## the report and the timeline of a real KVM trace
	@$(MAKE) --no-print-directory all
	@echo; echo '$$ whywait vcpu -i tests/data/vm/disk-timer.dat'
	@build/whywait vcpu -i tests/data/vm/disk-timer.dat
	@echo; echo '$$ whywait report tests/data/vm/disk-timer.dat'
	@build/whywait report tests/data/vm/disk-timer.dat
	@build/whywait timeline tests/data/vm/disk-timer.dat -o build/demo.html
	@echo; echo 'The timeline is in build/demo.html: open it in a browser.'

test: ## every test
	@scripts/install-packages build recorder manual test
	@$(MAKE) --no-print-directory all
	@ninja -C build units
	$(PYTHON) -m pytest -q -n auto -m 'not system'
	$(PYTHON) -m pytest -q -m system

sanitized:
	$(call compile,build-asan,$(SANITIZE),units)

test-sanitized: sanitized ## the tests under ASan and UBSan
	WHYWAIT_BUILD=build-asan G_SLICE=always-malloc $(PYTHON) -m pytest -q -n auto \
		-m 'not system and not browser'

fuzzers: export CC = clang
fuzzers:
	$(call compile,build-fuzz,-Dfuzz=true -Drecorder=disabled $(SANITIZE))

fuzz: fuzzers ## each fuzz target, for FUZZ_SECONDS
	@scripts/fuzz $(FUZZ_SECONDS)

lint: all ## the formatters and linters
	@scripts/lint

bench: ## speed and memory against peers; records 2 GB of traces into BENCH_DATA first
	@scripts/install-packages build recorder test bench
	@$(MAKE) --no-print-directory all
	@[ -s $(BENCH_DATA)/big.perf.txt ] || bench/make-traces $(BENCH_DATA)
	@bench/run $(BENCH_DATA) $(BENCH)

accuracy: all ## rewrite docs/accuracy.md
	@lab/accuracy/run

install: all ## into PREFIX, below DESTDIR
	DESTDIR='$(abspath $(DESTDIR))' meson install -C build --no-rebuild

deb: packages ## build/whywait_VERSION_ARCH.deb
	@scripts/install-packages deb
	@$(MAKE) --no-print-directory install PREFIX=/usr DESTDIR=build/deb-root
	@dist/make-deb build/deb-root build

clean:
	rm -rf build build-asan build-fuzz
