SANITIZE := -Db_sanitize=address,undefined -Db_lundef=false -Doptimization=1

.PHONY: all sanitized fuzzers
all:
	@[ -f build/build.ninja ] || meson setup build -Dtests=true >/dev/null
	@$(call rescan,build)
	@ninja -C build

sanitized:
	@[ -f build-asan/build.ninja ] || meson setup build-asan -Dtests=true $(SANITIZE) >/dev/null
	@$(call rescan,build-asan)
	@ninja -C build-asan

fuzzers:
	@[ -f build-fuzz/build.ninja ] || CC=clang meson setup build-fuzz -Dfuzz=true $(SANITIZE) >/dev/null
	@$(call rescan,build-fuzz)
	@ninja -C build-fuzz

rescan = find src tests viewer docs -name '*.c' -o -name meson.build | sort >$(1)/now; \
	cmp -s $(1)/now $(1)/seen || { touch meson.build; cp $(1)/now $(1)/seen; }
