#!/bin/bash
# Planted: two threads call a synchronized method that computes (Cache.render). Fixed: a Cache each, so no contention.
# Needs: openjdk-17-jdk-headless.
# Right answer: the monitor of Cache in Cache.render serialises the workers; one CPU is idle.
# Verdict has: monitor ; Cache\.render
# Like the fix: lock=0
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
cat >App.java <<'E'
public class App {
  static class Cache { long s; synchronized void render() { long x=s|1; for (int i=0;i<500000;i++) { x^=x<<13; x^=x>>>7; x^=x<<17; } s=x; } }
  public static void main(String[] a) throws Exception {
    Cache shared=new Cache(); Thread[] t=new Thread[2];
    for (int i=0;i<2;i++) { Cache c=a[0].equals("slow")?shared:new Cache();
      t[i]=new Thread(()->{ for (int k=0;k<1000;k++) c.render(); },"worker-"+i); t[i].start(); }
    for (Thread x:t) x.join();
  } }
E
javac App.java || exit 1
measure java App "$V"
