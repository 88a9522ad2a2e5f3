import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.locks.LockSupport;

/** Sleeps in interpreted and in compiled code, and prints what the JVM itself says of each stack.
 *  Then computes in two methods, and prints the CPU time of each. */
public class Stacks {
    static volatile long sink;

    static void nap(boolean now) {
        if (!now)
            return;
        StringBuilder line = new StringBuilder("stack");
        StackTraceElement[] frames = new Throwable().getStackTrace();
        for (int i = frames.length - 1; i > 0; i--)
            line.append(' ').append(frames[i].getClassName()).append('.')
                .append(frames[i].getMethodName()).append(':').append(frames[i].getLineNumber());
        System.out.println(line);
        LockSupport.parkNanos(20_000_000);
    }

    static class Cache {
        void render(boolean now) {
            sink++;
            nap(now);
        }
    }

    static void inner(Cache cache, boolean now) {
        cache.render(now);
    }

    static void outer(Cache cache, boolean now) {
        sink++;
        inner(cache, now);
    }

    static void descend(int depth) {
        if (depth > 0)
            descend(depth - 1);
        else
            nap(true);
    }

    static long mix(long x) {
        return (x ^ x << 13) * 31 + (x >>> 7);
    }

    static void parse() {
        for (int i = 0; i < 100_000; i++)
            sink = mix(sink);
    }

    static void paint() {
        for (int i = 0; i < 100_000; i++)
            sink = mix(sink) + 1;
    }

    static void measure(String name, Runnable work, long nanoseconds) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long start = threads.getCurrentThreadCpuTime();
        while (threads.getCurrentThreadCpuTime() - start < nanoseconds)
            work.run();
        System.out.println("cpu " + name + " " + (threads.getCurrentThreadCpuTime() - start));
    }

    public static void main(String[] arguments) throws InterruptedException {
        Cache cache = new Cache();
        outer(cache, true);
        descend(300);
        for (int i = 1; i <= 60_000; i++)
            outer(cache, i % 20_000 == 0);
        measure("Stacks.parse", Stacks::parse, 450_000_000);
        measure("Stacks.paint", Stacks::paint, 150_000_000);
        Thread.sleep(200);
    }
}
