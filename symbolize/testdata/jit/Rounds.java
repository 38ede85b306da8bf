// For each line on standard input: runs a method with that name in a class of its
// own loader, has the JVM write its perf map, says when the method ran, and lets
// the class be unloaded, so that the next one can get its addresses.
import java.io.*;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.function.IntUnaryOperator;
import javax.management.ObjectName;

public class Rounds {
  public static class Work implements IntUnaryOperator {
    public int applyAsInt(int n) { return round_XX(n); }

    static int round_XX(int n) {
      int x = 1;
      while (n-- > 0) x = x * 31 + n;
      return x;
    }
  }

  static class Renamer extends ClassLoader {
    Class<?> load(String method) throws IOException {
      byte[] file = Rounds.class.getResourceAsStream("Rounds$Work.class").readAllBytes();
      String text = new String(file, StandardCharsets.ISO_8859_1).replace("round_XX", method);
      return defineClass(null, text.getBytes(StandardCharsets.ISO_8859_1), 0, file.length);
    }
  }

  static int sink;

  static String round(String name) throws Exception {
    var f = (IntUnaryOperator) new Renamer().load(name).getConstructor().newInstance();
    for (int i = 0; i < 3000; i++) sink += f.applyAsInt(10); // -Xbatch compiles it now
    long from = System.nanoTime();
    while (System.nanoTime() - from < 60_000_000) sink += f.applyAsInt(100_000);
    long to = System.nanoTime();
    // This is what "jcmd PID Compiler.perfmap" runs.
    ManagementFactory.getPlatformMBeanServer().invoke(
        new ObjectName("com.sun.management:type=DiagnosticCommand"), "compilerPerfmap", null, null);
    return from + " " + to;
  }

  public static void main(String[] args) throws Exception {
    var in = new BufferedReader(new InputStreamReader(System.in));
    for (String name; (name = in.readLine()) != null; ) {
      for (int i = 0; i < 3; i++) { System.gc(); Thread.sleep(10); }
      System.out.println(round(name));
    }
  }
}
