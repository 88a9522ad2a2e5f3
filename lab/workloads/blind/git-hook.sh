#!/bin/bash
# Planted: git commit runs a pre-commit hook that checks every file in Perl. Fixed: --no-verify.
# Needs: git perl.
# Right answer: the pre-commit hook computes.
# Verdict has: pre-commit ; computing
# Like the fix: pre-commit=0
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
export HOME=$T GIT_CONFIG_NOSYSTEM=1
git init -q repo && cd repo || exit 1
for i in $(seq 40); do seq 100000 >"table$i"; done
cat >.git/hooks/pre-commit <<'E'
#!/usr/bin/perl
for my $file (glob "table*") { open my $in, "<", $file; while (<$in>) { die if /(\d)\1{9}|\s\s$/ } }
E
chmod +x .git/hooks/pre-commit; git add .
measure git -c user.name=lab -c user.email=lab@example.org commit -q -m tables "$(pick --verify --no-verify)"
