import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

/** Every request leaves garbage beside a large live heap, so that collections stop the world. */
public class Catalog {
    static final byte[] REPLY = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n".getBytes();
    static final Object[] live = new Object[1_500_000];
    static volatile byte[] garbage;

    static void serve(Socket connection, int garbageSize) {
        try (connection) {
            byte[] request = new byte[4096];
            while (connection.getInputStream().read(request) > 0) {
                garbage = new byte[garbageSize];
                connection.getOutputStream().write(REPLY);
            }
        } catch (IOException closed) {
            return;
        }
    }

    public static void main(String[] arguments) throws IOException {
        int garbageSize = Double.parseDouble(arguments[1]) > 0 ? 400_000 : 400;
        for (int i = 0; i < live.length; i++)
            live[i] = new int[2];
        ServerSocket listener =
            new ServerSocket(Integer.parseInt(arguments[0]), 50, InetAddress.getLoopbackAddress());
        while (true) {
            Socket connection = listener.accept();
            new Thread(() -> serve(connection, garbageSize), "handler").start();
        }
    }
}
