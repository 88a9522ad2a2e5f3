#!/bin/bash
# Planted: four Rust threads each hold one Mutex while they call a slow dependency. Fixed: they call it first, and then lock.
# Needs: rustc.
# Right answer: the threads take turns at a mutex that is held across fetch_price.
# Verdict has: mutex ; fetch_price
# Like the fix: lock=0
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
cat >app.rs <<'E'
use std::{sync::Mutex, thread, time::Duration};
#[inline(never)]
fn fetch_price() -> u64 { thread::sleep(Duration::from_millis(5)); std::process::id() as u64 }
fn main() {
    let slow = std::env::args().nth(1).unwrap() == "slow";
    let total = Mutex::new(0);
    thread::scope(|scope| for _ in 0..4 { scope.spawn(|| for _ in 0..80 {
        if slow { let mut sum = total.lock().unwrap(); *sum += fetch_price() }
        else { let price = fetch_price(); *total.lock().unwrap() += price }
    }); });
}
E
rustc -O app.rs || exit 1
measure ./app "$V"
