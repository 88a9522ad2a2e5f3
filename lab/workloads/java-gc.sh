#!/bin/bash
# Planted: a heap barely larger than the live set, so G1 pauses all the time. Fixed: -Xmx400m.
# Needs: openjdk-17-jdk-headless.
# Right answer: stop-the-world GC; raise -Xmx. GC's own log (-Xlog:gc) gives the true pause total.
# Verdict has: garbage collection
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
cat >App.java <<'E'
public class App { public static void main(String[] a) {
  byte[][] live=new byte[400000][]; java.util.Random r=new java.util.Random(1);
  for (int i=0;i<live.length;i++) live[i]=new byte[200];
  long s=0; for (int i=0;i<10000000;i++) { byte[] b=new byte[200]; s+=b.length; if (i%16==0) live[r.nextInt(live.length)]=b; else live[0]=b; }
  System.out.println(s); } }
E
javac App.java || exit 1
measure java -XX:+UseG1GC "-Xms$(pick 100 400)m" "-Xmx$(pick 100 400)m" App
